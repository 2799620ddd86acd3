"""When an expression needs parentheses in its new place."""

from __future__ import annotations

import ast

LOWEST, TEST, OR, AND, NOT, COMPARE = range(6)
BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT, SIGN, POWER, AWAIT, NUMBER, ATOM = range(6, 17)

_OPERATORS: dict[type, int] = {
    ast.Or: OR,
    ast.And: AND,
    ast.Not: NOT,
    ast.BitOr: BIT_OR,
    ast.BitXor: BIT_XOR,
    ast.BitAnd: BIT_AND,
    ast.Pow: POWER,
    **dict.fromkeys([ast.LShift, ast.RShift], SHIFT),
    **dict.fromkeys([ast.Add, ast.Sub], SUM),
    **dict.fromkeys([ast.Mult, ast.MatMult, ast.Div, ast.FloorDiv, ast.Mod], PRODUCT),
    **dict.fromkeys([ast.UAdd, ast.USub, ast.Invert], SIGN),
}
_NODES: dict[type, int] = {
    ast.Compare: COMPARE,
    ast.Await: AWAIT,
    **dict.fromkeys([ast.IfExp, ast.Lambda], TEST),
    **dict.fromkeys([ast.NamedExpr, ast.Yield, ast.YieldFrom], LOWEST),
}


def strength(node: ast.AST) -> int:
    """How tightly the expression holds together."""
    if isinstance(node, ast.BinOp | ast.BoolOp | ast.UnaryOp):
        return _OPERATORS[type(node.op)]
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        return SIGN if str(node.value).startswith("-") else NUMBER
    return _NODES.get(type(node), ATOM)


def required(parent: ast.AST, child: ast.AST) -> int:
    """The strength that `child` needs to stand bare in `parent`."""
    if isinstance(parent, ast.Attribute | ast.Subscript):
        return ATOM if child is parent.value else LOWEST
    if isinstance(parent, ast.Call):
        return ATOM if child is parent.func else TEST
    if isinstance(parent, ast.BinOp):
        own = _OPERATORS[type(parent.op)]
        if own == POWER:
            return AWAIT if child is parent.left else SIGN
        return own if child is parent.left else own + 1
    if isinstance(parent, ast.UnaryOp):
        return strength(parent)
    if isinstance(parent, ast.BoolOp | ast.Compare | ast.Await):
        return strength(parent) + 1
    if isinstance(parent, ast.IfExp):
        return TEST if child is parent.orelse else OR
    if isinstance(parent, ast.Starred):
        return BIT_OR
    if isinstance(parent, ast.comprehension | ast.FormattedValue):
        return OR
    return TEST
