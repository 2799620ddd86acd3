"""Renders a file's edits into its text.

Only the spans that change are regenerated, so every other byte survives.
"""

from __future__ import annotations

import ast
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.rewrite.engine import precedence
from ms_port.transpiler.rewrite.engine.call_layout import borrow_layout, realign
from ms_port.transpiler.rewrite.engine.edits import Edits, Indented, Line, Place, Position, Stretch
from ms_port.transpiler.rewrite.engine.printer import AsWritten, Printer, stands_alone
from ms_port.transpiler.rewrite.engine.stretches import after_rank
from ms_port.transpiler.rewrite.engine.wrapping import STRING_OR_COMMENT
from ms_port.transpiler.source.lines import split_lines
from ms_port.transpiler.source.python_file import Span
from ms_port.transpiler.syntax import blocks, is_original


@dataclass(order=True)
class _Piece:
    position: Position
    end: int = field(compare=False)
    render: Callable[[], str] = field(compare=False)
    node: ast.AST | None = field(default=None, compare=False)


def _replacing(span: Span, render: Callable[[], str], node: ast.AST | None = None) -> _Piece:
    start, end = span
    rank = 2 * (start - end) - isinstance(node, ast.stmt)
    place = Place.REPLACEMENT if end > start else Place.TEXT
    return _Piece(Position(start, place, rank), end, render, node)


class Renderer:
    def __init__(self, facts: Facts, edits: Edits, spell: Callable[[str], str]) -> None:
        self.facts, self.source, self.edits = facts, facts.source, edits
        self.support_used: set[str] = set()
        self._lost_comments: defaultdict[ast.stmt, list[str]] = defaultdict(list)
        self._hoisted: set[ast.stmt] = set()
        self._pieces: list[_Piece] = []
        self._positions: list[Position] = []
        self._printer = Printer(self._original, spell, self.support_used.add, self._lay_out)

    def render(self, gap: Position) -> tuple[str, str]:
        """The file before and after `gap`, for what only the rendering shows to be needed."""
        self._collect()
        start, end = Position(0, min(Place), -sys.maxsize), Position(sys.maxsize, max(Place))
        halves = self._stretch(start, gap), self._stretch(gap, end)
        if not (unplaced := self._lost_comments.keys() - self._hoisted):
            return halves
        self._hoisted |= unplaced
        for statement in unplaced:
            offset = self.source.line_starts[statement.lineno - 1]
            indent, comments = self.source.indent(statement.lineno), self._lost_comments[statement]
            self.edits.insert_lines(offset, Place.WARNING, indent, *comments)
        return self.render(gap)

    def _stretch(self, start: Position, end: Position) -> str:
        """All between two positions, but for the lines that are cut out of it."""
        parts, cursor = [], start
        for cut in sorted(self.edits.cuts):
            if cursor <= cut.start and cut.end <= end and cut[:2] != (start, end):
                parts.append(self._between(cursor, cut.start))
                cursor = cut.end
        return "".join([*parts, self._between(cursor, end)])

    def _between(self, start: Position, end: Position, inside: ast.AST | None = None) -> str:
        text, parts, cursor = self.source.text, [], start.offset
        span = (start.offset, end.offset)
        for index in range(bisect_left(self._positions, start), bisect_left(self._positions, end)):
            piece = self._pieces[index]
            is_outer = (piece.position.offset, piece.end) == span and (
                inside is not None and (piece.node is inside or isinstance(piece.node, ast.stmt))
            )
            if piece.position.offset >= cursor and piece.end <= end.offset and not is_outer:
                parts += [text[cursor : piece.position.offset], piece.render()]
                cursor = piece.end
        return "".join([*parts, text[cursor : end.offset]])

    def text_between(self, start: int, end: int, inside: ast.AST | None = None) -> str:
        """Part of a statement with its edits, but for that of `inside` itself."""
        first = Position(start, Place.REPLACEMENT if inside else Place.TEXT, -sys.maxsize)
        return self._between(first, Position(end, min(Place), -sys.maxsize), inside)

    def own_lines(self, lines: Sequence[Line], indent: str = "") -> str:
        parts = []
        for line in lines:
            if isinstance(line, Indented):
                parts.append(self.own_lines([line.line], indent + (line.by or self.indent_step)))
            elif isinstance(line, Stretch):
                parts.append(self._moved(line, indent))
            else:
                text = self._line(line)
                parts.append((indent + text if text else "") + self.source.newline)
        return "".join(parts)

    def _moved(self, stretch: Stretch, indent: str) -> str:
        lines = split_lines(self._stretch(stretch.start, stretch.end))
        if lines and lines[-1][-1] not in "\r\n":
            lines[-1] += self.source.newline
        return "".join(
            indent + line.removeprefix(stretch.indent)
            if line.startswith(stretch.indent) and line.strip()
            else line
            for line in lines
        )

    def _line(self, line: Line) -> str:
        if isinstance(line, str):
            return line
        if isinstance(line, Indented):
            return (line.by or self.indent_step) + self._line(line.line)
        assert not isinstance(line, Stretch)
        if is_original(line):
            return self.text_between(*self.source.span(line), inside=line)
        if isinstance(line, ast.If):
            return f"if {self._bare(line.test)}:"
        if isinstance(line, ast.FunctionDef):
            return f"def {line.name}({ast.unparse(line.args)}):"
        if isinstance(line, ast.Assign):
            return " = ".join([*map(self._listed, line.targets), self._bare(line.value)])
        if isinstance(line, ast.Return) and line.value:
            return f"return {self._listed(line.value)}"
        return self._bare(line.value) if isinstance(line, ast.Expr) else ast.unparse(line)

    def _listed(self, node: ast.expr) -> str:
        """A tuple of ours needs no brackets as a target or a result."""
        is_ours = isinstance(node, ast.Tuple) and not is_original(node) and len(node.elts) > 1
        return self._bare(node)[1:-1] if is_ours else self._bare(node)

    def _bare(self, node: ast.expr) -> str:
        text, strength = self._printer.text(node)
        is_tuple = isinstance(node.node if isinstance(node, AsWritten) else node, ast.Tuple)
        is_bare = (strength > precedence.LOWEST or is_tuple) and stands_alone(text)
        return text if is_bare else f"({text})"

    def _original(self, node: ast.expr) -> tuple[str, int]:
        if isinstance(node, AsWritten):
            node = node.node
        elif node in self.edits.replaced:
            return self._replacement(node)
        text = self.text_between(*self.source.span(node), inside=node)
        is_bare_tuple = isinstance(node, ast.Tuple) and not self._is_bracketed(node)
        return text, precedence.LOWEST if is_bare_tuple else precedence.strength(node)

    def _is_bracketed(self, node: ast.Tuple) -> bool:
        start = self.source.span(node)[0]
        return not node.elts or start < self.source.span(node.elts[0])[0]

    def _replacement(self, node: ast.expr) -> tuple[str, int]:
        outer_quote = self._printer.quote
        self._printer.quote = self._quote_at(node)
        text, strength = self._printer.text(self.edits.replaced[node])
        self._printer.quote = outer_quote
        if isinstance(node, ast.Call) and node.lineno != node.end_lineno:
            text = realign(self.source, node, text)
        return text, strength

    def _quote_at(self, node: ast.expr) -> str:
        """The file's usual quote, or the other one inside an f-string."""
        for start, end, quote in self._formatted_strings:
            if start < self.source.span(node)[0] < end:
                return "'" if quote == '"' else '"'
        return self._usual_quote

    @cached_property
    def _formatted_strings(self) -> list[tuple[int, int, str]]:
        spans = map(self.source.span, self.facts.all(ast.JoinedStr))
        return [(start, end, self.source.text[end - 1]) for start, end in spans]

    @cached_property
    def indent_step(self) -> str:
        compound = (statement for statement in self.source.tree.body if blocks(statement))
        inner = (self.source.indent(blocks(statement)[0][0].lineno) for statement in compound)
        return next(filter(None, inner), "    ")

    @cached_property
    def _usual_quote(self) -> str:
        text = self.source.text
        return "'" if text.count("'") > text.count('"') - 3 * text.count('"""') + 2 else '"'

    def _lay_out(self, new: ast.Call, function: str, arguments: list[str]) -> str:
        if (old := self.edits.layouts.get(new)) and self.facts.context.is_read:
            return borrow_layout(self.source, old, new, function, arguments, self.text_between)
        return f"{function}({', '.join(arguments)})"

    def _in_place(self, node: ast.expr) -> str:
        text, strength = self._replacement(node)
        start, end = self.source.span(node)
        self._watch_comments(node, text)
        if isinstance(node, ast.GeneratorExp):
            return f"({text})"  # as a lone argument, its brackets are the call's
        is_loose = strength < precedence.required(self.facts.parents[node], node)
        if is_loose or (not stands_alone(text) and stands_alone(self.source.segment(node))):
            before, after = (
                self.source.text[max(start - 200, 0) : start],
                self.source.text[end : end + 200],
            )
            if not (before.rstrip().endswith("(") and after.lstrip().startswith(")")):
                return f"({text})"
        return text

    def _watch_comments(self, node: ast.expr | ast.stmt, new_text: str) -> None:
        """A comment that an edit has no place for moves above its statement."""
        if node.lineno == node.end_lineno:
            return
        start, end = self.source.span(node)
        inserted = [
            line
            for insertion in self.edits.insertions
            if start < insertion.position.offset < end
            for line in insertion.lines
            if isinstance(line, str)
        ]
        for match in STRING_OR_COMMENT.finditer(
            "\n".join([self.source.text[start:end], *inserted])
        ):
            lost = match["comment"]
            if lost and lost not in new_text:
                known = self._lost_comments[self.facts.statement_of(node)]
                known += [lost] if lost not in known else []

    def _collect(self) -> None:
        edits = self.edits
        pieces = [_replacing((start, end), partial(str, text)) for start, end, text in edits.texts]
        pieces += [self._inserted(*insertion) for insertion in edits.insertions]
        for node in edits.replaced:
            pieces.append(_replacing(self.source.span(node), partial(self._in_place, node), node))
        for statement in {*edits.statements, *edits.before, *edits.after}:
            pieces += self._statement_pieces(statement)
        self._pieces = sorted(pieces)
        self._positions = [piece.position for piece in self._pieces]

    def _inserted(self, position: Position, indent: str, lines: Sequence[Line]) -> _Piece:
        is_unended = self.source.text[position.offset - 1 : position.offset] not in "\r\n"
        is_first = position.place is Place.AFTER_STATEMENT
        gap = self.source.newline if is_unended and is_first else ""
        return _Piece(position, position.offset, lambda: gap + self.own_lines(lines, indent))

    def _statement_pieces(self, statement: ast.stmt) -> list[_Piece]:
        source = self.source
        start, end = source.span(statement)
        first = min([statement, *getattr(statement, "decorator_list", ())], key=source.span)
        line_start = source.line_starts[first.lineno - 1]
        line_end = source.line_starts[statement.end_lineno or statement.lineno]
        indent, rest = source.indent(first.lineno), source.text[end:line_end].strip()
        before, after = self.edits.before.get(statement, []), self.edits.after.get(statement, [])
        lines = self.edits.statements.get(statement, [statement])
        if self.edits.is_removed(statement) and self._would_empty_its_block(statement):
            lines = [ast.Pass()]
        if not source.has_own_lines(statement):
            join = partial(self._join, statement, [*before, *lines, *after] or [ast.Pass()], "; ")
            return [_replacing((start, end), join, statement)]
        pieces = []
        if statement in self.edits.statements:
            if not lines:
                start, end = (
                    (start, source.text.index("#", end)) if rest else (line_start, line_end)
                )
                if blocks(statement) and not (before or after):
                    start, end = line_start, self._past_spare_blank_line(statement)
            join = partial(self._join, statement, lines, source.newline + indent)
            pieces.append(_replacing((start, end), join, statement))
        if before:
            pieces.append(
                self._inserted(Position(line_start, Place.BEFORE_STATEMENT), indent, before)
            )
        if after:
            position = Position(line_end, Place.AFTER_STATEMENT, after_rank(indent))
            pieces.append(self._inserted(position, indent, after))
        return pieces

    def _past_spare_blank_line(self, statement: ast.stmt) -> int:
        """The end of a removed statement, with the blank line below it if one is above it too."""
        last, lines = statement.end_lineno or statement.lineno, self.source.lines
        neighbours = [*lines[statement.lineno - 2 : statement.lineno - 1], *lines[last : last + 1]]
        is_spare = len(neighbours) == 2 and not "".join(neighbours).strip()
        return self.source.line_starts[last + is_spare]

    def _join(self, statement: ast.stmt, lines: list[Line], separator: str) -> str:
        text = separator.join(map(self._line, lines))
        if not blocks(statement):
            self._watch_comments(statement, text)
        return text

    def _would_empty_its_block(self, statement: ast.stmt) -> bool:
        parent = self.facts.parents[statement]
        block = next(block for block in blocks(parent) if statement in block)
        is_first = statement is block[0] and not isinstance(parent, ast.Module)
        return is_first and all(map(self.edits.is_removed, block))
