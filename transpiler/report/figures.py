"""Counts and groups a conversion's findings, for the report's templates."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ms_port.transpiler.checking.problems import Problem, Selection, problems_of
from ms_port.transpiler.findings import EXPLANATIONS, SEVERITIES, Finding
from ms_port.transpiler.options import DEVICES, MODES
from ms_port.transpiler.pipeline.conversion import Conversion
from ms_port.transpiler.rulebook.describing import targets

_NO_RULE, _UNFIT_CALL = "MP101", "MP102"
_OWN_NAME = re.compile(r"`[^`]*`")


@dataclass(eq=False)
class Cause:
    code: str
    title: str
    remedy: str
    modes: Sequence[str]
    devices: Sequence[str]
    places: list[Problem]

    @property
    def severity(self) -> str:
        return EXPLANATIONS[self.code].severity

    @property
    def paths(self) -> set[str]:
        return {place.finding.path for place in self.places}


class Reach(NamedTuple):
    """What stands in the way of one mode on one device."""

    places: int
    clear_files: int


class Api(NamedTuple):
    name: str
    uses: int
    files: int
    targets: list[str]  # empty if it has no rule
    note: str


class FileRow(NamedTuple):
    path: str
    uses: int
    changed: bool
    severities: Counter[str]


def printable(path: str) -> str:
    """A file's name need not be valid UTF-8."""
    return os.fsencode(path).decode(errors="replace")


class Figures:
    def __init__(self, conversion: Conversion, selection: Selection) -> None:
        self.conversion = conversion
        self.problems = problems_of(conversion, selection)
        self.left_out = len(conversion.findings) - len(self.problems)
        self.converted = sum(sum(file.converted.values()) for file in conversion.files)
        self.refused = sum(f.code in (_NO_RULE, _UNFIT_CALL) for f in conversion.findings)
        self.by_severity = Counter(p.finding.explanation.severity for p in self.problems)
        self.efforts: dict[str, Counter[str]] = {severity: Counter() for severity in SEVERITIES}
        for explanation in (problem.finding.explanation for problem in self.problems):
            self.efforts[explanation.severity][explanation.effort] += 1

    @cached_property
    def causes(self) -> list[Cause]:
        """The worst first, and of those the commonest."""
        grouped = defaultdict(list)
        for problem in self.problems:
            finding = problem.finding
            grouped[finding.code, _cause_of(finding), finding.remedy].append(problem)
        causes = [self._cause(title, places) for (_, title, _), places in grouped.items()]
        order = list(SEVERITIES)
        return sorted(causes, key=lambda c: (order.index(c.severity), -len(c.places), c.title))

    @cached_property
    def causes_by_code(self) -> dict[str, list[Cause]]:
        grouped = defaultdict(list)
        for cause in self.causes:
            grouped[cause.code].append(cause)
        return dict(grouped)

    def _cause(self, title: str, places: list[Problem]) -> Cause:
        first = places[0].finding
        if all(place.finding.message == first.message for place in places):
            title = first.message
        limits = [
            limit
            for listed in self.conversion.book.limitations.values()
            for limit in listed
            if (limit.code, limit.message) == (first.code, first.message)
        ]
        modes = sorted({mode for limit in limits for mode in limit.modes or MODES})
        devices = sorted({device for limit in limits for device in limit.devices or DEVICES})
        modes = list(first.explanation.modes or modes or MODES)
        return Cause(first.code, title, first.remedy, modes, devices or DEVICES, places)

    def reach(self, mode: str, device: str) -> Reach | None:
        """None if the conversion did not look at this mode or device."""
        options = self.conversion.options
        if device not in options.devices or (mode == "graph" and options.mode != "graph"):
            return None
        causes = [c for c in self.causes if mode in c.modes and device in c.devices]
        paths = {path for cause in causes for path in cause.paths}
        return Reach(sum(len(c.places) for c in causes), len(self.conversion.files) - len(paths))

    @cached_property
    def files(self) -> list[FileRow]:
        found: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for problem in self.problems:
            found[problem.finding.path][problem.finding.explanation.severity] += 1
        return [
            FileRow(file.path, sum(file.converted.values()), file.changed, found[file.path])
            for file in self.conversion.files
        ]

    @property
    def clear_files(self) -> int:
        return sum(not row.severities for row in self.files)

    @cached_property
    def apis(self) -> list[Api]:
        uses: Counter[str] = Counter()
        files: Counter[str] = Counter()
        for file in self.conversion.files:
            # The message of a name without a rule starts with that name.
            own = Counter(f.message.partition(" ")[0] for f in file.findings if f.code == _NO_RULE)
            own.update(file.converted)
            uses.update(own)
            files.update(own.keys())
        apis = []
        for name, count in sorted(uses.items(), key=lambda item: (-item[1], item[0])):
            rule = self.conversion.book.find(name)
            spelled, note = (targets(rule), rule.note) if rule else ([], "")
            apis.append(Api(name, count, files[name], spelled, note))
        return apis


def _cause_of(finding: Finding) -> str:
    """Findings that differ only in the names of the user's variables have one cause."""
    if finding.code in ("MP104", "MP301"):
        return finding.explanation.title
    is_about_torch = finding.code.startswith(("MP1", "MP2"))
    return finding.message if is_about_torch else _OWN_NAME.sub("`…`", finding.message)
