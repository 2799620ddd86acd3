"""Ports a notebook: the passes run on its Python text, and the result goes back into its cells."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.findings import COMMENT_PREFIX, Finding, file_refused, is_silenced
from ms_port.transpiler.pipeline.magic_findings import TORCH_IN_MAGIC, magic_findings
from ms_port.transpiler.pipeline.notebook_preamble import with_preamble_placed
from ms_port.transpiler.rewrite.passes import PortedFile
from ms_port.transpiler.source.lines import split_lines
from ms_port.transpiler.source.notebook import Notebook, Place
from ms_port.transpiler.source.notebook_json import Cell
from ms_port.transpiler.source.python_file import parse


@dataclass
class PortedNotebook(PortedFile):
    # The code cells as one text, with the same findings on the lines of that text
    listing: PortedFile = field(kw_only=True)


def into_cells(notebook: Notebook, data: bytes, facts: Facts, ported: PortedFile) -> PortedFile:
    """`ported` is the port of the notebook's text, and `data` the notebook's file."""
    code = notebook.split(with_preamble_placed(notebook, facts, ported.content.decode()))
    placed = [(notebook.place(f.line, f.column), f) for f in ported.findings]
    texts = {}
    for cell, masked in notebook.cells.items():
        lines, comments = split_lines(cell.text), {}
        if masked.error:
            finding = file_refused(ported.path, masked.error, "cell")
            placed.append((Place(cell, masked.error.line), finding))
        for magic, finding in magic_findings(ported.path, masked, code.get(cell, ""), facts):
            if not is_silenced(finding.code, lines, finding.line):
                placed.append((Place(cell, finding.line, finding.column), finding))
                comment = COMMENT_PREFIX + finding.text
                if finding.code == TORCH_IN_MAGIC and magic.is_in_body and comment not in cell.text:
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
