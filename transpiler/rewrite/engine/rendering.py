"""Renders a file's edits into its text.

Only the spans that change are regenerated, so every other byte survives.
"""

from __future__ import annotations

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, partial

import libcst as cst

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.rewrite.engine import precedence
from ms_port.transpiler.rewrite.engine.call_layout import borrow_layout, realign
from ms_port.transpiler.rewrite.engine.edits import Edits, Indented, Line, Piece, piece_of
from ms_port.transpiler.rewrite.engine.printer import AsWritten, Printer, stands_alone
from ms_port.transpiler.syntax import blocks, is_original

_STRING_OR_COMMENT = re.compile(
    r"""('''|\"\"\"|'|")(?:\\.|(?!\1).)*\1|(?P<comment>#[^\r\n]*)""", re.DOTALL
)


class Renderer:
    def __init__(self, facts: Facts, edits: Edits, spell: Callable[[str], str]) -> None:
        self.facts, self.source, self.edits = facts, facts.source, edits
        self.support_used: set[str] = set()
        self._lost_comments: defaultdict[ast.stmt, list[str]] = defaultdict(list)
        self._pieces: list[Piece] = []
        self._starts: list[int] = []
        self._printer = Printer(self._original, spell, self.support_used.add, self._lay_out)

    def render(self) -> str:
        self._collect()
        text = self.text_between(0, len(self.source.text), whole_file=True)
        if self._lost_comments:
            for statement, comments in self._lost_comments.items():
                self._hoist(statement, comments)
            self._collect()
            text = self.text_between(0, len(self.source.text), whole_file=True)
        return text

    def text_between(
        self, start: int, end: int, inside: ast.AST | None = None, whole_file: bool = False
    ) -> str:
        """The source from `start` to `end` with its edits, but for that of `inside` itself."""
        text, parts, cursor = self.source.text, [], start
        for position in range(bisect_left(self._starts, start), len(self._pieces)):
            piece = self._pieces[position]
            if piece.start > end or (piece.start == end and not whole_file):
                break
            is_outer = inside is not None and self._encloses(piece, inside, start, end)
            if piece.start >= cursor and piece.end <= end and not is_outer:
                parts += [text[cursor : piece.start], piece.render()]
                cursor = piece.end
        return "".join([*parts, text[cursor:end]])

    @staticmethod
    def _encloses(piece: Piece, inside: ast.AST, start: int, end: int) -> bool:
        if piece.start == piece.end:
            return piece.start == start
        is_same_span = (piece.start, piece.end) == (start, end)
        return is_same_span and (piece.node is inside or isinstance(piece.node, ast.stmt))

    def line(self, line: Line) -> str:
        if isinstance(line, str):
            return line
        if isinstance(line, Indented):
            return self._indent_unit + self.line(line.line)
        if isinstance(line, ast.If):
            return f"if {self._bare(line.test)}:"
        if is_original(line):
            return self.text_between(*self.source.span(line), inside=line)
        if isinstance(line, ast.Assign):
            return " = ".join(map(self._bare, [*line.targets, line.value]))
        assert isinstance(line, ast.Expr | ast.Return) and line.value
        return ("return " if isinstance(line, ast.Return) else "") + self._bare(line.value)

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
    def _indent_unit(self) -> str:
        return "\t" if "\n\t" in self.source.text else "    "

    @cached_property
    def _usual_quote(self) -> str:
        text = self.source.text
        return "'" if text.count("'") > text.count('"') - 3 * text.count('"""') + 2 else '"'

    def _lay_out(self, new: ast.Call, built: cst.Call) -> cst.Call:
        old = self.edits.layouts.get(new)
        return borrow_layout(self.source, old, new, built, self.text_between) if old else built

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
        inserted = [p.render() for p in self.edits.texts if start < p.start == p.end < end]
        for match in _STRING_OR_COMMENT.finditer(
            "\n".join([self.source.text[start:end], *inserted])
        ):
            lost = match["comment"]
            if lost and lost not in new_text:
                known = self._lost_comments[self.facts.statement_of(node)]
                known += [lost] if lost not in known else []

    def _hoist(self, statement: ast.stmt, comments: list[str]) -> None:
        start, indent = (
            self.source.line_starts[statement.lineno - 1],
            self.source.indent(statement.lineno),
        )
        lines = "".join(indent + comment + self.source.newline for comment in comments)
        self.edits.replace_text(start, start, lines, order=1)

    def _collect(self) -> None:
        pieces = list(self.edits.texts)
        for node in self.edits.replaced:
            render = partial(self._in_place, node)
            pieces.append(piece_of(*self.source.span(node), render, node))
        for statement in {*self.edits.statements, *self.edits.before, *self.edits.after}:
            pieces += self._statement_pieces(statement)
        self._pieces = sorted(pieces)
        self._starts = [piece.start for piece in self._pieces]

    def _statement_pieces(self, statement: ast.stmt) -> list[Piece]:
        source = self.source
        start, end = source.span(statement)
        first = min([statement, *getattr(statement, "decorator_list", ())], key=source.span)
        line_start = source.line_starts[first.lineno - 1]
        line_end = source.line_starts[statement.end_lineno or statement.lineno]
        indent, rest = source.indent(first.lineno), source.text[end:line_end].strip()
        before, after = self.edits.before.get(statement, []), self.edits.after.get(statement, [])
        lines = self.edits.statements.get(statement, [statement])
        if not (lines or before or after) and self._would_empty_its_block(statement):
            lines = ["pass"]
        if not source.has_own_lines(statement):
            everything = [*before, *lines, *after] or ["pass"]
            return [
                piece_of(start, end, partial(self._join, statement, everything, "; "), statement)
            ]
        separator = source.newline + indent
        pieces = []
        if not lines:
            stop = line_end if not rest else source.text.index("#", end)
            pieces.append(
                piece_of(
                    start if rest else line_start,
                    stop,
                    partial(self._join, statement, [], ""),
                    statement,
                )
            )
        elif statement in self.edits.statements:
            pieces.append(
                piece_of(start, end, partial(self._join, statement, lines, separator), statement)
            )
        if before:
            pieces.append(
                piece_of(line_start, line_start, partial(self._own_lines, before, indent), order=2)
            )
        if after:
            gap = "" if source.text[line_end - 1] in "\r\n" else source.newline
            text = partial(self._own_lines, after, indent, gap)
            pieces.append(piece_of(line_end, line_end, text, order=-2 - len(indent)))
        return pieces

    def _join(self, statement: ast.stmt, lines: list[Line], separator: str) -> str:
        text = separator.join(map(self.line, lines))
        self._watch_comments(statement, text)
        return text

    def _own_lines(self, lines: list[Line], indent: str, gap: str = "") -> str:
        texts = map(self.line, lines)
        return gap + "".join(
            (indent + text if text else "") + self.source.newline for text in texts
        )

    def _would_empty_its_block(self, statement: ast.stmt) -> bool:
        parent = self.facts.parents[statement]
        block = next(block for block in blocks(parent) if statement in block)
        is_removed = [
            self.edits.statements.get(s) == []
            and not (self.edits.before.get(s) or self.edits.after.get(s))
            for s in block
        ]
        return all(is_removed) and statement is block[0] and not isinstance(parent, ast.Module)
