"""Finds the line of a port that stands for a line of the source, even after edits."""

from __future__ import annotations

import re
from pathlib import Path

from ms_port.transpiler.verification import Location
from ms_port.transpiler.verify.locations import lines_of
from ms_port.transpiler.verify.runners.programs.schema import Line

_SPELLINGS = frozenset("torch F nn ms ops mint ms_support data self".split())
_OWN_WEIGHT = 2  # of the line itself, against all the lines around it
_LEAST_LIKENESS = 0.6  # of three
_SLACK = 2  # lines that conversion may have put in between


def counterpart(line: Line, port: Path, otherwise: Location | None) -> Location | None:
    """If the line was deleted, the one beside the gap."""
    site = line["site"]
    texts = lines_of(port / site["path"])
    code = [(n, _words(text)) for n, text in enumerate(texts, 1) if text and text[0] != "#"]
    own, sides = _words(site["text"]), [list(map(_words, line[s])) for s in ("before", "after")]

    def likeness(position: int) -> tuple[float, int]:
        number, words = code[position]
        around = 0.0
        for direction, side in zip((-1, 1), sides):
            for distance, wanted in enumerate(side, 1):
                steps = range(distance - 1, distance + _SLACK + 1)
                near = ((step, position + direction * step) for step in steps)
                around += max(
                    _overlap(wanted, code[at][1]) * (1 if step == distance else 0.8)
                    if 0 <= at < len(code)
                    else 0
                    for step, at in near
                )
        total = _OWN_WEIGHT * _overlap(own, words) + around / (sum(map(len, sides)) or 1)
        return total, -abs(number - site["line"])

    best = max(range(len(code)), key=likeness, default=None)
    if best is None or likeness(best)[0] < _LEAST_LIKENESS:
        return otherwise
    return Location(site["path"], code[best][0], texts[code[best][0] - 1])


def _words(text: str) -> frozenset[str]:
    return frozenset(word.rstrip("_") for word in re.findall(r"\w+", text)) - _SPELLINGS


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    return len(first & second) / (len(first | second) or 1)
