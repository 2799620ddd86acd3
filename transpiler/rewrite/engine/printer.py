"""Builds libcst nodes for new expressions. The user's own go in as they were written."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import libcst as cst

from ms_port.transpiler.rewrite.engine import precedence
from ms_port.transpiler.rulebook.templates import rebuild
from ms_port.transpiler.syntax import is_original

_BINARY: dict[type, type[cst.BaseBinaryOp]] = {
    ast.Add: cst.Add,
    ast.Sub: cst.Subtract,
    ast.Mult: cst.Multiply,
    ast.MatMult: cst.MatrixMultiply,
    ast.Div: cst.Divide,
    ast.FloorDiv: cst.FloorDivide,
    ast.Mod: cst.Modulo,
    ast.Pow: cst.Power,
    ast.LShift: cst.LeftShift,
    ast.RShift: cst.RightShift,
    ast.BitOr: cst.BitOr,
    ast.BitXor: cst.BitXor,
    ast.BitAnd: cst.BitAnd,
}
_TIGHT_EQUAL = cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace(""))
_MODULE = cst.Module(body=[])


class Text(ast.expr):
    """A variable name, or other code that is not to be looked into."""

    _fields = ()

    def __init__(self, text: str = "") -> None:
        self.text = text


class AsWritten(ast.expr):
    """The user's expression with the edits inside it, but without its own replacement."""

    _fields = ()

    def __init__(self, node: ast.expr | None = None) -> None:
        self.node = node or ast.Constant(None)


@dataclass(frozen=True)
class Verbatim(cst.BaseExpression):
    """Finished source. Parsing it again would cost more than the whole rest of the rewrite."""

    text: str
    lpar: Sequence[cst.LeftParen] = ()
    rpar: Sequence[cst.RightParen] = ()

    def _visit_and_replace_children(self, visitor: Any) -> Verbatim:
        return self

    def _codegen_impl(self, state: Any, **_: Any) -> None:
        state.add_token(self.text)


def code(node: cst.CSTNode) -> str:
    return _MODULE.code_for_node(node)


@dataclass
class Printer:
    # The text of one of the user's expressions, and how tightly it holds together
    original: Callable[[ast.expr], tuple[str, int]]
    spell: Callable[[str], str]  # this file's name for a library such as `ops`
    note_support: Callable[[str], None]
    lay_out: Callable[[ast.Call, cst.Call], cst.Call]
    quote: str = '"'

    def text(self, node: ast.expr) -> tuple[str, int]:
        if is_original(node) or isinstance(node, AsWritten):
            return self.original(node)
        return code(self._build(node)), precedence.strength(node)

    def _child(
        self, parent: ast.AST, node: ast.expr, bracketed: bool = False
    ) -> cst.BaseExpression:
        needed = precedence.required(parent, node)
        if not (is_original(node) or isinstance(node, AsWritten)):
            built = self._build(node)
            return Verbatim(f"({code(built)})") if precedence.strength(node) < needed else built
        text, strength = self.original(node)
        is_loose = strength < needed or not (bracketed or stands_alone(text))
        return Verbatim(f"({text})" if is_loose else text)

    def _build(self, node: ast.expr) -> cst.BaseExpression:
        if isinstance(node, Text):
            return Verbatim(node.text)
        if isinstance(node, ast.Name):
            return Verbatim(self.spell(node.id))
        if isinstance(node, ast.Constant):
            return Verbatim(self._constant(node.value))
        if isinstance(node, ast.Attribute):
            if isinstance(node.value, ast.Name) and not is_original(node.value):
                if node.value.id == "ms_support":
                    self.note_support(node.attr)
            return cst.Attribute(self._child(node, node.value), cst.Name(node.attr))
        if isinstance(node, ast.Call):
            return self._call(node)
        if isinstance(node, ast.BinOp):
            left, right = self._child(node, node.left), self._child(node, node.right)
            return cst.BinaryOperation(left, _BINARY[type(node.op)](), right)
        if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Tuple | ast.Slice):
            index = cst.Index(self._child(node, node.slice, bracketed=True))
            return cst.Subscript(self._child(node, node.value), [cst.SubscriptElement(index)])
        return Verbatim(self._unparse(node))

    def _call(self, node: ast.Call) -> cst.Call:
        args = []
        for value in node.args:
            if isinstance(value, ast.Starred):
                args.append(cst.Arg(self._child(value, value.value, True), star="*"))
            else:
                args.append(cst.Arg(self._child(node, value, True)))
        for keyword in node.keywords:
            built = self._child(keyword, keyword.value, True)
            if keyword.arg is None:
                args.append(cst.Arg(built, star="**"))
            else:
                args.append(cst.Arg(built, cst.Name(keyword.arg), _TIGHT_EQUAL))
        return self.lay_out(node, cst.Call(self._child(node, node.func), args))

    def _constant(self, value: object) -> str:
        text = "..." if value is ... else repr(value)
        if isinstance(value, str) and "'" not in value and '"' not in value:
            return self.quote + text[1:-1] + self.quote
        return f"float({self._constant(text)})" if text in ("inf", "-inf", "nan") else text

    def _unparse(self, node: ast.expr) -> str:
        """For the rarer kinds of node: print the shell, with its parts already finished."""

        def finish(part: ast.AST, parent: ast.AST) -> ast.AST:
            if not isinstance(part, ast.expr):
                return rebuild(part, lambda inner: finish(inner, part))
            is_syntax = isinstance(part, ast.Slice | ast.Starred)
            is_index = isinstance(parent, ast.Subscript) and part is parent.slice
            if is_original(part) and isinstance(part, ast.Slice | ast.Starred):
                return ast.Name(self.original(part)[0], ast.Load())
            if is_syntax or (is_index and isinstance(part, ast.Tuple) and not is_original(part)):
                return rebuild(part, lambda inner: finish(inner, part))
            if isinstance(parent, ast.comprehension) and part is parent.target:
                return ast.Name(self.text(part)[0], ast.Store())
            bracketed = isinstance(node, ast.Tuple | ast.List | ast.Dict)
            return ast.Name(code(self._child(parent, part, bracketed)), ast.Load())

        return ast.unparse(rebuild(node, lambda part: finish(part, node)))


def stands_alone(text: str) -> bool:
    """Whether an expression's line breaks are all inside its own brackets."""
    if "\n" not in text and "\r" not in text:
        return True
    try:
        ast.parse(text, mode="eval")
    except SyntaxError:
        return False
    return True
