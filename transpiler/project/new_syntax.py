"""The way in for syntax newer than the running Python.

libcst parses any version. What `ast` would reject is masked with older syntax of the same length,
so every node keeps the position that it has in the real text.
"""

from __future__ import annotations

import ast
import re

import libcst as cst
from libcst.metadata import PositionProvider

_Position = tuple[int, int]


def parse_newer_syntax(text: str) -> ast.Module | None:
    try:
        wrapper = cst.MetadataWrapper(cst.parse_module(text), unsafe_skip_copy=True)
        masker = _Masker(text)
        wrapper.visit(masker)
        return ast.parse("".join(char for line in masker.lines for char in line))
    except (cst.ParserSyntaxError, cst.CSTValidationError, SyntaxError, RecursionError):
        return None


class _Masker(cst.CSTVisitor):
    METADATA_DEPENDENCIES = (PositionProvider,)

    def __init__(self, text: str) -> None:
        super().__init__()
        self.lines = [list(line) for line in re.findall(r"[^\r\n]*(?:\r\n|\r|\n|$)", text)]

    def visit_TypeParameters(self, node: cst.TypeParameters) -> bool:
        self._blank(self._start(node.lbracket), self._end(node.rbracket), continued=True)
        return False

    def visit_TypeAlias(self, node: cst.TypeAlias) -> None:
        line, column = self._start(node)
        self._blank((line, column), self._end(node.name))
        self.lines[line][column] = "_"

    def visit_ExceptStarHandler(self, node: cst.ExceptStarHandler) -> None:
        line, column = self._start(node)
        self.lines[line][self.lines[line].index("*", column)] = " "

    def visit_ConcatenatedString(self, node: cst.ConcatenatedString) -> bool:
        return self._mask_string(node)

    def visit_FormattedString(self, node: cst.FormattedString) -> bool:
        return self._mask_string(node)

    def _mask_string(self, node: cst.BaseExpression) -> bool:
        """`f"a {b} c"` becomes the set `{   b,  }`, so that the fields are still converted."""
        fields = _fields(node)
        if not fields:
            return False
        start, end = self._start(node), self._end(node)
        cursor = start
        for field in fields:
            first = field.lpar[0] if field.lpar else field
            last = field.rpar[-1] if field.rpar else field
            self._blank(cursor, self._start(first))
            field.visit(self)
            line, column = self._end(last)
            self._put((line, column), ",")
            cursor = (line, column + 1)
        self._blank(cursor, end)
        self._put(start, "{")
        self._put((end[0], end[1] - 1), "}")
        return False

    def _start(self, node: cst.CSTNode) -> _Position:
        position = self.get_metadata(PositionProvider, node).start
        return position.line - 1, position.column

    def _end(self, node: cst.CSTNode) -> _Position:
        position = self.get_metadata(PositionProvider, node).end
        return position.line - 1, position.column

    def _put(self, at: _Position, char: str) -> None:
        line = self.lines[at[0]]
        line[at[1]] = char + line[at[1]] if line[at[1]] in "\r\n" else char

    def _blank(self, start: _Position, end: _Position, continued: bool = False) -> None:
        for number in range(start[0], end[0] + 1):
            line = self.lines[number]
            stop = end[1] if number == end[0] else len(line)
            for column in range(start[1] if number == start[0] else 0, stop):
                if line[column] not in "\r\n":
                    line[column] = " " * len(line[column].encode())  # `ast` counts bytes
                elif continued:
                    line[column] = "\\" + line[column]
                    break


def _fields(node: cst.CSTNode) -> list[cst.BaseExpression]:
    if isinstance(node, cst.ConcatenatedString):
        return _fields(node.left) + _fields(node.right)
    if isinstance(node, cst.FormattedString):
        return [field for part in node.parts for field in _fields(part)]
    if isinstance(node, cst.FormattedStringExpression):
        nested = [field for part in node.format_spec or () for field in _fields(part)]
        return [node.expression, *nested]
    return []
