"""Collects the passes' edits to one file."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ms_port.transpiler.rewrite.engine.printer import AsWritten


@dataclass
class Indented:
    line: Line


# Finished text, or a new `ast.Assign`, `ast.Expr`, `ast.Return`, or header of an `ast.If`
Line = str | ast.stmt | Indented


@dataclass(order=True)
class Piece:
    start: int
    rank: tuple[int, float]  # at one start: insertions first, then the widest replacement
    end: int = field(compare=False)
    render: Callable[[], str] = field(compare=False)
    node: ast.AST | None = field(default=None, compare=False)


def piece_of(
    start: int, end: int, render: Callable[[], str], node: ast.AST | None = None, order: float = 3
) -> Piece:
    width = end - start
    rank = (0, order) if width == 0 else (1, -2 * width - isinstance(node, ast.stmt))
    return Piece(start, rank, end, render, node)


class Edits:
    def __init__(self) -> None:
        self.replaced: dict[ast.expr, ast.expr] = {}
        self.layouts: dict[ast.Call, ast.Call] = {}
        self.statements: dict[ast.stmt, list[Line]] = {}
        self.before: defaultdict[ast.stmt, list[Line]] = defaultdict(list)
        self.after: defaultdict[ast.stmt, list[Line]] = defaultdict(list)
        self.texts: list[Piece] = []

    def replace(self, node: ast.expr, new: ast.expr) -> None:
        """`new` may hold the user's nodes. To hold `node` itself, pass `current(node)`."""
        self.replaced[node] = new

    def current(self, node: ast.expr) -> ast.expr:
        """The expression as the edits so far leave it."""
        return self.replaced.get(node) or AsWritten(node)

    def is_replaced(self, node: ast.AST) -> bool:
        return node in self.replaced or node in self.statements

    def keep_layout(self, new: ast.expr, old: ast.Call) -> None:
        if isinstance(new, ast.Call) and old.lineno != old.end_lineno:
            self.layouts[new] = old

    def replace_statement(self, statement: ast.stmt, lines: Sequence[Line]) -> None:
        self.statements[statement] = list(lines)

    def insert_before(self, statement: ast.stmt, *lines: Line) -> None:
        self.before[statement] += lines

    def insert_after(self, statement: ast.stmt, *lines: Line) -> None:
        self.after[statement] += lines

    def replace_text(
        self, start: int, end: int, text: str | Callable[[], str], order: float = 3
    ) -> None:
        """A callable runs while the file is rendered, and may use the renderer.

        Insertions at one place come out by `order`: imports -1, comments 1, new statements 2.
        """
        render = (lambda: text) if isinstance(text, str) else text
        self.texts.append(piece_of(start, end, render, order=order))


def assignment(value: ast.expr, *targets: ast.expr) -> ast.Assign:
    return ast.Assign(list(targets), value)
