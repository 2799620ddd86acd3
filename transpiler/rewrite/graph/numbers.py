"""In code that a graph compiles, keeps Python's results for arithmetic on plain numbers."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from string import ascii_lowercase

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.syntax import dotted, literal

_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Pow)
_ROUNDING = ("int", "round", "math.ceil", "math.floor")
# These give floats, so they count only inside one of the others.
_INNER_ROUNDING = (*_ROUNDING, "numpy.ceil", "numpy.floor")


def rewrite_graph_numbers(draft: Draft) -> None:
    facts = draft.facts
    for node in facts.compiled_nodes:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
            _negative_power(draft, node.left, node.right)
        elif isinstance(node, ast.BinOp) and _compares_flags(facts, node):
            draft.edits.replace(node, ast.Compare(node.left, [ast.NotEq()], [node.right]))
        elif isinstance(node, ast.Call) and _function(facts, node, 2) == "pow":
            _negative_power(draft, *node.args)
        elif isinstance(node, ast.Call) and _function(facts, node, 1) in _ROUNDING:
            _count(draft, node)
        elif isinstance(node, ast.keyword) and node.arg in draft.book.names.factors_of_sizes:
            _count(draft, node.value, is_factor=True)


def _function(facts: Facts, node: ast.AST, arguments: int) -> str:
    """What the node calls, if it does so with this many plain arguments."""
    if not isinstance(node, ast.Call) or node.keywords or len(node.args) != arguments:
        return ""
    is_plain = dotted(node.func) and not any(isinstance(a, ast.Starred) for a in node.args)
    return facts.type_of(node.func).name if is_plain else ""


def _negative_power(draft: Draft, base: ast.expr, exponent: ast.expr) -> None:
    """A graph makes 0 of `2 ** -1`."""
    is_negative = isinstance(exponent, ast.UnaryOp) and isinstance(exponent.op, ast.USub)
    if not is_negative or isinstance(literal(exponent), float):
        return
    if isinstance(written := literal(base), int):
        draft.edits.replace(base, ast.Constant(float(written)))
    elif draft.facts.type_of(base).kind is Kind.INT:
        draft.edits.replace(base, expression("float(n)", n=draft.edits.current(base)))


def _compares_flags(facts: Facts, node: ast.BinOp) -> bool:
    """A graph has no `^` for booleans. Where only its truth counts, it is `!=` for any number."""
    sides = {facts.type_of(side).kind for side in (node.left, node.right)}
    if not isinstance(node.op, ast.BitXor) or Kind.TENSOR in sides:
        return False
    above = facts.parents[node]
    is_negated = isinstance(above, ast.UnaryOp) and isinstance(above.op, ast.Not)
    return is_negated or getattr(above, "test", None) is node or sides == {Kind.BOOL}


def _count(draft: Draft, count: ast.expr, is_factor: bool = False) -> None:
    """A graph computes in float32, where 100 * 0.29 reaches 29 and Python's does not.

    A factor of a count needs all its digits, however it is computed.
    """
    facts = draft.facts
    parts = list(_parts(facts, count))
    operations = [part for part in parts if _is_arithmetic(part)]
    values = [part for part in parts if not _operands(facts, part) and not _is_written(part)]
    has_arrays = any(facts.type_of(v).kind in (Kind.TENSOR, Kind.ARRAY) for v in values)
    if has_arrays or len(values) > len(ascii_lowercase):
        return
    is_inexact = any(_is_inexact(facts, operation) for operation in operations)
    if is_inexact or (is_factor and operations and not _is_exact(facts, count)):
        draft.edits.replace(count, _in_double(draft, count, values))
    for variable in (value for value in values if isinstance(value, ast.Name)):
        earlier = (x for x in facts.hazards.origins(variable) if x.lineno < count.lineno)
        for origin in filter(_is_arithmetic, earlier):
            if facts.is_compiled(origin) and not draft.edits.is_replaced(origin):
                _count(draft, origin, is_factor or is_inexact)


def _in_double(draft: Draft, count: ast.expr, values: list[ast.expr]) -> ast.expr:
    facts = draft.facts
    if _function(facts, count, 1) == "int":
        (inner,) = _operands(facts, count)
        is_product = isinstance(inner, ast.BinOp) and isinstance(inner.op, ast.Mult)
        factors = _operands(facts, inner)
        if is_product and not any(_operands(facts, factor) for factor in factors):
            return draft.idiom("int_product", a=factors[0], b=factors[1])
    formula = ast.unparse(_formula(facts, count, dict(zip(values, ascii_lowercase))))
    return draft.idiom.call("in_double", ast.Constant(formula), *values)


def _is_arithmetic(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, _ARITHMETIC)


def _is_written(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def _operands(facts: Facts, node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and _is_arithmetic(node):
        return [node.left, node.right]
    is_rounding = isinstance(node, ast.Call) and _function(facts, node, 1) in _INNER_ROUNDING
    return node.args if isinstance(node, ast.Call) and is_rounding else []


def _parts(facts: Facts, node: ast.expr) -> Iterator[ast.expr]:
    yield node
    for operand in _operands(facts, node):
        yield from _parts(facts, operand)


def _is_inexact(facts: Facts, operation: ast.expr) -> bool:
    """A product that may have a fraction in it, or a quotient or power by one that shows."""
    assert isinstance(operation, ast.BinOp)
    sides = (operation.left, operation.right)
    if isinstance(operation.op, ast.Mult):
        is_whole = all(facts.type_of(side).kind is Kind.INT for side in sides)
        return not (is_whole or any(_is_exact_fraction(literal(side)) for side in sides))
    is_fraction = facts.type_of(operation.right).kind is Kind.FLOAT
    is_sum = isinstance(operation.op, ast.Add | ast.Sub)
    return is_fraction and not is_sum and not _is_exact(facts, operation.right)


def _is_exact(facts: Facts, node: ast.expr) -> bool:
    """Whether float32 holds it."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        divisor = literal(node.right)
        is_halved = isinstance(divisor, int | float) and divisor and _is_exact_fraction(1 / divisor)
        return bool(is_halved) and _is_exact(facts, node.left)
    return facts.type_of(node).kind is Kind.INT or _is_exact_fraction(literal(node))


def _is_exact_fraction(value: object) -> bool:
    return isinstance(value, float) and (value * 1024).is_integer()


def _formula(facts: Facts, node: ast.expr, letters: dict[ast.expr, str]) -> ast.expr:
    operands = [_formula(facts, operand, letters) for operand in _operands(facts, node)]
    if not operands:
        return ast.Name(letters[node]) if node in letters else node
    if isinstance(node, ast.BinOp):
        return ast.BinOp(operands[0], node.op, operands[1])
    return ast.Call(ast.Name(_function(facts, node, 1).rpartition(".")[2]), operands, [])
