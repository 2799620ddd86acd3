"""Marks out whole lines, to be moved or dropped with the edits in them."""

from __future__ import annotations

from ms_port.transpiler.rewrite.engine.edits import Place, Position, Stretch
from ms_port.transpiler.source.python_file import Source


def after_rank(indent: str) -> int:
    """Orders the lines that follow statements which end together. Odd ranks lie between."""
    return -2 * len(indent)


def movable(source: Source, lines: range, indent: str) -> Stretch:
    """Statements at this indent, with their warnings and the lines that passes put around them."""
    start = Position(source.line_starts[lines.start - 1], Place.MOVED)
    end = source.line_starts[lines.stop - 1]
    return Stretch(start, Position(end, Place.AFTER_STATEMENT, after_rank(indent) + 1), indent)


def droppable(source: Source, lines: range) -> Stretch:
    """A compound statement or some of its branches, without the lines that are put around it."""
    indent = source.indent(lines.start)
    start = Position(source.line_starts[lines.start - 1], Place.DROPPED)
    end = source.line_starts[lines.stop - 1]
    return Stretch(start, Position(end, Place.AFTER_STATEMENT, after_rank(indent) - 1), indent)


def first_with_comments(source: Source, line: int) -> int:
    """The first of the comment lines directly above this one, or else the line itself."""
    mark = f"{source.indent(line)}#"
    while line > 1 and source.lines[line - 2].startswith(mark):
        line -= 1
    return line
