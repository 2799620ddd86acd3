"""Calls of `pickle` and its like, which cannot store MindSpore's layers unaided."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.kinds import Kind, Type
from ms_port.transpiler.rewrite.engine.draft import Draft


def rewrite_pickling(draft: Draft) -> None:
    facts = draft.facts
    for call in facts.all(ast.Call):
        if call.args and facts.type_of(call.func).name in draft.book.names.picklers:
            value = call.args[0]
            if not isinstance(value, ast.Starred) and _may_hold_layer(draft, facts.type_of(value)):
                draft.edits.replace(value, draft.idiom("picklable", x=draft.edits.current(value)))


def _may_hold_layer(draft: Draft, value: Type) -> bool:
    if value.kind in kinds.CONTAINERS:
        return _may_hold_layer(draft, kinds.element(value))
    is_open = value.kind is Kind.UNKNOWN or (value.kind is Kind.OBJECT and bool(value.cls))
    return value.kind is Kind.MODULE or (is_open and bool(draft.facts.torch_bindings))
