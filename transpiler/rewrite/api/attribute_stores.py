"""Assignments to a tensor's attributes, such as `p.requires_grad = False`."""

from __future__ import annotations

import ast

from ms_port.transpiler.analysis.facts import Use
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import Line, assignment
from ms_port.transpiler.rulebook.templates import (
    substitute,
)
from ms_port.transpiler.syntax import (
    NOT_LITERAL,
    children,
    is_cheap,
    literal,
)


def rewrite_store(draft: Draft, node: ast.Attribute, use: Use) -> None:
    statement = draft.facts.statement_of(node)
    if not (use.match and use.match.rule.assign and use.certain):
        return
    pairs = _assigned_pairs(statement) if isinstance(statement, ast.Assign) else []
    if node not in (target for target, _ in pairs):
        draft.warn(
            node, "MP102", f"{use.name} cannot be set here", "assign it on a line of its own"
        )
        return
    draft.converted[use.name] += 1
    lines: list[Line] = []
    for target, value in pairs:
        other = draft.facts.uses.get(target)
        template = other.match.rule.assign if other and other.match and other.certain else None
        if template and isinstance(target, ast.Attribute):
            lines.append(ast.Expr(substitute(template, {"self": target.value, "value": value})))
        else:
            lines.append(assignment(value, target))
    draft.edits.replace_statement(statement, lines)


def _assigned_pairs(statement: ast.Assign) -> list[tuple[ast.expr, ast.expr]]:
    """Each target with its value, if assigning them one at a time changes nothing."""
    targets, value = statement.targets, statement.value
    if isinstance(targets[0], ast.Tuple):
        is_plain = (
            len(targets) == 1 and isinstance(value, ast.Tuple) and literal(value) is not NOT_LITERAL
        )
        return list(zip(targets[0].elts, children(value))) if is_plain else []  # type: ignore[arg-type]
    return [(target, value) for target in targets] if len(targets) == 1 or is_cheap(value) else []
