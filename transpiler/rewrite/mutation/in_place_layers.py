"""Keeps a layer built with `inplace=True` in place where a container hands it a shared tensor."""

from __future__ import annotations

import ast

from ms_port.transpiler.analysis.mutation.planning import Plan
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.model import IN_PLACE_ARGUMENT
from ms_port.transpiler.syntax import dotted, is_super_call, literal, walk_scope


def keep_layers_in_place(draft: Draft, plans: list[Plan]) -> None:
    facts = draft.facts
    needed = {head for plan in plans if plan.is_seen for head in plan.site.heads}
    called = {
        head
        for plan in plans
        if isinstance(_callee(plan), ast.Attribute)
        for head in facts.type_of(_callee(plan)).heads
    }
    for call in facts.all(ast.Call):
        is_layer = call in facts.type_of(call).heads
        if is_layer and (call in needed or (call not in called and _may_come_first(draft, call))):
            use = facts.uses.get(call)
            given = (
                use.match.bound.arguments
                if use and use.match
                else {k.arg: k.value for k in call.keywords}
            )
            flag = given.get(IN_PLACE_ARGUMENT)
            flags = [flag] if flag and literal(flag) is not True else []
            wrapped = draft.idiom.call("in_place_layer", draft.edits.current(call), *flags)
            draft.edits.replace(call, wrapped)


def _callee(plan: Plan) -> ast.expr:
    node = plan.site.node
    return node.func if isinstance(node, ast.Call) else plan.site.receiver


def _may_come_first(draft: Draft, layer: ast.Call) -> bool:
    """Whether the layer may be the first of a sequence whose callers the analysis did not see."""
    facts, parent = draft.facts, draft.facts.parents[layer]
    if isinstance(parent, ast.List):
        is_added = isinstance(facts.parents[parent], ast.AugAssign) and _follows_another(
            draft, parent
        )
        return parent.elts[0] is layer and not is_added
    if not isinstance(parent, ast.Call):
        return False
    if (
        isinstance(parent.func, ast.Attribute)
        and parent.func.attr in draft.book.names.adding_methods
    ):
        return not _follows_another(draft, parent)
    is_base_call = isinstance(parent.func, ast.Attribute) and is_super_call(parent.func.value)
    return layer in facts.type_of(parent).heads or (is_base_call and parent.args[:1] == [layer])


def _follows_another(draft: Draft, addition: ast.Call | ast.List) -> bool:
    """Whether an earlier statement puts a layer in the same list or container."""
    statement = draft.facts.statement_of(addition)
    name = _container(draft, statement)
    for earlier in walk_scope(draft.facts.scope_of(statement)):
        if earlier is statement:
            return False
        if isinstance(earlier, ast.stmt) and name and _container(draft, earlier) == name:
            return True
    return False


def _container(draft: Draft, statement: ast.stmt) -> str | None:
    """The container that the statement adds something to."""
    value = getattr(statement, "value", None)
    if isinstance(statement, ast.AugAssign):
        return dotted(statement.target)
    if isinstance(statement, ast.Assign):
        is_filled = getattr(value, "elts", None) or getattr(value, "args", None)
        return dotted(statement.targets[0]) if is_filled else None
    if isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute):
        return (
            dotted(value.func.value)
            if value.func.attr in (*draft.book.names.adding_methods, "extend")
            else None
        )
    return None
