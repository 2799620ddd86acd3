"""The two visits to one file. Whatever goes wrong with it becomes a finding on it."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace
from pathlib import PurePosixPath

from ms_port.transpiler.analysis.context import Context
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.analysis.types.inference import analyse
from ms_port.transpiler.bundle.uses import with_members
from ms_port.transpiler.errors import PortError, SourceError
from ms_port.transpiler.findings import Finding, file_refused
from ms_port.transpiler.index.summarise import summarise
from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.pipeline.failures import (
    BrokenPort,
    LeavingOut,
    Position,
    bug_finding,
    statement_to_leave,
)
from ms_port.transpiler.pipeline.one_notebook import copied_notebook, into_cells
from ms_port.transpiler.rewrite.passes import PortedFile, rewrite
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.source.file_kinds import is_notebook, lists_requirements
from ms_port.transpiler.source.files import Tree, module_key
from ms_port.transpiler.source.limits import allow_deep_recursion
from ms_port.transpiler.source.lines import text_lines
from ms_port.transpiler.source.notebook import Notebook, python_of
from ms_port.transpiler.source.python_file import Source, check_syntax
from ms_port.transpiler.source.requirements import requirement_findings
from ms_port.transpiler.syntax import first_line

_MOST_STATEMENTS_LEFT = 8


def read_file(tree: Tree, path: str) -> bytes:
    if path in tree.patched:
        return tree.patched[path]
    try:
        return tree.locate(path).read_bytes()
    except OSError as error:
        raise PortError(f"{tree.locate(path)}: {error.strerror}") from None


def summarise_file(shared: tuple[Tree, Rulebook], path: str) -> Summary:
    tree, book = shared
    allow_deep_recursion()
    data = read_file(tree, path)
    try:
        return summarise(Source(python_of(path, data)).tree, book)
    except Exception:
        return Summary()  # reported when the file's turn comes


def port_file(shared: tuple[Tree, Context, bool], path: str) -> PortedFile:
    tree, context, debug = shared
    allow_deep_recursion()
    data, notebook, source = read_file(tree, path), None, None
    try:
        notebook = Notebook(data) if is_notebook(path) else None
        python = notebook.text.encode() if notebook else data
        source = Source(python)
        facts, ported = _ported(context, source, python, path, debug)
        if notebook:
            return into_cells(notebook, data, facts, ported)
        if lists_requirements(PurePosixPath(path)):
            return replace(ported, findings=ported.findings + requirement_findings(path, data))
        return ported
    except Exception as error:
        if source is None and isinstance(error, SourceError):
            finding = file_refused(path, error, "notebook" if is_notebook(path) else "file")
        elif debug:
            raise
        else:
            finding = bug_finding(path, error)
        return copied_notebook(notebook, data, finding) if notebook else copied(data, finding)


def copied(data: bytes, finding: Finding) -> PortedFile:
    return PortedFile(finding.path, data, data, [finding])


def _ported(
    context: Context, source: Source, python: bytes, path: str, debug: bool
) -> tuple[Facts, PortedFile]:
    """A bug costs the statement that trips it, and the file only if that does not help."""
    left: dict[Position, Finding] = {}
    first = None
    while True:
        try:
            facts = _analysed(context, source, path)
            return facts, _checked(rewrite(facts, python, left.values()), source)
        except Exception as error:
            first, source = first or error, Source(python)
            finding = bug_finding(path, error, "statement")
            place = statement_to_leave(source.tree, finding.line, left)
            is_indexed = context.project.summaries[module_key(path)].functions
            if debug or place is None or len(left) == _MOST_STATEMENTS_LEFT or not is_indexed:
                raise first from None
            left[place] = replace(finding, line=place[0])
            LeavingOut(left).visit(source.tree)


def _analysed(context: Context, source: Source, path: str) -> Facts:
    module = module_key(path)
    if not context.project.summaries[module].functions:
        # It failed on the first visit, and now the reason is wanted.
        summarise(source.tree, context.book)
    return analyse(context, source, module)


def _checked(ported: PortedFile, source: Source) -> PortedFile:
    """A port always parses, and its text tells which members of a namespace it needs."""
    if ported.changed:
        try:
            text = ported.content.decode(source.encoding)
            check_syntax(text, _unchanged_end(text, source))
        except SourceError as error:
            before, after = text_lines(ported.original), text_lines(ported.content)
            raise BrokenPort(str(error), error.line, before, after) from None
        return replace(ported, support_names=with_members(ported.support_names, text))
    return ported


def _unchanged_end(port: str, source: Source) -> int:
    """The length of the whole statements with which both end. Often that is half of a file."""
    starts = [source.line_starts[first_line(statement) - 1] for statement in source.tree.body]
    # The first of them whose text, from the line end before it, ends the port too
    place = bisect_left(starts, True, key=lambda start: port.endswith(source.text[start - 1 :]))
    return len(source.text) - starts[place] if 0 < place < len(starts) else 0
