"""Sends `copy.deepcopy` to the support package wherever it may meet a plain tensor.

MindSpore's deep copy of one shares the original's memory, and its place on the tape.
"""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.kinds import Kind, Sort, Type
from ms_port.transpiler.rewrite.engine.draft import Draft


def rewrite_deep_copies(draft: Draft) -> None:
    facts, project = draft.facts, draft.project
    if not (facts.references if project.is_library else project.usage.uses_torch):
        return
    for call in facts.all(ast.Call):
        if facts.type_of(call.func).name == "copy.deepcopy" and call.args:
            if _may_hold_tensor(draft, facts.type_of(call.args[0])) and not facts.is_compiled(call):
                draft.edits.replace(call.func, draft.idiom("deep_copy"))


def _may_hold_tensor(draft: Draft, value: Type) -> bool:
    if value.kind is Kind.MODULE:  # Its weights and buffers are Parameters, which are copied.
        return not draft.project.classes.cell_members.isdisjoint(draft.project.usage.changers)
    is_holder = value.kind in kinds.MAY_BE_TENSOR | kinds.CONTAINERS | {Kind.OBJECT}
    return is_holder and not value.state and value.sort not in (Sort.PLAIN, Sort.NUMBER, Sort.SHAPE)
