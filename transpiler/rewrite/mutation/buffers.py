"""Warns where it shows that a buffer is a copy of the tensor that it was registered from."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import is_changed_in_place, literal


def warn_of_copied_buffers(draft: Draft) -> None:
    facts = draft.facts
    for call, use in facts.uses.items():
        if not (isinstance(call, ast.Call) and use.has(Trait.REGISTERS)):
            continue
        if use.member not in draft.book.names.storing_methods or len(call.args) < 2:
            continue
        name, data = literal(call.args[0]), call.args[1]
        if not isinstance(data, ast.Name):
            continue
        later = list(_later_uses(facts, data))
        is_shared = any(_hands_it_on(facts, node) for node in later)
        buffers = (node for node in facts.all(ast.Attribute) if node.attr == name)
        if any(_is_changed(facts, node) for node in (*later, *(buffers if is_shared else ()))):
            message = f"this buffer is a copy of `{data.id}`, so a change to one misses the other"
            draft.warn(call, "MP301", message, "use the buffer alone from here on")


def _later_uses(facts: Facts, data: ast.Name) -> Iterator[ast.Name]:
    for node in facts.scopes[facts.scope_of(data)].nodes:
        if isinstance(node, ast.Name) and node.id == data.id:
            if (node.lineno, node.col_offset) <= (data.lineno, data.col_offset):
                continue
            if isinstance(node.ctx, ast.Store) and not _is_changed(facts, node):
                return
            yield node


def _hands_it_on(facts: Facts, node: ast.Name) -> bool:
    """Whether it is more than an operand, from which something new is computed."""
    parent = facts.parents[node]
    if isinstance(parent, ast.Call) and (use := facts.uses.get(parent)):
        return use.has(Trait.REGISTERS)
    return not isinstance(parent, ast.Attribute | ast.BinOp)


def _is_changed(facts: Facts, node: ast.expr) -> bool:
    parent = facts.parents[node]
    if isinstance(parent, ast.AugAssign):
        return parent.target is node
    return is_changed_in_place(node, facts.parents, facts.context.book.names.data_member)
