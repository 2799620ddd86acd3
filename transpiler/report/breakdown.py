"""The rows of the report's tables: by API, file, folder and library."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from ms_port.transpiler.report.figures import Figures, Place
from ms_port.transpiler.report.subjects import UNCONVERTED, folders_of, library_of, subject_of
from ms_port.transpiler.rulebook.describing import targets


@dataclass
class Row:
    name: str
    converted: int = 0
    paths: set[str] = field(default_factory=set)
    places: list[Place] = field(default_factory=list)

    @property
    def left(self) -> Counter[str]:
        return Counter(place.severity for place in self.places if not place.is_done)

    @property
    def done(self) -> int:
        return sum(place.is_done for place in self.places)


@dataclass
class Api(Row):
    unconverted: int = 0  # whether or not the chosen codes list them as places
    targets: list[str] = field(default_factory=list)  # empty if it has no rule
    note: str = ""

    @property
    def uses(self) -> int:
        return self.converted + self.unconverted


class Breakdown:
    def __init__(self, figures: Figures) -> None:
        self.figures, self.conversion = figures, figures.conversion

    @cached_property
    def files(self) -> list[Row]:
        rows = {
            file.path: Row(file.path, sum(file.converted.values()), {file.path})
            for file in self.figures.files
        }
        for place in self.figures.places:
            rows[place.finding.path].places.append(place)
        return list(rows.values())

    @cached_property
    def folders(self) -> list[Row]:
        """A folder counts all that is below it."""
        rows: dict[str, Row] = {}
        for file in self.files:
            for name in folders_of(file.name):
                row = rows.setdefault(name, Row(name))
                row.converted += file.converted
                row.paths |= file.paths
                row.places += file.places
        # A folder's own files need a row only if it has subfolders too.
        whole = {f"{name}*": row.paths for name, row in rows.items() if name != self._top}
        return _worst_first([row for row in rows.values() if row.paths != whole.get(row.name)])

    @cached_property
    def top_folders(self) -> list[Row]:
        """Those that divide the project up."""
        inside = (row for row in self.folders if row.name.startswith(self._top))
        return [row for row in inside if row.name != self._top and self._is_top(row.name)]

    def _is_top(self, name: str) -> bool:
        return "/" not in name.removeprefix(self._top).removesuffix("/")

    @cached_property
    def _top(self) -> str:
        """The innermost folder that holds every file, which may be one package."""
        holders = Counter(name for file in self.files for name in folders_of(file.name)[:-1])
        return max((name for name in holders if holders[name] == len(self.files)), default="")

    @cached_property
    def apis(self) -> list[Api]:
        rows: dict[str, Api] = {}
        for file in self.figures.files:
            refused = Counter(subject_of(f) for f in file.findings if f.code in UNCONVERTED)
            for name in file.converted.keys() | refused.keys():
                row = rows.setdefault(name, Api(name))
                row.converted += file.converted.get(name, 0)
                row.unconverted += refused[name]
                row.paths.add(file.path)
        for place in self.figures.places:
            if place.api:
                rows[place.api].places.append(place)
        for row in rows.values():
            if rule := self.conversion.book.find(row.name):
                row.targets, row.note = targets(rule), rule.note
        return sorted(rows.values(), key=lambda row: (-row.uses, row.name))

    @cached_property
    def libraries(self) -> list[Row]:
        converted: Counter[str] = Counter()
        paths: defaultdict[str, set[str]] = defaultdict(set)
        places = defaultdict(list)
        for api in self.apis:
            name = library_of(api.name, self.conversion.book)
            converted[name] += api.converted
            paths[name] |= api.paths
        for place in self.figures.places:
            paths[place.library].add(place.finding.path)
            places[place.library].append(place)
        return _worst_first([Row(n, converted[n], paths[n], places[n]) for n in paths])


def _worst_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (-row.left.total(), -row.converted, row.name))
