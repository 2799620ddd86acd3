"""A file's source and port, highlighted and lined up row by row."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import zip_longest
from typing import Any, NamedTuple

from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from ms_port.transpiler.rewrite.engine.comments import PREFIX
from ms_port.transpiler.source.file_kinds import is_notebook
from ms_port.transpiler.source.lines import text_lines
from ms_port.transpiler.source.notebook import Notebook

Pieces = list[str]  # of one line: each is a letter for its colour, then its text
Pair = tuple[int | None, int | None]

_COLOURS = {
    Comment: "c",
    String.Doc: "c",
    String: "s",
    Number: "n",
    Keyword: "k",
    Operator.Word: "k",
    Name.Function: "d",
    Name.Class: "d",
    Name.Decorator: "d",
    Name.Builtin: "b",
}
_MOST_PAIRS = 2500  # in a changed block; larger ones are lined up in order


class Readable(NamedTuple):
    text: bytes
    cells: list[int]  # the lines of their headings, in a notebook


def readable(path: str, data: bytes) -> Readable:
    """A notebook is shown as its code cells. Raises `SourceError` if it has none to show."""
    if not is_notebook(path):
        return Readable(data, [])
    text, headings = Notebook(data).listing({})
    return Readable(text, list(headings.values()))


def rows(original: bytes, port: bytes) -> list[list[Any]]:
    """Each is `[line, port's line, pieces, port's pieces]`, without the last if they are equal.

    A side with no line has the number 0. The port's warning comments are left out, since the
    report shows the findings in their place.
    """
    old, whole = text_lines(original), text_lines(port)
    numbers = [n for n, line in enumerate(whole, 1) if not line.lstrip().startswith(f"{PREFIX}MP")]
    new, old_pieces = [whole[number - 1] for number in numbers], _highlighted(old)
    found: list[list[Any]] = []
    for tag, i1, i2, j1, j2 in SequenceMatcher(None, old, new).get_opcodes():
        # Highlighting is the slow part, so of the port only what changed is highlighted.
        new_pieces = [] if tag == "equal" else _highlighted(new[j1:j2])
        for i, j in _pairs(old[i1:i2], new[j1:j2]):
            row = [0, 0, [], []] if i is None else [i1 + i + 1, 0, old_pieces[i1 + i], []]
            if j is not None:
                row[1] = numbers[j1 + j]
                is_same = i is not None and old[i1 + i] == new[j1 + j]
                row[3:] = [] if is_same else [new_pieces[j]]
            found.append(row)
    return found


def _pairs(old: Sequence[str], new: Sequence[str]) -> Iterator[Pair]:
    """Pairs the two most alike lines, then does the same above and below them."""
    if len(old) == len(new) or not 0 < len(old) * len(new) <= _MOST_PAIRS:
        yield from zip_longest(range(len(old)), range(len(new)))
        return
    old_words, new_words = ([set(re.findall(r"\w+", line)) for line in side] for side in (old, new))
    _, top, left = max(
        (len(a & b) / (len(a | b) or 1), -i, -j)
        for i, a in enumerate(old_words)
        for j, b in enumerate(new_words)
    )
    yield from _pairs(old[:-top], new[:-left])
    yield -top, -left
    for i, j in _pairs(old[1 - top :], new[1 - left :]):
        yield (None if i is None else i + 1 - top), (None if j is None else j + 1 - left)


def _highlighted(lines: Sequence[str]) -> list[Pieces]:
    found: list[Pieces] = [[]]
    for _, token, text in PythonLexer().get_tokens_unprocessed("\n".join(lines) + "\n"):
        colour = _colour(token)
        for number, part in enumerate(text.split("\n")):
            if number:
                found.append([])
            line = found[-1]
            if line and line[-1][0] == colour:
                line[-1] += part
            elif part:
                line.append(colour + part)
    return found


@cache
def _colour(token: Any) -> str:
    return next((colour for kind, colour in _COLOURS.items() if token in kind), " ")
