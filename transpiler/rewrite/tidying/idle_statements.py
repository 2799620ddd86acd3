"""Drops the statements of which nothing is left, such as `model = model.to(device)`."""

from __future__ import annotations

import ast

from ms_port.transpiler.analysis.evaluation_order import has_effects
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.syntax import dotted, is_original


def drop_idle_statements(draft: Draft) -> None:
    facts, edits = draft.facts, draft.edits
    for choice in reversed(facts.all(ast.IfExp)):
        sides = (choice.body, choice.orelse)
        if any(map(edits.is_replaced, sides)) and not has_effects(facts, choice.test):
            if (name := _name_left(draft, choice.body)) and name == _name_left(
                draft, choice.orelse
            ):
                edits.replace(choice, choice.body)
    for statement in facts.all(ast.Expr):
        if edits.is_replaced(statement.value):
            is_constant = isinstance(edits.what_is_left(statement.value), ast.Constant)
            if is_constant or _name_left(draft, statement.value):
                edits.replace_statement(statement, [])
    for assignment in facts.all(ast.Assign):
        targets, values = _parts(assignment.targets[0]), _parts(assignment.value)
        if len(assignment.targets) == 1 and any(map(edits.is_replaced, values)):
            names = [_name_left(draft, value) for value in values]
            if all(names) and names == list(map(dotted, targets)):
                edits.replace_statement(assignment, [])


def _parts(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple) and node.elts[1:] else [node]


def _name_left(draft: Draft, node: ast.expr) -> str | None:
    left = draft.edits.what_is_left(node)
    return dotted(left) if is_original(left) else None
