"""Variables that differ between paths, which a graph would refuse: unset, or of another type."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import takewhile

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.evaluation_order import operands
from ms_port.transpiler.analysis.liveness import bound_by
from ms_port.transpiler.kinds import Kind, Type
from ms_port.transpiler.rewrite.engine.draft import Port
from ms_port.transpiler.rewrite.engine.edits import assignment
from ms_port.transpiler.rewrite.engine.printer import Text
from ms_port.transpiler.syntax import (
    NOT_LITERAL,
    Function,
    blocks,
    dotted,
    literal,
    names_in,
    parameters,
    walk,
    walk_scope,
    walk_statements,
)


def rewrite_graph_variables(port: Port) -> None:
    for function in port.facts.compiled_functions:
        _warn_of_mixed_branches(port, function)
        compound = [statement for statement in function.body if _is_branching(statement)]
        unset = _read_while_unset(port, function) if compound else set()
        for statement in compound if unset else ():
            bindings = list(walk_statements([statement]))
            names: set[str] = set()
            for binding in bindings:
                if bound := bound_by(binding) & unset:
                    names |= bound if _needs_start(port, binding, bound) else set()
            if names:
                line = assignment(ast.Constant(None), *map(Text, sorted(names)))
                port.edits.insert_before(statement, line)
            unset -= {name for binding in bindings for name in bound_by(binding)}


def _is_branching(statement: ast.stmt) -> bool:
    return bool(blocks(statement)) and not isinstance(statement, Function | ast.ClassDef)


def _read_while_unset(port: Port, function: Function) -> set[str]:
    names = set(port.facts.liveness(function).before[function.body[0]])
    names -= {arg.arg for arg in parameters(function.args)}
    statements = walk_statements(function.body)
    names &= {name for statement in statements for name in bound_by(statement)}
    for node in walk(function) if names else ():
        if isinstance(node, ast.comprehension):
            names -= names_in(node.target)
        elif isinstance(node, Function | ast.Lambda):
            names -= {arg.arg for arg in parameters(node.args)}
        elif isinstance(node, ast.Global | ast.Nonlocal):
            names -= set(node.names)
    return names


def _needs_start(port: Port, binding: ast.stmt, names: set[str]) -> bool:
    around = takewhile(lambda n: not isinstance(n, Function), port.facts.ancestors(binding))
    guards = [n for n in (binding, *around) if isinstance(n, ast.If | ast.For | ast.While)]
    tests = [guard.test for guard in guards if not isinstance(guard, ast.For)]
    if any(port.facts.type_of(test).kind is Kind.TENSOR for test in tests):
        message = f"a graph needs `{min(names)}` to be set whichever way a tensor's value decides"
        port.warn(binding, "MP401", message, "give it a tensor of the same shape beforehand")
    if not all(isinstance(g, ast.If) and _tests_settings(port, g.test) for g in guards):
        return True
    # The dead side of a conditional expression is not dropped.
    choices = (n for n in walk_scope(port.facts.scope_of(binding)) if isinstance(n, ast.IfExp))
    return any(names & names_in(choice) for choice in choices)


def _warn_of_mixed_branches(port: Port, function: Function) -> None:
    """Where a tensor's value decides, a graph needs both ways to give the same kind of value."""
    for branch in walk_statements(function.body):
        if isinstance(branch, ast.If) and _depends_on_values(port, branch.test):
            always_tensors = _tensors(port, branch.body) & _tensors(port, branch.orelse)
            decided = {name for name, _ in _results([branch])} - always_tensors
            for name in sorted(decided & _numbers_and_tensors(port, function)):
                message = f"in a graph, {name} cannot be a number one way and a tensor the other"
                port.warn(branch, "MP401", message, "make the number a tensor")


def _numbers_and_tensors(port: Port, function: Function) -> set[str]:
    found = _results(function.body)
    numbers = {name for name, value in found if isinstance(literal(value), int | float)}
    return numbers & _tensors(port, function.body)


def _tensors(port: Port, body: list[ast.stmt]) -> set[str]:
    return {n for n, value in _results(body) if port.facts.type_of(value).kind in kinds.TENSOR_LIKE}


def _depends_on_values(port: Port, test: ast.expr) -> bool:
    if isinstance(test, ast.Compare) and isinstance(test.ops[0], ast.Is | ast.IsNot):
        return False
    if isinstance(test, ast.BoolOp | ast.UnaryOp):
        return any(_depends_on_values(port, part) for part in operands(test))
    known = port.facts.type_of(test)
    parts = (port.facts.type_of(node) for node in walk(test) if isinstance(node, ast.expr))
    return known == Type(Kind.TENSOR, "bool") or any(kinds.may_be(p, "masked") for p in parts)


def _results(body: list[ast.stmt]) -> Iterator[tuple[str, ast.expr]]:
    """What the block assigns and returns. Adding a number to a tensor leaves it a tensor."""
    for line in walk_statements(body):
        if isinstance(line, ast.Return) and line.value:
            yield "the result", line.value
        elif isinstance(line, ast.Assign) and (name := dotted(line.targets[0])):
            yield f"`{name}`", line.value
        elif isinstance(line, ast.AugAssign) and literal(line.value) is NOT_LITERAL:
            yield f"`{dotted(line.target)}`", line.value


def _tests_settings(port: Port, test: ast.expr) -> bool:
    """The parser drops the dead branches of simple tests on the cell's own attributes."""
    if isinstance(test, ast.BoolOp):
        return all(_tests_settings(port, value) for value in test.values)
    if isinstance(test, ast.UnaryOp):
        return _tests_settings(port, test.operand)
    if isinstance(test, ast.Compare):
        is_membership = isinstance(test.ops[0], ast.In | ast.NotIn)
        is_fixed = all(literal(other) is not NOT_LITERAL for other in test.comparators)
        return is_fixed and not is_membership and _is_own_attribute(test.left)
    return _is_own_attribute(test) and port.facts.type_of(test).kind is Kind.BOOL


def _is_own_attribute(node: ast.expr) -> bool:
    return isinstance(node, ast.Attribute) and dotted(node.value) == "self"
