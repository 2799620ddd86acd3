"""Findings as `check` reports them: chosen by code, and known by their line's text."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ms_port.transpiler.findings import Finding
from ms_port.transpiler.pipeline.conversion import Conversion
from ms_port.transpiler.source.files import shown
from ms_port.transpiler.source.git import repository_of
from ms_port.transpiler.source.lines import text_lines


@dataclass(frozen=True)
class Selection:
    """Codes or their beginnings. The longest that matches decides, and `ignore` wins a tie."""

    select: Sequence[str] = ()
    ignore: Sequence[str] = ()

    def __contains__(self, code: str) -> bool:
        def longest(starts: Sequence[str]) -> int:
            return max((len(start) for start in starts if code.startswith(start)), default=-1)

        return longest(self.select or [""]) > longest(self.ignore)


@dataclass(frozen=True)
class Problem:
    finding: Finding
    file: Path
    source: str  # the text of its line, with white space evened out

    def path_from(self, folder: Path) -> str:
        return Path(os.path.relpath(self.file, folder)).as_posix()

    @property
    def shown_path(self) -> str:
        return shown(self.file).as_posix()

    @property
    def path_in_repository(self) -> str:
        """What a code host calls the file, whichever folder the command was run in."""
        for top in filter(None, map(repository_of, (Path.cwd(), self.file.parent))):
            if self.file.is_relative_to(top):
                return self.path_from(top)
        return self.shown_path


def problems_of(conversion: Conversion, selection: Selection) -> list[Problem]:
    problems = []
    files = conversion.files + conversion.other_files
    for file, readable in zip(files, conversion.as_shown().files):
        lines = text_lines(readable.original) if file.findings else []
        for finding, line in zip(file.findings, (each.line for each in readable.findings)):
            if finding.code in selection:
                source = " ".join("".join(lines[line - 1 : line]).split())
                problems.append(Problem(finding, conversion.tree.root / file.path, source))
    return problems
