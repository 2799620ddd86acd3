"""Compares a filled template with the code that it replaces."""

from __future__ import annotations

import ast
import builtins

from ms_port.transpiler.analysis.evaluation_order import has_effects
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.matching import Match
from ms_port.transpiler.rulebook.templates import (
    rebuild,
)
from ms_port.transpiler.syntax import (
    children,
    is_cheap,
    is_original,
)


def new_nodes(node: ast.AST) -> list[ast.AST]:
    """The nodes of a filled template, and the user's expressions in it without their parts."""
    inner = [] if is_original(node) else [n for child in children(node) for n in new_nodes(child)]
    return [node, *inner]


def keeps_evaluation(draft: Draft, filled: ast.expr, match: Match) -> bool:
    """Whether each argument is still evaluated once, and effects keep their order."""
    placed = [node for node in new_nodes(filled) if is_original(node)]
    if any(placed.count(node) > 1 and not is_cheap(node) for node in placed):
        return False
    with_effects = [node for node in placed if has_effects(draft.facts, node)]
    if len(with_effects) > 1 and with_effects != sorted(with_effects, key=draft.source.span):
        return False
    is_lazy = any(
        isinstance(n, ast.IfExp | ast.BoolOp) and not is_original(n) for n in new_nodes(filled)
    )
    return not (with_effects and is_lazy)


def needs_shadowed_builtin(draft: Draft, filled: ast.expr) -> bool:
    names = {n.id for n in new_nodes(filled) if isinstance(n, ast.Name) and not is_original(n)}
    return any(hasattr(builtins, name) and name in draft.libraries.bindings for name in names)


def with_subject(new: ast.expr, old: ast.expr, subject: ast.expr) -> ast.expr:
    def swap(node: ast.AST) -> ast.AST:
        return (
            subject
            if node is old
            else node
            if is_original(node) and not isinstance(node, ast.keyword)
            else rebuild(node, swap)
        )

    swapped = swap(new)
    assert isinstance(swapped, ast.expr)
    return swapped


def has_same_arguments(new: ast.Call, old: ast.Call) -> bool:
    def keywords(call: ast.Call) -> list[tuple[str | None, ast.expr]]:
        return [(keyword.arg, keyword.value) for keyword in call.keywords]

    return new.args == old.args and keywords(new) == keywords(old)


def is_same(new: ast.AST, old: ast.AST) -> bool:
    if isinstance(new, ast.Call) and isinstance(old, ast.Call):
        return is_same(new.func, old.func) and has_same_arguments(new, old)
    if isinstance(new, ast.Attribute) and isinstance(old, ast.Attribute):
        return new.attr == old.attr and new.value is old.value
    return new is old
