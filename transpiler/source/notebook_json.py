"""A notebook's file. Only the sources of its cells are replaced, so every other byte survives."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ms_port.transpiler.errors import SourceError
from ms_port.transpiler.source.lines import split_lines

_GAP = re.compile(r"[\s,:]*")
_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class Cell:
    number: int  # from 1, counting cells of every type
    text: str
    start: int  # of the JSON value that holds the text
    end: int


class NotebookFile:
    def __init__(self, data: bytes) -> None:
        self._mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        self._text, document = _load(data.removeprefix(self._mark))
        self.cells: list[Cell] = []  # those that hold Python
        if not isinstance(document, dict) or not isinstance(document.get("cells"), list):
            is_old = isinstance(document, dict) and "worksheets" in document
            raise SourceError("it is in notebook format 3" if is_old else "it has no list of cells")
        if _is_python(document):
            start = self._members(0)["cells"][0]
            for number, (cell, at, _) in enumerate(self._values(start), 1):
                self._add(number, cell, at)

    def position(self, cell: Cell, offset: int) -> tuple[int, int]:
        """The line and column in the file of a character of the cell's text."""
        at = cell.start
        for string in _STRING.finditer(self._text, cell.start, cell.end):
            length = len(json.loads(string[0]))
            if offset < length:
                characters = [*_CHARACTER.finditer(self._text, string.start() + 1, string.end())]
                at = characters[offset].start()
                break
            offset -= length
        return self._text.count("\n", 0, at) + 1, at - self._text.rfind("\n", 0, at)

    def with_texts(self, texts: Mapping[Cell, str]) -> bytes:
        parts, cursor = [], 0
        escapes = self._text.isascii() and re.search(r"\\u(?!00[0-7])", self._text) is not None
        for cell in self.cells:
            if texts.get(cell, cell.text) != cell.text:
                old = self._text[cell.start : cell.end]
                parts += [
                    self._text[cursor : cell.start],
                    self._spelled_like(old, texts[cell], escapes),
                ]
                cursor = cell.end
        text = "".join([*parts, self._text[cursor:]])
        return self._mark + text.encode(errors="backslashreplace")

    def _spelled_like(self, old: str, text: str, escapes: bool) -> str:
        if not old.startswith("["):
            return json.dumps(text, ensure_ascii=escapes)
        known = {json.loads(string): string for string in _STRING.findall(old)}
        opening, *between, closing = _STRING.split(old)
        usual = ", " if '": ' in self._text[:200] else ","
        separator = between[0] if between else f",{opening[1:]}" if opening[1:] else usual
        lines = [known.get(s) or json.dumps(s, ensure_ascii=escapes) for s in split_lines(text)]
        return opening + separator.join(lines) + closing if lines else "[]"

    def _add(self, number: int, cell: Any, at: int) -> None:
        if not isinstance(cell, dict):
            raise SourceError(f"cell {number} is not a JSON object", self._line(at))
        language = _lookup(cell, "metadata", "vscode", "languageId") or "python"
        if cell.get("cell_type") != "code" or language != "python" or not cell.get("source"):
            return
        parts = cell["source"] if isinstance(cell["source"], list) else [cell["source"]]
        if not all(isinstance(part, str) for part in parts):
            raise SourceError(f"the source of cell {number} is not text", self._line(at))
        self.cells.append(Cell(number, "".join(parts), *self._members(at)["source"]))

    def _line(self, at: int) -> int:
        return self._text.count("\n", 0, at) + 1

    def _values(self, start: int) -> Iterator[tuple[Any, int, int]]:
        """The items of the array at `start`, or an object's keys and values in turn, with spans."""
        at = self._past_gap(self._past_gap(start) + 1)
        while self._text[at] not in "]}":
            value, end = _DECODER.raw_decode(self._text, at)
            yield value, at, end
            at = self._past_gap(end)

    def _members(self, start: int) -> dict[str, tuple[int, int]]:
        values = self._values(start)
        return {key[0]: value[1:] for key, value in zip(values, values)}

    def _past_gap(self, at: int) -> int:
        gap = _GAP.match(self._text, at)
        return gap.end() if gap else at


def _load(data: bytes) -> tuple[str, Any]:
    try:
        text = data.decode()
        return text, json.loads(text)
    except UnicodeDecodeError as error:
        raise SourceError("the text is not utf-8", data.count(b"\n", 0, error.start) + 1) from None
    except json.JSONDecodeError as error:
        raise SourceError(f"its JSON is broken ({error.msg})", error.lineno) from None
    except (RecursionError, ValueError):
        raise SourceError("its JSON is nested too deeply, or holds too long a number") from None


def _is_python(document: dict[str, Any]) -> bool:
    about = document.get("metadata")
    language = _lookup(about, "kernelspec", "language") or _lookup(about, "language_info", "name")
    return not language or "python" in str(language).lower()


def _lookup(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
