"""Rewrites the few operators, shape members and named results that differ in MindSpore."""

from __future__ import annotations

import ast

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.evaluation_order import has_effects
from ms_port.transpiler.analysis.types.results import NUMPY_TWINS
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rewrite.api.references import value_of
from ms_port.transpiler.rewrite.engine.draft import Port
from ms_port.transpiler.rulebook.templates import expression
from ms_port.transpiler.syntax import literal

_SHIFTS: dict[type, str] = {
    ast.LShift: "torch.bitwise_left_shift",
    ast.RShift: "torch.bitwise_right_shift",
}
# MindSpore cannot mix complex and real operands, or differentiate their products and quotients.
_COMPLEX_FUNCTIONS: dict[type, str] = {
    ast.Add: "add",
    ast.Mult: "multiply",
    ast.Div: "complex_divide",
    ast.Pow: "complex_power",
}
_BITWISE = (ast.BitAnd, ast.BitOr, ast.BitXor)


def rewrite_operators(port: Port) -> None:
    facts = port.facts
    for node in facts.all(ast.BinOp):
        if new := _binary(port, node):
            port.edits.replace(node, new)
    for unary in facts.all(ast.UnaryOp):
        operand = facts.type_of(unary.operand)
        if isinstance(unary.op, ast.Invert) and operand.kind is Kind.TENSOR:
            if operand.name in ("int", "short"):  # MindSpore's `~` is a logical not
                port.edits.replace(unary, _call(port, unary, "torch.bitwise_not", unary.operand))
    for attribute in facts.all(ast.Attribute):
        _member(port, attribute)
    for call in facts.all(ast.Call):
        if new := _foreign_function(port, call):
            port.edits.replace(call, new)


def _foreign_function(port: Port, call: ast.Call) -> ast.expr | None:
    """Python's and NumPy's functions of one tensor, which PyTorch answers itself."""
    if len(call.args) != 1 or call.keywords:
        return None
    name, tensor = port.facts.type_of(call.func).name, call.args[0]
    known = port.facts.type_of(tensor)
    if name == "abs" and kinds.is_complex(known):
        return expression("ms_support.absolute(z)", z=tensor)
    if name in NUMPY_TWINS and known.kind is Kind.TENSOR:
        value = expression("n.double()", n=tensor) if kinds.is_integral(known) else tensor
        return expression(f"ops.{name.removeprefix('numpy.')}(x)", x=value)
    return None


def operation(
    port: Port, node: ast.BinOp | ast.AugAssign, left: ast.expr, right: ast.expr
) -> ast.expr:
    """The node's operator on tensors. MindSpore's have no shift operators."""
    shift = _SHIFTS.get(type(node.op))
    return _call(port, node, shift, left, right) if shift else ast.BinOp(left, node.op, right)


def _call(port: Port, node: ast.expr | ast.stmt, name: str, *operands: ast.expr) -> ast.expr:
    return ast.Call(value_of(port, node, name), list(operands), [])


def _binary(port: Port, node: ast.BinOp) -> ast.expr | None:
    left, right = port.facts.type_of(node.left), port.facts.type_of(node.right)
    if Kind.TENSOR in (left.kind, right.kind) and type(node.op) in _SHIFTS:
        return operation(port, node, node.left, node.right)
    if type(node.op) in _COMPLEX_FUNCTIONS and (kinds.is_complex(left) or kinds.is_complex(right)):
        function = _COMPLEX_FUNCTIONS[type(node.op)]
        return expression(f"ms_support.{function}(a, b)", a=node.left, b=node.right)
    divides_integers = isinstance(node.op, ast.Div) and kinds.is_integral(left)
    if divides_integers and right.name != "double" and port.facts.is_compiled(node):
        # A graph gives an integer dividend a float gradient, which it then cannot add up.
        return ast.BinOp(expression("n.float()", n=node.left), node.op, node.right)
    if left.kind is Kind.ARRAY and right.kind in kinds.TENSOR_LIKE:
        # A NumPy scalar on the left would turn the tensor into an array.
        if isinstance(node.op, ast.Add | ast.Mult) and not _both_have_effects(port, node):
            return ast.BinOp(node.right, node.op, node.left)
        if right.kind is Kind.TENSOR or isinstance(node.op, ast.Div):
            return ast.BinOp(expression("float(scalar)", scalar=node.left), node.op, node.right)
    if "numpy" in left.suspected and left.kind not in kinds.TENSOR_LIKE:
        is_product = isinstance(node.op, ast.Mult) and right.kind in kinds.TENSOR_LIKE
        if is_product and not _both_have_effects(port, node):
            return ast.BinOp(node.right, node.op, node.left)
    if isinstance(node.op, _BITWISE) and left.kind in kinds.NUMBERS and right.kind is Kind.TENSOR:
        return ast.BinOp(node.right, node.op, node.left)
    masks = [side.kind in kinds.TENSOR_LIKE and side.name == "bool" for side in (left, right)]
    if isinstance(node.op, ast.Add) and all(masks) and Kind.TENSOR in (left.kind, right.kind):
        return ast.BinOp(node.left, ast.BitOr(), node.right)
    if isinstance(node.op, ast.Mult) and port.facts.is_compiled(node):
        # A graph drops `* 1`, and with it the cast.
        for is_mask, mask, factor in zip(masks, (node.left, node.right), (node.right, node.left)):
            if is_mask and type(literal(factor)) is int and literal(factor) == 1:
                return expression("mask + 0", mask=mask)
    return None


def _both_have_effects(port: Port, node: ast.BinOp) -> bool:
    is_random = "random" in port.source.segment(node.left)
    return is_random and has_effects(port.facts, node.right)


def _member(port: Port, node: ast.Attribute) -> None:
    owner, parent = port.facts.type_of(node.value), port.facts.parents[node]
    is_called = isinstance(parent, ast.Call) and parent.func is node
    if node.attr in owner.fields and owner.kind is Kind.TUPLE:
        position = ast.Constant(owner.fields.index(node.attr))
        port.edits.replace(
            node, expression("result[position]", result=node.value, position=position)
        )
    elif node.attr in owner.fields or (_may_be_pair(port, node) and not is_called):
        index = owner.fields.index(node.attr) if owner.fields else int(node.attr == "indices")
        holes = {
            "result": node.value,
            "name": ast.Constant(node.attr),
            "index": ast.Constant(index),
        }
        port.edits.replace(node, expression("ms_support.field(result, name, index)", **holes))
    elif node.attr == "numel" and owner.name == "shape" and is_called:
        assert isinstance(parent, ast.Call)
        port.edits.replace(parent, expression("math.prod(shape)", shape=node.value))
    elif node.attr == "is_floating_point" and owner.kind is Kind.DTYPE:
        port.edits.replace(node, expression("ms_support.is_floating_dtype(d)", d=node.value))


def _may_be_pair(port: Port, node: ast.Attribute) -> bool:
    """The result of `max` or `sort`, handed over by a call that the analysis did not follow."""
    is_data = port.facts.type_of(node.value).kind is Kind.DATA and isinstance(node.ctx, ast.Load)
    is_result = (
        node.value in port.facts.callees and port.facts.type_of(node.value).kind is Kind.UNKNOWN
    )
    return node.attr in ("values", "indices") and (is_data or is_result)
