"""Collects the passes' edits to one file."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

from ms_port.transpiler.rewrite.engine.printer import AsWritten


class Place(IntEnum):
    """What comes first, where several edits start at one offset."""

    AFTER_STATEMENT = auto()  # an inner statement's lines before an outer one's
    IMPORTS = auto()
    SET_UP = auto()
    AFTER_MOVED = auto()
    NEW_CODE = auto()
    MOVED = auto()  # lines that move take all that follows along
    WARNING = auto()
    BEFORE_STATEMENT = auto()
    UNWRAPPED = auto()
    DROPPED = auto()
    TEXT = auto()
    REPLACEMENT = auto()  # the widest first


class Position(NamedTuple):
    offset: int
    place: Place
    rank: int = 0


class Stretch(NamedTuple):
    """Whole lines, with the edits that belong to them."""

    start: Position
    end: Position
    indent: str


@dataclass
class Indented:
    line: Line
    by: str | None = None  # the file's usual step, if not given


# A comment or a blank line, a statement, the header of an `if` or `def`, or lines from elsewhere
Line = str | ast.stmt | Indented | Stretch


class Insertion(NamedTuple):
    position: Position
    indent: str
    lines: Sequence[Line]


class TextEdit(NamedTuple):
    start: int
    end: int
    text: str


class Edits:
    def __init__(self) -> None:
        self.replaced: dict[ast.expr, ast.expr] = {}
        self.layouts: dict[ast.Call, ast.Call] = {}
        self.statements: dict[ast.stmt, list[Line]] = {}
        self.before: defaultdict[ast.stmt, list[Line]] = defaultdict(list)
        self.after: defaultdict[ast.stmt, list[Line]] = defaultdict(list)
        self.insertions: list[Insertion] = []
        self.texts: list[TextEdit] = []
        self.cuts: list[Stretch] = []

    def replace(self, node: ast.expr, new: ast.expr) -> None:
        """`new` may hold the user's nodes. To hold `node` itself, pass `current(node)`."""
        self.replaced[node] = new

    def current(self, node: ast.expr) -> ast.expr:
        """The expression as the edits so far leave it."""
        return self.replaced.get(node) or AsWritten(node)

    def what_is_left(self, node: ast.expr) -> ast.expr:
        """The end of a chain of replacements, as `x` is of `x.cpu().to(device)`."""
        while node in self.replaced:
            node = self.replaced[node]
        return node

    def is_replaced(self, node: ast.AST) -> bool:
        return node in self.replaced or node in self.statements

    def is_removed(self, statement: ast.stmt) -> bool:
        has_neighbours = self.before.get(statement) or self.after.get(statement)
        return self.statements.get(statement) == [] and not has_neighbours

    def keep_layout(self, new: ast.expr, old: ast.Call) -> None:
        if isinstance(new, ast.Call) and old.lineno != old.end_lineno:
            self.layouts[new] = old

    def replace_statement(self, statement: ast.stmt, lines: Sequence[Line]) -> None:
        self.statements[statement] = list(lines)

    def insert_before(self, statement: ast.stmt, *lines: Line) -> None:
        self.before[statement] += lines

    def insert_after(self, statement: ast.stmt, *lines: Line) -> None:
        self.after[statement] += lines

    def insert_lines(self, offset: int, place: Place, indent: str, *lines: Line) -> None:
        """At the start of a line."""
        self.insertions.append(Insertion(Position(offset, place), indent, lines))

    def replace_text(self, start: int, end: int, text: str) -> None:
        """For a name or keyword that has no node of its own."""
        self.texts.append(TextEdit(start, end, text))

    def cut(self, stretch: Stretch) -> Stretch:
        """Take lines out. The result can be inserted elsewhere."""
        self.cuts.append(stretch)
        return stretch


def assignment(value: ast.expr, *targets: ast.expr) -> ast.Assign:
    return ast.Assign(list(targets), value)


def definition(name: str, arguments: ast.arguments | Sequence[str]) -> ast.FunctionDef:
    """The header of a function."""
    if not isinstance(arguments, ast.arguments):
        arguments = ast.arguments([], list(map(ast.arg, arguments)), None, [], [], None, [])
    return ast.FunctionDef(name, arguments, [], [])
