"""Reads the port on disk, and tells which findings a person has dealt with there.

A finding leaves a mark in the port: a call that raises, or else its warning. It is dealt with once
a mark that ms-port wrote is gone. A mark that was never written, as in a port whose source has
changed since, is no progress.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from ms_port.transpiler.errors import SourceError
from ms_port.transpiler.findings import COMMENT_PREFIX, FILE_FAILURES, Finding
from ms_port.transpiler.output.contents import digest_of
from ms_port.transpiler.output.manifest import Entry, read_manifest
from ms_port.transpiler.output.merging import Bases
from ms_port.transpiler.report.listing import Readable, readable
from ms_port.transpiler.report.subjects import UNCONVERTED, subject_of
from ms_port.transpiler.rewrite.passes import PortedFile
from ms_port.transpiler.source.lines import text_lines
from ms_port.transpiler.source.other_files import imports_torch
from ms_port.transpiler.source.requirements import CODE as REQUIREMENT

_LONGEST_STATEMENT = 40  # lines between a warning and the call that it is about


@dataclass(frozen=True)
class FileOnDisk:
    content: bytes
    is_edited: bool
    done: frozenset[Finding] = frozenset()


class _Mark(NamedTuple):
    row: int  # in a new conversion, from 0
    pattern: str
    is_call: bool = False


def files_on_disk(files: Sequence[PortedFile], port: Path) -> dict[str, FileOnDisk]:
    entries, bases, found = read_manifest(port, even_if_damaged=True), Bases(port), {}
    for file in files:
        try:
            content = (port / file.path).read_bytes()
        except OSError:
            continue
        entry = entries.get(file.path, Entry())
        if digest_of(content) in (entry.digest, digest_of(file.content)):
            found[file.path] = FileOnDisk(content, is_edited=False)
            continue
        is_current = entry.digest == digest_of(file.content)
        base = file.content if is_current else bases.get(entry.digest)
        is_same_source = (entry.source or entry.digest) in ("", digest_of(file.original))
        done = _done(file, base, content) if base is not None or is_same_source else ()
        found[file.path] = FileOnDisk(content, True, frozenset(done))
    return found


def _done(file: PortedFile, base: bytes | None, edited: bytes) -> Iterator[Finding]:
    """Without the `base` that was edited, a missing warning may never have been there."""
    if not file.findings:
        return
    try:
        texts = [readable(file.path, data) for data in (file.content, base or file.content, edited)]
    except SourceError:
        return
    edits = _Edits(*map(_stripped, texts))
    if imports_torch(texts[0].text) and not imports_torch(texts[2].text):
        yield from (finding for finding in file.findings if finding.code in FILE_FAILURES)
    for finding, marks in _marks(file, edits.fresh):
        if any(edits.removed(mark) for mark in marks if base is not None or mark.is_call):
            yield finding


def _stripped(text: Readable) -> list[str]:
    return [line.strip() for line in text_lines(text.text)]


def _marks(file: PortedFile, fresh: Sequence[str]) -> Iterator[tuple[Finding, list[_Mark]]]:
    comments, by_comment = defaultdict(list), defaultdict(list)
    for index, line in enumerate(fresh):
        comments[line].append(index)
    for finding in file.findings:
        text = " ".join(replace(finding, cell=0).text.split())
        by_comment[COMMENT_PREFIX + text].append(finding)
        if finding.code == REQUIREMENT and not finding.cell and finding.line <= len(fresh):
            yield finding, [_whole_line(fresh, finding.line - 1)]
    for comment, findings in by_comment.items():
        # Findings that say the same of one line share a comment.
        lines = sorted({(finding.line, finding.cell_line) for finding in findings})
        if len(lines) == len(comments[comment]):
            indices = dict(zip(lines, comments[comment]))
            for finding in findings:
                yield finding, _marks_at(finding, fresh, indices[finding.line, finding.cell_line])


def _marks_at(finding: Finding, fresh: Sequence[str], comment: int) -> list[_Mark]:
    below = range(comment + 1, min(comment + _LONGEST_STATEMENT, len(fresh)))
    code = [index for index in below if not fresh[index].startswith("#")]
    if finding.code in UNCONVERTED:
        call = rf"""["'](this call of )?{re.escape(subject_of(finding))}["']"""
        for index in code:
            if "unsupported(" in "".join(fresh[index - 1 : index + 1]):
                if re.search(call, fresh[index]):
                    return [_Mark(index, call, is_call=True)]
    # An edit to a line that may differ need not be its fix, so there only the warning counts.
    flagged = code[:1] if finding.explanation.severity == "error" else []
    return [_whole_line(fresh, index) for index in (comment, *flagged)]


def _whole_line(lines: Sequence[str], index: int) -> _Mark:
    return _Mark(index, f"^{re.escape(lines[index])}$")


class _Edits:
    """Follows a line from a new conversion, through what was last written, to the edited file."""

    def __init__(self, fresh: list[str], base: list[str], edited: list[str]) -> None:
        self.fresh, self.base, self.edited = fresh, base, edited
        self._in_base = {
            old + step: new + step
            for old, new, size in SequenceMatcher(None, fresh, base).get_matching_blocks()
            for step in range(size)
        }
        self._changes = [
            change
            for change in SequenceMatcher(None, base, edited).get_opcodes()
            if change[0] in ("replace", "delete")
        ]
        self._taken: defaultdict[str, set[int]] = defaultdict(set)
        self._missing: Counter[str] = Counter()

    def removed(self, mark: _Mark) -> bool:
        index, taken = self._in_base.get(mark.row, -1), self._taken[mark.pattern]
        for _, start, end, new_start, new_end in self._changes:
            if start <= index < end:
                here = _count(mark, self.base[start:end])
                here -= _count(mark, self.edited[new_start:new_end])
                is_gone = sum(start <= other < end for other in taken) < here
                # Code that has only moved is gone from here, but not from the file.
                if is_gone and len(taken) < self._missing_from_file(mark):
                    taken.add(index)
        return index in taken

    def _missing_from_file(self, mark: _Mark) -> int:
        if mark.pattern not in self._missing:
            self._missing[mark.pattern] = _count(mark, self.base) - _count(mark, self.edited)
        return self._missing[mark.pattern]


def _count(mark: _Mark, lines: Sequence[str]) -> int:
    pattern = re.compile(mark.pattern)
    code = (line for line in lines if not (mark.is_call and line.startswith("#")))
    return sum(pattern.search(line) is not None for line in code)
