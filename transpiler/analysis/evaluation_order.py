"""Where an expression stands in the order in which its statement is evaluated."""

from __future__ import annotations

import ast

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import Comprehension, children, dotted, walk

_PURE_BUILTINS = frozenset(
    "len int float bool min max abs tuple list range isinstance hasattr".split()
)


def operands(node: ast.AST) -> list[ast.expr]:
    """The expressions directly in a node, in the order in which they run."""
    if isinstance(node, ast.Assign):
        return [node.value, *node.targets]
    if isinstance(node, ast.Dict):
        return [part for pair in zip(node.keys, node.values) for part in pair if part]
    found: list[ast.expr] = []
    for child in children(node):
        if isinstance(child, ast.expr):
            found.append(child)
        elif isinstance(child, ast.keyword | ast.withitem | ast.comprehension):
            found += operands(child)
    return found


def _path(facts: Facts, node: ast.AST) -> list[tuple[ast.AST, ast.AST]]:
    """Each (parent, operand) from the node up to its statement or lambda."""
    steps: list[tuple[ast.AST, ast.AST]] = []
    for parent in facts.ancestors(node):
        if isinstance(node, ast.stmt):
            break
        if isinstance(parent, ast.expr | ast.stmt):
            steps.append((parent, node))
            node = parent
            if isinstance(parent, ast.Lambda):
                break
    return steps


def runs_exactly_once(facts: Facts, node: ast.AST) -> bool:
    """Whether the node may move to a statement of its own just above its statement."""
    return guards(facts, node) == []


def guards(facts: Facts, node: ast.AST) -> list[tuple[ast.expr, bool]] | None:
    """The test of a conditional expression that the node runs under, with the outcome it needs.

    None if the node cannot move above its statement even inside an `if`.
    """
    found: list[tuple[ast.expr, bool]] = []
    for parent, child in _path(facts, node):
        if isinstance(parent, Comprehension):
            if child is not parent.generators[0].iter:
                return None
        elif isinstance(parent, ast.IfExp) and child is not parent.test:
            if found or any(not dotted(part) for part in _before_within(facts, node, parent)):
                return None
            found.append((parent.test, child is parent.body))
        elif (
            (isinstance(parent, ast.BoolOp) and child is not parent.values[0])
            or (isinstance(parent, ast.Compare) and child in parent.comparators[1:])
            or isinstance(parent, ast.Lambda | ast.While | ast.Assert)
        ):
            return None
    statement = facts.statement_of(node)
    is_elif = facts.source.text.startswith(("elif ", "elif("), facts.source.span(statement)[0])
    return None if is_elif or (found and not facts.source.has_own_lines(statement)) else found


def _before_within(facts: Facts, node: ast.AST, outer: ast.AST) -> list[ast.expr]:
    return [part for part in evaluated_before(facts, node) if outer in facts.ancestors(part)]


def evaluated_before(facts: Facts, node: ast.AST) -> list[ast.expr]:
    """The operands whose values are waiting when the node runs, earliest first."""
    found: list[ast.expr] = []
    for parent, child in _path(facts, node):
        if not isinstance(parent, Comprehension | ast.IfExp | ast.BoolOp):
            listed = operands(parent)
            earlier = listed[: listed.index(child)] if child in listed else []
            is_method = isinstance(parent, ast.Call) and earlier[:1] == [parent.func]
            if is_method and isinstance(earlier[0], ast.Attribute):
                earlier[0] = earlier[0].value
            found = earlier + found
    return found


def evaluated_after(facts: Facts, node: ast.AST) -> list[ast.AST]:
    found: list[ast.AST] = []
    for parent, child in _path(facts, node):
        if isinstance(parent, Comprehension):
            found.append(parent)
        elif not isinstance(parent, ast.IfExp) or child is parent.test:
            listed = operands(parent)
            found += listed[listed.index(child) + 1 :] if child in listed else []
    return found


def has_effects(facts: Facts, node: ast.AST) -> bool:
    """Whether running the expression twice, or at another time, could be noticed."""
    for part in walk(node):
        if isinstance(part, ast.NamedExpr | ast.Await | ast.Yield):
            return True
        if isinstance(part, ast.Call):
            use = facts.uses.get(part)
            if use is None and dotted(part.func) not in _PURE_BUILTINS:
                return True
            if use and (use.is_in_place or use.has(Trait.RANDOM)):
                return True
    return False
