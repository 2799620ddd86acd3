"""Whose parameters a loop trains: what it steps, clips and updates by hand."""

from __future__ import annotations

import ast

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.training.plan import NeedsTape
from ms_port.transpiler.analysis.training.statements import (
    Loop,
)
from ms_port.transpiler.flow.scopes import bound
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import dotted, walk


def owners_in(facts: Facts, loop: Loop) -> list[str]:
    book = facts.context.book
    updated: list[ast.expr] = []
    clipped: list[ast.expr] = []
    for node in walk(loop):
        if isinstance(node, ast.Call):
            updated += filter(None, [stepped(facts, node)])
            clipped += filter(None, [clipped_by(facts, node)])
        elif isinstance(node, ast.Attribute) and node.attr in book.members(Trait.STORED_GRADIENT):
            updated += filter(None, [iterated_for(facts, node)])
    if not updated:
        raise NeedsTape(loop.lineno, "this loop does not itself update the parameters")
    spelled = [_owner(book, node) for node in (*updated, *clipped)]
    return list(dict.fromkeys(spelled))


def check_later_steps(facts: Facts, loop: Loop, owners: list[str]) -> None:
    """An optimizer that steps after the loop may use the gradients that the loop left it."""
    scope, clearing = facts.scope_of(loop), facts.context.book.names.clearing_method
    calls = (node for node in facts.scopes[scope].nodes if isinstance(node, ast.Call))
    later = (call for call in calls if call.lineno > (loop.end_lineno or loop.lineno))
    for call in sorted(later, key=facts.source.span):
        if getattr(call.func, "attr", "") == clearing:
            return
        if (optimizer := stepped(facts, call)) and dotted(optimizer) not in owners:
            raise NeedsTape(call.lineno, "this step may use gradients from an earlier loop")


def stepped(facts: Facts, call: ast.Call) -> ast.expr | None:
    """The optimizer that a call may step."""
    func, names = call.func, facts.context.book.names
    if not (isinstance(func, ast.Attribute) and func.attr == names.step_method):
        return None
    if names.scaler_like.search(dotted(func.value) or "") and call.args:
        return call.args[0]
    described = f"{dotted(func.value)}_{facts.type_of(func.value).cls}"
    return None if call.args or names.no_optimizer_like.search(described) else func.value


def clipped_by(facts: Facts, call: ast.Call) -> ast.expr | None:
    use = facts.uses.get(call)
    return use.subject if use and use.has(Trait.CLIPS_GRADIENTS) else None


def iterated_for(facts: Facts, read: ast.Attribute) -> ast.expr | None:
    """For `p.grad`, the parameters that `p` runs over."""
    for above in facts.ancestors(read):
        loops = [above] if isinstance(above, ast.For) else getattr(above, "generators", [])
        for loop in loops:
            if dotted(read.value) in bound(loop.target):
                return loop.iter
    return None


def _owner(book: Rulebook, node: ast.expr) -> str:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        node = node.func.value if node.func.attr in book.members(Trait.LISTS_PARAMETERS) else node
    spelled = dotted(node)
    if spelled is None:
        raise NeedsTape(node.lineno, "the parameters that this uses have no simple name")
    return spelled
