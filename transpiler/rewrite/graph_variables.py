"""Binds the variables that a function sets on some paths only, which a graph would refuse."""

from __future__ import annotations

import ast
from itertools import takewhile

from ms_port.transpiler.analysis.liveness import bound_by
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.edits import assignment
from ms_port.transpiler.rewrite.port import Port
from ms_port.transpiler.rewrite.printer import Text
from ms_port.transpiler.syntax import (
    NOT_LITERAL,
    Function,
    blocks,
    dotted,
    literal,
    names_in,
    parameters,
    walk,
    walk_statements,
)


def rewrite_graph_variables(port: Port) -> None:
    for function in port.facts.compiled_functions:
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
    return not all(isinstance(g, ast.If) and _tests_settings(port, g.test) for g in guards)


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
