"""The packages in some folders, and what their distributions' metadata says of them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

_METADATA_FOLDERS = (".dist-info", ".egg-info")
_RECORDED = re.compile(r"^(\w+)(?:/[^,\n]*)?\.py,", re.M)


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


class Distribution:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def name(self) -> str:
        return next(iter(self._header("Name")), self.folder.stem.partition("-")[0])

    @property
    def version(self) -> str:
        return next(iter(self._header("Version")), "")

    @cached_property
    def requires(self) -> list[str]:
        """The distributions that it always needs."""
        in_egg = _text_of(self.folder / "requires.txt").partition("\n[")[0].splitlines()
        always = (
            r for r in self._header("Requires-Dist") or in_egg if not re.search(r"\bextra *=", r)
        )
        return [found[0] for text in always if (found := re.match(r"[\w.-]+", text))]

    @cached_property
    def packages(self) -> list[str]:
        """The names by which it is imported."""
        listed = _text_of(self.folder / "top_level.txt").split()
        listed = listed or _RECORDED.findall(_text_of(self.folder / "RECORD"))
        return list(dict.fromkeys(listed or [canonical(self.name)]))

    def provides(self, package: str) -> bool:
        # The list of files is long, and most distributions do not have the word at all.
        texts = (_text_of(self.folder / name) for name in ("top_level.txt", "RECORD"))
        is_named = package == canonical(self.name) or any(package in text for text in texts)
        return is_named and package in self.packages

    def _header(self, key: str) -> list[str]:
        return re.findall(rf"^{key}: *(.*\S)", self._headers, re.M)

    @cached_property
    def _headers(self) -> str:
        text = _text_of(self.folder / "METADATA") or _text_of(self.folder / "PKG-INFO")
        return text.partition("\n\n")[0]


@dataclass(frozen=True)
class Library:
    name: str  # as it is imported
    path: Path  # its package, or its one file
    distribution: Distribution | None

    @property
    def version(self) -> str:
        return self.distribution.version if self.distribution else ""

    @property
    def label(self) -> str:
        return f"{self.name} {self.version}".strip()


class Installed:
    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders = folders
        self._found: dict[str, Library | None] = {}
        self._distributions: dict[Path, dict[str, Distribution]] = {}

    def imported_as(self, name: str) -> Library | None:
        if name not in self._found:
            path = self._path_of(name) if name.isidentifier() else None
            self._found[name] = (
                Library(name, path, self._distribution_of(name, path)) if path else None
            )
        return self._found[name]

    def distribution(self, name: str) -> Distribution | None:
        found = (self._listed(folder).get(canonical(name)) for folder in self.folders)
        return next(filter(None, found), None)

    def provided_by(self, distribution: str) -> list[Library]:
        found = self.distribution(distribution)
        return list(filter(None, map(self.imported_as, found.packages if found else ())))

    def _path_of(self, name: str) -> Path | None:
        """As in Python, a folder without __init__.py counts only if nothing else does."""
        for folder in self.folders:
            if os.path.isfile(folder / name / "__init__.py"):
                return folder / name
            if os.path.isfile(folder / f"{name}.py"):
                return folder / f"{name}.py"
        bare = (folder / name for folder in self.folders if os.path.isdir(folder / name))
        return next((path for path in bare if any(path.glob("*.py"))), None)

    def _distribution_of(self, name: str, path: Path) -> Distribution | None:
        beside = self._listed(path.parent)
        if namesake := beside.get(canonical(name)):
            return namesake
        return next((d for d in self._candidates(name, path) if d.provides(name)), None)

    def _candidates(self, name: str, path: Path) -> Iterator[Distribution]:
        # Reading them all takes long, and a package is often named after its distribution.
        listed = self._listed(path.parent)
        yield from (listed[key] for key in sorted(listed, key=lambda key: key not in name.lower()))
        # An editable install keeps its metadata apart from its code.
        other = self.distribution(name)
        if other and '"editable": true' in _text_of(other.folder / "direct_url.json"):
            yield other

    def _listed(self, folder: Path) -> dict[str, Distribution]:
        if folder not in self._distributions:
            names = sorted(os.listdir(folder)) if os.access(folder, os.R_OK) else []
            self._distributions[folder] = {
                canonical(Path(name).stem.partition("-")[0]): Distribution(folder / name)
                for name in names
                if name.endswith(_METADATA_FOLDERS)
            }
        return self._distributions[folder]


def _text_of(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
