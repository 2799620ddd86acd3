"""Ports a notebook: the passes run on its Python text, and the result goes back into its cells."""

from __future__ import annotations

import ast
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.findings import COMMENT_PREFIX, Finding, file_refused, is_silenced
from ms_port.transpiler.project.lines import split_lines
from ms_port.transpiler.project.magics import ONE_LINE_IMPORT, PLACEHOLDER, Magic, MaskedCell
from ms_port.transpiler.project.notebook import CELL_MARK, FIRST_LINE, Notebook, Place
from ms_port.transpiler.project.notebook_json import Cell
from ms_port.transpiler.project.requirements import installed_by, requirement_finding
from ms_port.transpiler.project.source import parse
from ms_port.transpiler.project.summarise import imported_name
from ms_port.transpiler.rewrite.imports import bound_name, first_line
from ms_port.transpiler.rewrite.passes import PortedFile
from ms_port.transpiler.syntax import walk

_PROSE = re.compile(r"%%(?:markdown|html|HTML|latex|svg|SVG|javascript|js)\b")
_TAKES_PYTHON = re.compile(r"%%?(?:time|timeit|prun|[lm]prun|memit|debug|pinfo|pdef)\b|.*\?")
_TORCH_CODE = r"\b(?:import|from) +torch(?:vision)?\b|(?<![\w./-])torch(?:vision)?\.\w+[.(]"
_MAGIC = "MP606"


@dataclass
class PortedNotebook(PortedFile):
    # The code cells as one text, with the same findings on the lines of that text
    listing: PortedFile = field(kw_only=True)


def into_cells(notebook: Notebook, data: bytes, facts: Facts, ported: PortedFile) -> PortedFile:
    """`ported` is the port of the notebook's text, and `data` the notebook's file."""
    code = notebook.split(_with_preamble_placed(notebook, facts, ported.content.decode()))
    placed = [(notebook.place(f.line, f.column), f) for f in ported.findings]
    texts = {}
    for cell, masked in notebook.cells.items():
        lines, comments = split_lines(cell.text), {}
        if masked.error:
            finding = file_refused(ported.path, masked.error, "cell")
            placed.append((Place(cell, masked.error.line), finding))
        for magic, finding in _magic_findings(ported.path, masked, code.get(cell, ""), facts):
            if not is_silenced(finding.code, lines, finding.line):
                placed.append((Place(cell, finding.line, finding.column), finding))
                comment = COMMENT_PREFIX + finding.text
                if finding.code == _MAGIC and magic.is_in_body and comment not in cell.text:
                    comments[magic] = comment
        if cell in code and not masked.error and (comments or code[cell] != masked.python):
            parse(code[cell])  # each cell must run alone
            texts[cell] = masked.restored(code[cell], comments)
    content = notebook.file.with_texts(texts) if texts else data
    return _as_notebook(notebook, replace(ported, original=data, content=content), texts, placed)


def copied_notebook(notebook: Notebook, data: bytes, finding: Finding) -> PortedFile:
    """`finding` is on a line of the notebook's text."""
    placed = [(notebook.place(finding.line), finding)] if notebook.cells else []
    return _as_notebook(notebook, PortedFile(finding.path, data, data), {}, placed)


def _as_notebook(
    notebook: Notebook,
    file: PortedFile,
    texts: Mapping[Cell, str],
    placed: list[tuple[Place, Finding]],
) -> PortedNotebook:
    before, headings = notebook.listing({})
    listing = replace(file, original=before, content=notebook.listing(texts)[0], findings=[])
    file = replace(file, findings=[])
    for place, finding in sorted(placed, key=lambda p: (p[0].cell.number, *p[0][1:], p[1])):
        finding = replace(finding, cell=place.cell.number, cell_line=place.line)
        line, column = notebook.position(place)
        file.findings.append(replace(finding, line=line, column=column))
        line = headings[place.cell] + place.line
        listing.findings.append(replace(finding, line=line, column=place.column))
    return PortedNotebook(**vars(file), listing=listing)


# The imports and set-up calls, which the passes put above the first line


def _with_preamble_placed(notebook: Notebook, facts: Facts, port: str) -> str:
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
        while old[at - 1].startswith("#") and not isinstance(
            statement, ast.Import | ast.ImportFrom
        ):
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
        if facts.context.project.import_start(facts.module, name) is not None:
            yield statement.lineno - 1


# Magics


def _magic_findings(
    path: str, masked: MaskedCell, port: str, facts: Facts
) -> Iterator[tuple[Magic, Finding]]:
    """With lines and columns of the cell."""
    aliases = [binding for binding in facts.torch_bindings if isinstance(binding, ast.alias)]
    bound = {*map(bound_name, aliases)} - {"*"}
    names = "|".join(sorted({"torch", *bound}))
    for number, magic in enumerate(masked.magics):
        if _PROSE.match(magic.text):
            continue
        is_python = _TAKES_PYTHON.match(magic.text)
        use = rf"(?<![\w.])(?:{names})(?:\.\w|\(|\?|$)" if is_python else rf"[{{$](?:{names})\."
        has_warned = False
        for offset, text in enumerate(magic.text.split("\n")):
            line, column = magic.line + offset, 1 + (0 if offset else magic.column)
            for package in installed_by(text):
                at = column + package.start("name")
                yield magic, requirement_finding(path, line, at, package["name"])
            if not has_warned and re.search(f"{_TORCH_CODE}|{use}", text):
                has_warned = True
                message = "this magic holds torch code, which is not converted"
                remedy = "move it to plain lines of a cell, or port it by hand"
                yield magic, Finding(path, line, column, _MAGIC, message, remedy)
        if (
            re.match(r"%%?timeit\b", magic.text)
            and not masked.error
            and port != (masked.python or "")
        ):
            before, after = (_run_by(magic, number, code) for code in (masked.python or "", port))
            if _names(after, ast.Store) & _names(before, ast.Load) - _names(before, ast.Store):
                message = "a change in place is now an assignment, which timeit keeps to itself"
                remedy = "time a function that makes the change"
                yield magic, Finding(path, magic.line, magic.column + 1, _MAGIC, message, remedy)


def _run_by(magic: Magic, number: int, code: str) -> str:
    if not magic.is_in_body:
        return code
    found = next(m for m in PLACEHOLDER.finditer(code) if int(m[1]) == number)
    return code[found.end() :].partition("\n")[0]


def _names(code: str, context: type[ast.expr_context]) -> set[str]:
    nodes = walk(parse(code))
    return {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, context)}
