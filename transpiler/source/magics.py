"""Turns one notebook cell into plain Python, and the port of that back into a cell.

Each magic gives way to a name. Where it runs a line of Python, as `%time` does, that line follows
the name after a semicolon, which makes the passes keep their edits on the one line.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from ms_port.transpiler.errors import SourceError
from ms_port.transpiler.source.limits import STRING_OR_COMMENT
from ms_port.transpiler.source.lines import split_lines
from ms_port.transpiler.source.python_file import parse

PLACEHOLDER = re.compile(r"__ms_port_magic_(\d+)__(?:; )?")
ONE_LINE_IMPORT = re.compile(r"(?:import|from) [^(\\;]*$")

_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*(%%(\w*).*)\n")
_RUNS_ITS_BODY = frozenset({"time", "timeit", "capture", "prun", "memit", "debug"})
_CONTINUED = r"(?:.*\\\n)*.*"
_LINE_MAGIC = re.compile(
    rf"(?P<kept>[ \t]*(?:[\w.,()* \t]+=[ \t]*(?=[%!]))?)"
    rf"(?P<magic>(?:[%!?]|[\w.]+\[.*\][ \t]*=[ \t]*[%!]){_CONTINUED}|[\w.*\[\]]+\?\??[ \t]*$)",
    re.MULTILINE,
)
_TIMER = re.compile(r"%(?:time|timeit|prun|memit)(?: +-(?:[nrpslTD] *\S+|[tcqo]+))* +")
# On a cell's only line, these need no percent sign.
_AUTOMAGIC = re.compile(
    r"\s*((?:pip|conda|cd|ls|cat|cp|mv|rm|mkdir|run|env|load_ext|matplotlib|time|timeit) .*)\s*"
)
_LEXEME = re.compile(rf"{STRING_OR_COMMENT}|\\\n|[][(){{}}\n]", re.DOTALL)


class Magic(NamedTuple):
    line: int  # in the cell
    column: int  # from 0
    text: str  # without the Python that is converted
    is_in_body: bool = True  # False if no comment may stand above it


class MaskedCell:
    def __init__(self, text: str) -> None:
        line_end = re.search(r"\r\n?", text)
        self._newline = line_end[0] if line_end else "\n"
        self._has_final_newline = text.endswith(("\r", "\n"))
        text = re.sub(r"\r\n?", "\n", text).removesuffix("\n") + "\n"
        self.magics: list[Magic] = []
        self.error: SourceError | None = None  # with its line in the cell
        self.python: str | None = None  # None if there is none to convert
        # For each line of `python`: its line in the cell, and how far its text has moved left
        self.origins: list[tuple[int, int]] = []
        self._header = self._indent = ""
        self._mask(text)

    @property
    def keeps_its_names(self) -> bool:
        """`%%timeit` runs the cell inside a function."""
        return "%%timeit" not in self._header

    def keep_imports(self, text: str) -> None:
        """Of a cell that does not parse, so that the other cells still know what they use."""
        self.origins, kept = [], []
        for number, line in enumerate(split_lines(text), 1):
            with suppress(SourceError):
                if ONE_LINE_IMPORT.match(line) and parse(line):
                    self.origins.append((number, 0))
                    kept.append(f"{line.rstrip()}\n")
        self.python = "".join(kept) or None

    def restored(self, python: str, comments: Mapping[Magic, str]) -> str:
        """The cell with `python` for its code. Each comment goes above its magic."""
        lines: list[str] = []
        for line in split_lines(python):
            if found := PLACEHOLDER.search(line):
                magic = self.magics[int(found[1])]
                if magic in comments:
                    indent = line[: len(line) - len(line.lstrip())]
                    lines.append(f"{indent}{comments[magic]}\n")
                line = line[: found.start()] + magic.text + line[found.end() :]
            lines.append(line)
        text = self._header + "".join(self._indent * (line != "\n") + line for line in lines)
        text = text if self._has_final_newline else text.removesuffix("\n")
        return text.replace("\n", self._newline)

    def _mask(self, text: str) -> None:
        while header := _CELL_MAGIC.match(text, len(self._header)):
            line = text.count("\n", 0, header.start(1)) + 1
            if header[2] not in _RUNS_ITS_BODY:
                self.magics.append(Magic(line, 0, text[header.start(1) :], is_in_body=False))
                return
            self.magics.append(Magic(line, 0, header[1], is_in_body=False))
            self._header += header[0]
        body = text[len(self._header) :]
        # IPython takes the first line's indentation off all lines.
        first = re.match(r"(?:[ \t]*\n)*([ \t]*)[^#\s]", body)
        self._indent = first[1] if first else ""
        python = "".join(self._masked_lines(re.sub(f"(?m)^{self._indent}", "", body)))
        try:
            parse(python)
            self.python = python
        except SourceError as error:
            if automagic := _AUTOMAGIC.fullmatch(text):
                line = text.count("\n", 0, automagic.start(1)) + 1
                self.magics.append(Magic(line, 0, f"%{automagic[1]}", is_in_body=False))
            else:
                error.line = self.origins[min(error.line, len(self.origins)) - 1][0]
                self.error = error

    def _masked_lines(self, body: str) -> Iterator[str]:
        at, line, margin = 0, self._header.count("\n") + 1, len(self._indent)
        while at < len(body):
            if found := _LINE_MAGIC.match(body, at):
                end = found.end() + 1
                code = _timed_code(found["magic"])
                magic = found["magic"].removesuffix(code)
                name = f"__ms_port_magic_{len(self.magics)}__{'; ' if code else ''}"
                self.magics.append(Magic(line, margin + len(found["kept"]), magic))
                self.origins.append((line, margin + len(magic) - len(name) if code else margin))
                yield f"{found['kept']}{name}{code}\n"
            else:
                end = _end_of_statement(body, at)
                self.origins += [(line + n, margin) for n in range(body.count("\n", at, end))]
                yield body[at:end]
            at, line = end, line + body.count("\n", at, end)


def _timed_code(magic: str) -> str:
    """The statement that a magic runs, if it may stand after a semicolon."""
    timer = _TIMER.match(magic)
    code = magic[timer.end() :] if timer and "\n" not in magic else ""
    try:
        return code if code and parse(f"_; {code}").body[1:] else ""
    except SourceError:
        return ""


def _end_of_statement(text: str, start: int) -> int:
    """In a string or in brackets, a line that starts with `%` or `!=` is no magic."""
    depth = 0
    for lexeme in _LEXEME.finditer(text, start):
        depth += (lexeme[0] in "([{") - (lexeme[0] in ")]}")
        if lexeme[0] == "\n" and depth <= 0:
            return lexeme.end()
    return len(text)
