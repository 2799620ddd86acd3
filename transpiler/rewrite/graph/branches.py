"""Variables that differ between paths, which a graph would refuse: unset, or of another type."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import takewhile

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.evaluation_order import operands
from ms_port.transpiler.flow.liveness import bound_by
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import assignment
from ms_port.transpiler.rewrite.engine.printer import Text
from ms_port.transpiler.syntax import (
    NOT_LITERAL,
    Function,
    blocks,
    dotted,
    literal,
    names_in,
    walk,
    walk_scope,
    walk_statements,
)


def rewrite_graph_variables(draft: Draft) -> None:
    for function in draft.facts.compiled_functions:
        _warn_of_mixed_branches(draft, function)
        compound = [statement for statement in function.body if _is_branching(statement)]
        unset = _read_while_unset(draft, function) if compound else set()
        for statement in compound if unset else ():
            bindings = list(walk_statements([statement]))
            names: set[str] = set()
            for binding in bindings:
                if bound := bound_by(binding) & unset:
                    names |= bound if _needs_start(draft, binding, bound) else set()
            if names:
                line = assignment(ast.Constant(None), *map(Text, sorted(names)))
                draft.edits.insert_before(statement, line)
            unset -= {name for binding in bindings for name in bound_by(binding)}


def _is_branching(statement: ast.stmt) -> bool:
    return bool(blocks(statement)) and not isinstance(statement, Function | ast.ClassDef)


def _read_while_unset(draft: Draft, function: Function) -> set[str]:
    scope, live = draft.facts.scopes[function], draft.facts.liveness(function).before
    return (scope.stores.keys() & live[function.body[0]]) - {*scope.parameters, *scope.shared}


def _needs_start(draft: Draft, binding: ast.stmt, names: set[str]) -> bool:
    around = takewhile(lambda n: not isinstance(n, Function), draft.facts.ancestors(binding))
    guards = [n for n in (binding, *around) if isinstance(n, ast.If | ast.For | ast.While)]
    tests = [guard.test for guard in guards if not isinstance(guard, ast.For)]
    if any(draft.facts.type_of(test).kind is Kind.TENSOR for test in tests):
        message = f"a graph needs `{min(names)}` to be set whichever way a tensor's value decides"
        draft.warn(binding, "MP401", message, "give it a tensor of the same shape beforehand")
    if not all(isinstance(g, ast.If) and _tests_settings(draft, g.test) for g in guards):
        return True
    # The dead side of a conditional expression is not dropped.
    choices = (n for n in walk_scope(draft.facts.scope_of(binding)) if isinstance(n, ast.IfExp))
    return any(names & names_in(choice) for choice in choices)


def _warn_of_mixed_branches(draft: Draft, function: Function) -> None:
    """Where a tensor's value decides, a graph needs both ways to give the same kind of value."""
    for branch in walk_statements(function.body):
        if isinstance(branch, ast.If) and _depends_on_values(draft, branch.test):
            always_tensors = _tensors(draft, branch.body) & _tensors(draft, branch.orelse)
            decided = {name for name, _ in _results([branch])} - always_tensors
            for name in sorted(decided & _numbers_and_tensors(draft, function)):
                message = f"in a graph, {name} cannot be a number one way and a tensor the other"
                draft.warn(branch, "MP401", message, "make the number a tensor")


def _numbers_and_tensors(draft: Draft, function: Function) -> set[str]:
    found = _results(function.body)
    numbers = {name for name, value in found if isinstance(literal(value), int | float)}
    return numbers & _tensors(draft, function.body)


def _tensors(draft: Draft, body: list[ast.stmt]) -> set[str]:
    return {
        n for n, value in _results(body) if draft.facts.type_of(value).kind in kinds.TENSOR_LIKE
    }


def _depends_on_values(draft: Draft, test: ast.expr) -> bool:
    if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Is | ast.IsNot):
        return False
    if isinstance(test, ast.BoolOp | ast.UnaryOp):
        return any(_depends_on_values(draft, part) for part in operands(test))
    known = draft.facts.type_of(test)
    parts = (draft.facts.type_of(node) for node in walk(test) if isinstance(node, ast.expr))
    return known == kinds.tensor_of("bool") or any(kinds.may_be(p, "masked") for p in parts)


def _results(body: list[ast.stmt]) -> Iterator[tuple[str, ast.expr]]:
    """What the block assigns and returns. Adding a number to a tensor leaves it a tensor."""
    for line in walk_statements(body):
        if isinstance(line, ast.Return) and line.value:
            yield "the result", line.value
        elif isinstance(line, ast.Assign) and (name := dotted(line.targets[0])):
            yield f"`{name}`", line.value
        elif isinstance(line, ast.AugAssign) and literal(line.value) is NOT_LITERAL:
            yield f"`{dotted(line.target)}`", line.value


def _tests_settings(draft: Draft, test: ast.expr) -> bool:
    """The parser drops the dead branches of simple tests on the cell's own attributes."""
    if isinstance(test, ast.BoolOp):
        return all(_tests_settings(draft, value) for value in test.values)
    if isinstance(test, ast.UnaryOp):
        return _tests_settings(draft, test.operand)
    if isinstance(test, ast.Compare):
        is_membership = isinstance(test.ops[0], ast.In | ast.NotIn)
        is_fixed = all(literal(other) is not NOT_LITERAL for other in test.comparators)
        return is_fixed and not is_membership and _is_own_attribute(test.left)
    return _is_own_attribute(test) and draft.facts.type_of(test).kind is Kind.BOOL


def _is_own_attribute(node: ast.expr) -> bool:
    return isinstance(node, ast.Attribute) and dotted(node.value) == "self"
