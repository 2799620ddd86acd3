"""Counts and groups a conversion's findings, for the report's templates."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ms_port.transpiler.checking.problems import Selection, problems_of
from ms_port.transpiler.findings import EXPLANATIONS, SEVERITIES, Finding
from ms_port.transpiler.options import DEVICES, MODES
from ms_port.transpiler.pipeline.conversion import Conversion
from ms_port.transpiler.report.progress import FileOnDisk
from ms_port.transpiler.report.subjects import (
    NO_LIBRARY,
    UNCONVERTED,
    folders_of,
    library_of,
    subject_of,
)
from ms_port.transpiler.rulebook.model import Limitation

_OWN_NAME = re.compile(r"`[^`]*`")


@dataclass(frozen=True)
class Place:
    finding: Finding  # as the terminal gives it
    row: int  # its line in the listing, which for a notebook is of the code cells alone
    source: str
    library: str
    is_done: bool  # by hand, in the port on disk

    @property
    def severity(self) -> str:
        return self.finding.explanation.severity

    @property
    def api(self) -> str:
        return subject_of(self.finding) if self.finding.code in UNCONVERTED else ""

    @property
    def folders(self) -> list[str]:
        return folders_of(printable(self.finding.path))

    @property
    def at(self) -> str:
        return f"{self.finding.line}:{self.finding.column}:{self.finding.code}"

    @property
    def in_cell(self) -> str:
        cell, line = self.finding.cell, self.finding.cell_line
        return f"(cell {cell}, line {line})" if cell else ""


@dataclass(eq=False)
class Cause:
    code: str
    title: str
    remedy: str
    modes: Sequence[str]
    devices: Sequence[str]
    places: list[Place]

    @property
    def severity(self) -> str:
        return EXPLANATIONS[self.code].severity

    @cached_property
    def left(self) -> list[Place]:
        return [place for place in self.places if not place.is_done]

    @property
    def paths(self) -> set[str]:
        return {place.finding.path for place in self.left}


class Reach(NamedTuple):
    """What stands in the way of one mode on one device."""

    places: int
    clear_files: int


def printable(path: str) -> str:
    """A file's name need not be valid UTF-8."""
    return os.fsencode(path).decode(errors="replace")


class Figures:
    def __init__(
        self, conversion: Conversion, selection: Selection, on_disk: Mapping[str, FileOnDisk]
    ) -> None:
        self.conversion, self.files = conversion, conversion.files + conversion.other_files
        self.modes = [m for m in MODES if m != "graph" or conversion.options.mode == "graph"]
        self.devices = conversion.options.devices
        done = {finding for file in on_disk.values() for finding in file.done}
        rows = (finding.line for finding in conversion.as_shown().findings)
        every = [
            Place(each.finding, row, each.source, self._library(each.finding), each.finding in done)
            for each, row in zip(problems_of(conversion, Selection()), rows, strict=True)
        ]
        self.places = [place for place in every if place.finding.code in selection]
        self.left = [place for place in self.places if not place.is_done]
        self.done = len(self.places) - len(self.left)
        self.left_out = [p for p in every if not (p.is_done or p.finding.code in selection)]
        self.converted = sum(sum(file.converted.values()) for file in self.files)
        self.refused = sum(bool(place.api) for place in every)
        changed = {file.path for file in conversion.files if file.changed}
        self.unread = {finding.path for finding in conversion.failures} - changed
        self.by_severity = Counter(place.severity for place in self.left)
        self.efforts: dict[str, Counter[str]] = {severity: Counter() for severity in SEVERITIES}
        for place in self.left:
            self.efforts[place.severity][place.finding.explanation.effort] += 1

    @cached_property
    def _limitations(self) -> dict[tuple[str, str], list[Limitation]]:
        found = defaultdict(list)
        for listed in self.conversion.book.limitations.values():
            for limit in listed:
                found[limit.code, limit.message].append(limit)
        return dict(found)

    def _library(self, finding: Finding) -> str:
        limits = self._limitations.get((finding.code, finding.message))
        name = limits[0].api[0] if limits else subject_of(finding)
        return library_of(name, self.conversion.book) if name else NO_LIBRARY

    @cached_property
    def causes(self) -> list[Cause]:
        """The worst first, and of those the commonest."""
        grouped = defaultdict(list)
        for place in self.places:
            finding = place.finding
            grouped[finding.code, _cause_of(finding), finding.remedy].append(place)
        causes = [self._cause(title, places) for (_, title, _), places in grouped.items()]
        order = list(SEVERITIES)
        return sorted(
            causes, key=lambda c: (not c.left, order.index(c.severity), -len(c.left), c.title)
        )

    @property
    def open_causes(self) -> list[Cause]:
        return [cause for cause in self.causes if cause.left]

    @cached_property
    def causes_by_code(self) -> dict[str, list[tuple[int, Cause]]]:
        grouped = defaultdict(list)
        for number, cause in enumerate(self.causes):
            grouped[cause.code].append((number, cause))
        return dict(grouped)

    def _cause(self, title: str, places: list[Place]) -> Cause:
        first = places[0].finding
        if all(place.finding.message == first.message for place in places):
            title = first.message
        limits = self._limitations.get((first.code, first.message), [])
        modes = sorted({mode for limit in limits for mode in limit.modes or MODES})
        devices = sorted({device for limit in limits for device in limit.devices or DEVICES})
        modes = list(first.explanation.modes or modes or MODES)
        return Cause(first.code, title, first.remedy, modes, devices or DEVICES, places)

    def reach(self, mode: str, device: str) -> Reach | None:
        """None if the conversion did not look at this mode or device."""
        if device not in self.devices or mode not in self.modes:
            return None
        causes = [c for c in self.causes if mode in c.modes and device in c.devices]
        paths = {path for cause in causes for path in cause.paths}
        return Reach(sum(len(c.left) for c in causes), len(self.files) - len(paths))

    @property
    def clear_files(self) -> int:
        return len(self.files) - len({place.finding.path for place in self.left})

    @cached_property
    def left_out_by_path(self) -> Counter[str]:
        return Counter(place.finding.path for place in self.left_out)


def _cause_of(finding: Finding) -> str:
    """Findings that differ only in the names of the user's variables have one cause."""
    if finding.code in ("MP104", "MP301"):
        return finding.explanation.title
    is_about_torch = finding.code.startswith(("MP1", "MP2"))
    return finding.message if is_about_torch else _OWN_NAME.sub("`…`", finding.message)
