"""A notebook as one Python text, so that names carry across cells and no later stage need know."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from ms_port.transpiler.source import limits
from ms_port.transpiler.source.file_kinds import is_notebook
from ms_port.transpiler.source.lines import split_lines
from ms_port.transpiler.source.magics import MaskedCell
from ms_port.transpiler.source.notebook_json import Cell, NotebookFile

# The passes put what a whole file needs above its first statement, which is this one.
FIRST_LINE = "__ms_port_notebook__\n"
# The blank line keeps it apart from the comments that belong to the cell's first statement.
CELL_MARK = "# __ms_port_cell__\n\n"
_IMPORTS_MINDSPORE = re.compile(r"(?:import|from) (?:mindspore|ms_support)\b")


class Place(NamedTuple):
    cell: Cell
    line: int
    column: int = 1


class Notebook:
    def __init__(self, data: bytes) -> None:
        self.file = NotebookFile(data)
        size = sum(len(cell.text) for cell in self.file.cells)
        if size > limits.MOST_CODE_BYTES:
            raise limits.too_large(size, limits.MOST_CODE_BYTES)
        self.cells = {cell: MaskedCell(cell.text) for cell in self.file.cells}
        is_port = any(_IMPORTS_MINDSPORE.search(cell.text) for cell in self.cells)
        for cell, masked in self.cells.items():
            if masked.error and not is_port:
                masked.keep_imports(cell.text)
        self.code = {cell: m.python for cell, m in self.cells.items() if m.python is not None}
        self.text = FIRST_LINE + "".join(CELL_MARK + python for python in self.code.values())

    def place(self, line: int, column: int = 1) -> Place:
        """Where a position in `text` lies."""
        line -= FIRST_LINE.count("\n")
        found = Place(self.file.cells[0], 1)
        for cell in self.code:
            origins = self.cells[cell].origins
            line -= CELL_MARK.count("\n")
            if 0 < line <= len(origins):
                return Place(cell, origins[line - 1][0], max(column + origins[line - 1][1], 1))
            found = Place(cell, 1) if line > -CELL_MARK.count("\n") else found
            line -= len(origins)
        return found

    def position(self, place: Place) -> tuple[int, int]:
        """The line and column in the notebook's file."""
        lines = split_lines(place.cell.text)
        offset = sum(map(len, lines[: place.line - 1])) + place.column - 1
        return self.file.position(place.cell, min(offset, len(place.cell.text) - 1))

    def split(self, text: str) -> dict[Cell, str]:
        """Each cell's share of a port of `text`."""
        return dict(zip(self.code, text.split(CELL_MARK)[1:], strict=True))

    def listing(self, texts: Mapping[Cell, str]) -> tuple[bytes, dict[Cell, int]]:
        """The code cells for people to read, and the line of each one's heading."""
        lines: list[str] = []
        headings = {}
        for cell in self.file.cells:
            lines += [*[""] * bool(lines), f"# %% cell {cell.number}"]
            headings[cell] = len(lines)
            lines += [re.sub(r"[\r\n]", "", s) for s in split_lines(texts.get(cell, cell.text))]
        return "".join(f"{line}\n" for line in lines).encode(errors="replace"), headings


def python_of(path: str, data: bytes) -> bytes:
    """What the stages take a source file to hold."""
    return Notebook(data).text.encode() if is_notebook(path) else data
