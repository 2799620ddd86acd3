"""One Python file as text and tree, with what is needed to write it back as it was saved."""

from __future__ import annotations

import ast
import io
import re
import tokenize
import warnings
from functools import cached_property
from itertools import accumulate

from ms_port.transpiler.errors import SourceError

Span = tuple[int, int]

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_LINE_END = re.compile(r"\r\n|\r|\n")
_PYTHON_2 = re.compile(r"Missing parentheses in call to|multiple exception types must be paren")


class Source:
    def __init__(self, data: bytes) -> None:
        self.encoding, self.text = _decode(data)
        self.lines: list[str] = _LINE.findall(self.text) or [""]
        self.line_starts = [0, *accumulate(map(len, self.lines))]
        self.tree = _parse(self.text)

    @cached_property
    def newline(self) -> str:
        first = _LINE_END.search(self.text)
        return first[0] if first else "\n"

    def offset(self, line: int, byte_column: int) -> int:
        text = self.lines[line - 1]
        column = byte_column if text.isascii() else len(text.encode()[:byte_column].decode())
        return self.line_starts[line - 1] + column

    def span(self, node: ast.AST) -> Span:
        return (
            self.offset(node.lineno, node.col_offset),  # type: ignore[attr-defined]
            self.offset(node.end_lineno, node.end_col_offset),  # type: ignore[attr-defined]
        )

    def segment(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def indent(self, line: int) -> str:
        text = self.lines[line - 1]
        return text[: len(text) - len(text.lstrip(" \t"))]

    def has_own_lines(self, statement: ast.stmt) -> bool:
        """False after a colon or beside a semicolon."""
        start, end = self.span(statement)
        before = self.text[self.line_starts[statement.lineno - 1] : start]
        after = self.text[end : self.line_starts[statement.end_lineno or statement.lineno]]
        return not before.strip() and not after.lstrip().startswith(";")

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding)


def _decode(data: bytes) -> tuple[str, str]:
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data.replace(b"\r", b"\n")).readline)
    except SyntaxError as error:
        if "unknown encoding" in error.msg:
            raise SourceError(error.msg) from None
        encoding = "utf-8"  # decoding says where the bad byte is
    try:
        return encoding, data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SourceError(f"the text is not {encoding}, and no coding line says so", line) from None


def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the user's escape sequences
        try:
            return ast.parse(text)
        except SyntaxError as error:
            from ms_port.transpiler.project.new_syntax import parse_newer_syntax

            tree = parse_newer_syntax(text)
            if tree is not None:
                return tree
            cause = "this is Python 2" if _PYTHON_2.search(error.msg) else error.msg
            raise SourceError(cause, error.lineno or 1) from None
        except (ValueError, RecursionError, MemoryError) as error:
            raise SourceError(str(error) or "it is nested too deeply") from None
