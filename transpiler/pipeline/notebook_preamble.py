"""Moves the imports and set-up calls that the passes put first into the cell that needs them."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Iterator
from itertools import zip_longest

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.index.summarise import imported_name
from ms_port.transpiler.source.lines import split_lines
from ms_port.transpiler.source.magics import ONE_LINE_IMPORT
from ms_port.transpiler.source.notebook import CELL_MARK, FIRST_LINE, Notebook
from ms_port.transpiler.syntax import first_line


def with_preamble_placed(notebook: Notebook, facts: Facts, port: str) -> str:
    preamble, _, rest = port.partition(FIRST_LINE)
    lines = split_lines(FIRST_LINE + rest)
    if preamble:
        imports, gap, set_up = preamble.partition("\n\n")
        at = end = _first_line_in_need(notebook, facts, lines)
        for number in range(at, len(lines)):
            if ONE_LINE_IMPORT.match(lines[number]):
                end = number + 1
            elif lines[number].strip()[:1] not in ("", "#") or lines[number] == CELL_MARK[:-1]:
                break
        lines[end:end] = [f"\n{set_up}"] if gap else []
        lines[at:at] = [imports.strip("\n") + "\n"]
    return "".join(lines)


def _first_line_in_need(notebook: Notebook, facts: Facts, lines: list[str]) -> int:
    """Its index. Not simply the top, since earlier cells may install MindSpore or change folder."""
    old, body = facts.source.lines, facts.source.tree.body
    changed = (n for n, (before, after) in enumerate(zip_longest(old, lines)) if before != after)
    at = min([next(changed, len(old)), *_project_imports(facts)])
    statement = [s for s in body if first_line(s) <= at + 1][-1]
    continues = at < len(lines) and lines[at][0] in " \t"
    if continues or (statement.end_lineno or 0) > at:
        at = first_line(statement) - 1
        is_import = isinstance(statement, ast.Import | ast.ImportFrom)
        while old[at - 1].startswith("#") and not is_import:
            at -= 1
    return _in_a_cell_that_runs(notebook, lines, at)


def _in_a_cell_that_runs(notebook: Notebook, lines: list[str], at: int) -> int:
    """Past a cell that does not parse, or else before one that keeps its names to itself."""
    marks = [number for number, line in enumerate(lines) if line == CELL_MARK[:-1]]
    cells = [notebook.cells[cell] for cell in notebook.code]
    index = max(bisect_left(marks, at) - 1, 0)
    while cells[index].error and index + 1 < len(cells):
        index += 1
        at = marks[index] + CELL_MARK.count("\n")
    if not cells[index].keeps_its_names:
        fit = [n for n in range(index) if cells[n].keeps_its_names and not cells[n].error]
        return marks[fit[-1] + 1] if fit else at
    return at


def _project_imports(facts: Facts) -> Iterator[int]:
    """The project's files may need the search path that the preamble sets."""
    for alias in facts.all(ast.alias):
        statement = facts.parents[alias]
        assert isinstance(statement, ast.stmt)
        name = (
            imported_name(statement, alias.name)
            if isinstance(statement, ast.ImportFrom)
            else alias.name
        )
        if facts.context.project.modules.import_start(facts.module, name) is not None:
            yield statement.lineno - 1
