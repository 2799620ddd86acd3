"""One Python file as text and tree, with what is needed to write it back as it was saved."""

from __future__ import annotations

import ast
import codecs
import re
import symtable
import sys
import warnings
from contextlib import suppress
from functools import cached_property
from itertools import accumulate

from ms_port.transpiler.errors import LimitError, SourceError
from ms_port.transpiler.source import limits
from ms_port.transpiler.source.lines import declared_encoding, split_lines
from ms_port.transpiler.source.old_syntax import with_async_renamed

Span = tuple[int, int]

_LINE_END = re.compile(r"\r\n|\r|\n")
_PYTHON_2_ERROR = re.compile(
    "Missing parentheses in call to|multiple exception types must be paren|leading zeros in decimal"
    "|parameters cannot be parenthesized"
)
_PYTHON_2_LINE = re.compile(
    r"""^[^#'"]*(?:\b(?:print|exec) +[\w'"]|\braise [\w.]+ *,|\bexcept [\w.]+, *\w+:|\b\d+L\b"""
    r"""|\bur['"]|\w *<> *\w|= *`.+`|\blambda *\(\w+,)"""
)
_NEWER_SYNTAX = re.compile(r"^\s*(?:type \w|(?:async +)?(?:def|class) \w+\[|except *\*)")
# How many tokens without a comma each parser takes with room to spare
_AST_CHAIN, _LIBCST_CHAIN = 20_000, 2000


class Source:
    def __init__(self, data: bytes) -> None:
        self.encoding, saved = _decode(data)
        # Unless a file mixes them, the stages see one kind of line end.
        ends = set(_LINE_END.findall(saved)) if "\r" in saved else set()
        self._line_end = ends.pop() if len(ends) == 1 else "\n"
        written = saved.replace(self._line_end, "\n")
        self.text = with_async_renamed(written)
        self.is_modernised = self.text != written
        self.lines = split_lines(self.text) or [""]
        self.line_starts = [0, *accumulate(map(len, self.lines))]
        self.tree = parse(self.text)
        limits.check_tree(self.tree, self.line_starts)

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
        """Python counts it from the last form feed."""
        text = self.lines[line - 1]
        return text[: len(text) - len(text.lstrip(" \t\f"))].rpartition("\f")[2]

    def has_own_lines(self, statement: ast.stmt) -> bool:
        """False after a colon or beside a semicolon."""
        start, end = self.span(statement)
        before = self.text[self.line_starts[statement.lineno - 1] : start]
        after = self.text[end : self.line_starts[statement.end_lineno or statement.lineno]]
        return not before.strip() and not after.lstrip().startswith(";")

    def encode(self, text: str) -> bytes:
        return text.replace("\n", self._line_end).encode(self.encoding)


def _decode(data: bytes) -> tuple[str, str]:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SourceError("the text is UTF-16, which Python does not run")
    try:
        encoding = declared_encoding(data)
        return encoding, data.decode(encoding)
    except UnicodeDecodeError as error:
        line = len((data[: error.start] + b".").splitlines())
        said = (
            "no coding line says what it is" if "utf-8" in encoding else "its coding line says so"
        )
        raise SourceError(f"the text is not {encoding}, and {said}", line) from None
    except (SyntaxError, LookupError, UnicodeError) as error:
        raise SourceError(str(error.args[0]).partition(";")[0]) from None


def parse(text: str) -> ast.Module:
    """Any syntax up to Python 3.13. Raises `SourceError`."""
    if "\0" in text:
        raise SourceError("it holds a null byte", len(split_lines(text[: text.index("\0") + 1])))
    if sys.version_info < (3, 11) and len(text) > 2 * _AST_CHAIN:  # there, `ast` would crash
        if line := limits.line_of_long_chain(text, _AST_CHAIN):
            raise limits.too_deep(line)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the user's escape sequences
        try:
            return ast.parse(text)
        except SyntaxError as error:
            return _parse_rejected(text, error)
        except (RecursionError, MemoryError):
            raise limits.too_deep(limits.line_of_long_chain(text, _LIBCST_CHAIN) or 1) from None
        except ValueError as error:
            raise SourceError(str(error)) from None


def check_syntax(text: str, sound_end: int = 0) -> None:
    """As `parse`, but it builds no tree, and passes over the last `sound_end` characters."""
    if sys.version_info >= (3, 11):  # or long chains would crash it
        with (
            warnings.catch_warnings(),
            suppress(SyntaxError, ValueError, RecursionError, MemoryError),
        ):
            warnings.simplefilter("ignore")
            symtable.symtable(text[: len(text) - sound_end], "", "exec")
            return
    parse(text)


def _parse_rejected(text: str, error: SyntaxError) -> ast.Module:
    line = error.lineno or 1
    if error.msg.startswith("too many"):
        raise LimitError(f"it has {error.msg}, even for Python", line)
    written = "".join(split_lines(text)[line - 1 : line])
    if sys.version_info < (3, 13):
        try:
            return _parse_with_libcst(text)
        except SourceError as later:
            is_newer = _NEWER_SYNTAX.search(written) or error.msg.startswith("f-string")
            if is_newer and later.line >= line:
                raise
    is_python_2 = _PYTHON_2_ERROR.search(error.msg) or _PYTHON_2_LINE.search(written)
    raise SourceError("this is Python 2" if is_python_2 else error.msg, line)


def _parse_with_libcst(text: str) -> ast.Module:
    from ms_port.transpiler.source.new_syntax import parse_newer_syntax

    if line := limits.line_of_long_chain(text, _LIBCST_CHAIN):
        raise limits.too_deep(line)
    return parse_newer_syntax(text)
