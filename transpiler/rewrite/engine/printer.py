"""Prints new expressions. The user's own go in as they were written."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass

from ms_port.transpiler.rewrite.engine import precedence
from ms_port.transpiler.rulebook.model import SUPPORT_PACKAGE
from ms_port.transpiler.rulebook.templates import rebuild
from ms_port.transpiler.syntax import dotted, is_original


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


@dataclass
class Printer:
    # The text of one of the user's expressions, and how tightly it holds together
    original: Callable[[ast.expr], tuple[str, int]]
    spell: Callable[[str], str]  # this file's name for a library such as `ops`
    note_support: Callable[[str], None]
    lay_out: Callable[[ast.Call, str, list[str]], str]
    quote: str = '"'

    def text(self, node: ast.expr) -> tuple[str, int]:
        if is_original(node) or isinstance(node, AsWritten):
            return self.original(node)
        return self._build(node), precedence.strength(node)

    def _child(self, parent: ast.AST, node: ast.expr, bracketed: bool = False) -> str:
        text, strength = self.text(node)
        is_loose = strength < precedence.required(parent, node)
        return f"({text})" if is_loose or not (bracketed or stands_alone(text)) else text

    def _build(self, node: ast.expr) -> str:
        if isinstance(node, Text):
            return node.text
        if isinstance(node, ast.Name):
            return self.spell(node.id)
        if isinstance(node, ast.Constant):
            return self._constant(node.value)
        if isinstance(node, ast.Attribute):
            return self._attribute(node)
        if isinstance(node, ast.Call):
            given: list[ast.expr | ast.keyword] = [*node.args, *node.keywords]
            arguments = [self._argument(node, value) for value in given]
            return self.lay_out(node, self._child(node, node.func), arguments)
        return self._unparse(node)

    def _attribute(self, node: ast.Attribute) -> str:
        if dotted(node.value) == SUPPORT_PACKAGE and not is_original(node.value):
            self.note_support(node.attr)
        return f"{self._child(node, node.value)}.{node.attr}"

    def _argument(self, call: ast.Call, node: ast.expr | ast.keyword) -> str:
        if isinstance(node, ast.keyword):
            return (f"{node.arg}=" if node.arg else "**") + self._child(node, node.value, True)
        if isinstance(node, ast.Starred):
            return f"*{self._child(node, node.value, True)}"
        return self._child(call, node, True)

    def _constant(self, value: object) -> str:
        text = "..." if value is ... else repr(value)
        if isinstance(value, str) and "'" not in value and '"' not in value:
            return self.quote + text[1:-1] + self.quote
        return f"float({self._constant(text)})" if text in ("inf", "-inf", "nan") else text

    def _unparse(self, node: ast.expr) -> str:
        """Print the shell, with its parts already finished."""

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
            bracketed = is_index or isinstance(node, ast.Tuple | ast.List | ast.Dict)
            return ast.Name(self._child(parent, part, bracketed), ast.Load())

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
