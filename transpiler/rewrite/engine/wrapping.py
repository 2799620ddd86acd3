"""Breaks the lines that a port made longer than its source keeps them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from ms_port.transpiler.source.lines import split_lines

STRING_OR_COMMENT = re.compile(
    r"""("{3}|'{3}|'|")[^"'\\]*(?:(?:\\.|(?!\1)["'])[^"'\\]*)*\1|(?P<comment>#[^\r\n]*)""",
    re.DOTALL,
)
_USUAL_WIDTHS = (79, 88, 100, 120)
_ANY_WIDTH = 88  # for a file whose lines are too short to show one
_OUTLIERS = 0.02
_WITHIN_A_LINE = re.compile(r"[^\r\n]+")
_BRACKET = re.compile(r"[()\[\]{}]")
_COMPREHENSION = re.compile(r" (?=for |async for |if )")
# From the loosest to the tightest. A line breaks in front of an operator.
_OPERATORS = [
    re.compile(rf"(?<=\S) (?=(?:{names}) )")
    for names in ("if|else", "or", "and", r"[<>=!]=|[<>]", r"[|^&]", "[-+]", r"[*/%@]|//")
]
_STATEMENT = re.compile(r"(?:return|assert|if|elif|while) |(?:[^=]*?[^=<>!] [-+*/|&]?= )+")
_NOT_A_VALUE = re.compile(r"(?:def|class|async|for|with|import|from|raise|del|except)\b|@")


class _Code(NamedTuple):
    """A piece of a line, and the same with its strings blanked out."""

    text: str
    mask: str

    def part(self, start: int, end: int | None = None) -> _Code:
        text, mask = self.text[start:end], self.mask[start:end]
        return _Code(text.strip(), mask.strip())

    def around(self, before: str, after: str = "") -> _Code:
        return _Code(before + self.text + after, before + self.mask + after)


def width_of(lines: Sequence[str]) -> int:
    lengths = sorted(len(line.rstrip()) for line in lines)
    usual = lengths[int(len(lengths) * (1 - _OUTLIERS))] if lengths else 0
    if usual <= _USUAL_WIDTHS[0] and not (72 <= lengths[-1] <= _USUAL_WIDTHS[0] and usual > 70):
        return _ANY_WIDTH
    return next((width for width in _USUAL_WIDTHS if usual <= width), _USUAL_WIDTHS[-1])


def wrap_new_lines(text: str, source_lines: Sequence[str], step: str) -> str:
    width, lines = width_of(source_lines), split_lines(text)
    long = [number for number, line in enumerate(lines) if len(line.rstrip()) > width]
    own = {line.strip() for line in source_lines} if long else set()
    long = [n for n in long if lines[n].strip() not in own and lines[n].lstrip()[0] != "#"]
    if not long:
        return text
    masks = _masks_up_to(text, sum(map(len, lines[: long[-1] + 1])))
    depth = 0
    for start, number in zip([0, *long], long):
        passed = "".join(masks[start:number])
        depth += sum(map(passed.count, "([{")) - sum(map(passed.count, ")]}"))
        is_continued = number > 0 and masks[number - 1].rstrip().endswith("\\")
        wrapper = _Wrapper(width, step)
        lines[number] = wrapper.line(lines[number], masks[number], depth, is_continued)
    return "".join(lines)


def _masks_up_to(text: str, end: int) -> list[str]:
    pieces, done = [], 0
    for found in takewhile(lambda found: found.start() < end, STRING_OR_COMMENT.finditer(text)):
        pieces += [text[done : found.start()], _blank(found)]
        done = found.end()
    return split_lines("".join(pieces) + text[done:end])


def _blank(found: re.Match[str]) -> str:
    """`#` for a comment, `_` for a string, and `?` where a break could do harm."""
    if found["comment"]:
        return "#" * len(found[0])
    is_safe = "\n" not in found[0] and found[0].count("{") == found[0].count("}")
    mark = "_" if is_safe else "?"
    if is_safe and "\r" not in found[0]:
        return mark * len(found[0])
    return _WITHIN_A_LINE.sub(lambda part: mark * len(part[0]), found[0])


class _Wrapper:
    def __init__(self, width: int, step: str) -> None:
        self.width, self.step = width, step

    def line(self, line: str, mask: str, depth: int, is_continued: bool) -> str:
        end = len(mask.partition("#")[0].rstrip())
        # A graph reads a lambda again from its one line.
        if re.search(r"[?;\\]|\blambda\b", mask):
            return line
        indent, newline = line[: len(line) - len(line.lstrip())], line[len(line.rstrip("\r\n")) :]
        code = _Code(line, mask).part(0, end)
        pieces = self._fit(
            code, indent, in_brackets=depth > 0, is_whole=not (depth or is_continued)
        )
        return (newline or "\n").join(pieces) + line[end:]

    def _fit(
        self, code: _Code, indent: str, in_brackets: bool, is_whole: bool = False
    ) -> list[str]:
        if len(indent + code.text) <= self.width:
            return [indent + code.text]
        groups = list(_groups(code.mask))
        outer = _outer(code.mask, groups)
        if in_brackets and len(parts := _split(code, outer)) > 1:
            return [line for part in parts for line in self._fit(part, indent, in_brackets)]
        if hanging := self._under_first_argument(code, indent, outer):
            return hanging
        group = self._best_group(indent, groups)
        if is_whole and not _BRACKET.search(outer) and not _is_tidy(outer, group):
            bracketed = _bracketed_value(code, outer)
            if bracketed and (group or " " in code.mask[bracketed[1][0] :].strip()):
                code, group = bracketed
        if group is None:
            return [indent + code.text]
        start, end = group
        body = code.part(start + 1, end)
        is_listing = _takes_trailing_comma(code.mask, group)
        if is_listing and len(indent + self.step + body.text) > self.width:
            body = body.around("", "" if body.mask.endswith(",") else ",")
        return [
            *self._fit(code.part(0, start + 1), indent, in_brackets),
            *self._fit(body, indent + self.step, in_brackets=True),
            *self._fit(code.part(end), indent, in_brackets=False),
        ]

    def _under_first_argument(self, code: _Code, indent: str, outer: str) -> list[str]:
        """For a line that leaves a bracket open, and whose next line is aligned with it."""
        opening = max(map(outer.rfind, "([{")) + 1
        comma = outer.rfind(", ", opening, self.width - len(indent) + 1) + 1
        if not (opening and comma) or _BRACKET.search(outer, opening):
            return []
        rest = self._fit(code.part(comma), indent + " " * opening, in_brackets=True)
        return [indent + code.text[:comma], *rest]

    def _best_group(self, indent: str, groups: list[tuple[int, int]]) -> tuple[int, int] | None:
        """The longest pair of brackets that opens within the width."""
        filled = [(start, end) for start, end in groups if end - start > 8]
        near = [group for group in filled if len(indent) + group[0] < self.width]
        return max(near, key=lambda group: group[1] - group[0], default=None)


def _is_tidy(outer: str, group: tuple[int, int] | None) -> bool:
    """Whether breaking at the group leaves no operator or comma stranded outside it."""
    found = _STATEMENT.match(outer)
    value = outer[found.end() if found else 0 :]
    is_tuple = bool(found) and "," in value and not outer.startswith("assert ")
    return group is not None and not (is_tuple or any(o.search(value) for o in _OPERATORS))


def _groups(mask: str) -> Iterator[tuple[int, int]]:
    """The outermost pairs of brackets that open and close on this line."""
    opened: list[int] = []
    closed: list[tuple[int, int]] = []
    for bracket in _BRACKET.finditer(mask):
        if bracket[0] in "([{":
            opened.append(bracket.start())
        elif opened:
            start = opened.pop()
            closed = [group for group in closed if group[0] < start] + [(start, bracket.start())]
    yield from closed


def _outer(mask: str, groups: list[tuple[int, int]]) -> str:
    for start, end in groups:
        mask = mask[:start] + "_" * (end + 1 - start) + mask[end + 1 :]
    return mask


def _split(code: _Code, outer: str) -> list[_Code]:
    """At the loosest separator that stands outside all brackets."""
    if _BRACKET.search(outer.rstrip(")]}:,")):
        return [code]
    is_comprehension = " for " in outer
    for separator in (
        [_COMPREHENSION] if is_comprehension else [re.compile(r"(?<=,) "), *_OPERATORS]
    ):
        first = outer.index(" for ") if is_comprehension else 0
        if edges := [found.start() for found in separator.finditer(outer, first)]:
            return [code.part(start, end) for start, end in zip([0, *edges], [*edges, None])]
    return [code]


def _bracketed_value(code: _Code, outer: str) -> tuple[_Code, tuple[int, int]] | None:
    """The statement with its value or test in new brackets, and where those are."""
    found = None if _NOT_A_VALUE.match(outer) else _STATEMENT.match(outer)
    is_header = outer.startswith(("if ", "elif ", "while "))
    if found is None or (is_header and outer.find(":") != len(outer) - 1):
        return None
    message = outer.find(",") if outer.startswith("assert ") else -1
    end = message if message > 0 else len(outer) - is_header
    text, mask = (f"{s[: found.end()]}({s[found.end() : end]}){s[end:]}" for s in code)
    return _Code(text, mask), (found.end(), end + 1)


def _takes_trailing_comma(mask: str, group: tuple[int, int]) -> bool:
    inner = mask[group[0] + 1 : group[1]]
    outer = _outer(inner, list(_groups(inner)))
    return "," in outer and " for " not in outer
