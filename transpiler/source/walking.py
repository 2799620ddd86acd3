"""Walks folders, and sorts what it finds into what is converted, copied, linked or reported."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from itertools import islice
from pathlib import Path

from ms_port.transpiler.findings import Finding, file_refused, file_unreadable
from ms_port.transpiler.source import limits
from ms_port.transpiler.source.file_kinds import (
    SOURCE_SUFFIXES,
    SUPPORT_PACKAGE,
    is_foreign,
    is_notebook,
    is_source,
    is_written_support,
)
from ms_port.transpiler.source.gitignore import Ignores

_MANY_DATA_FILES = 2000


class Role(Enum):
    """Each value names the field of `Tree` that lists such paths."""

    SOURCE = "sources"
    OTHER = "others"
    IGNORED = "ignored"
    IGNORED_SOURCE = "ignored_sources"
    EMPTY_FOLDER = "empty_folders"


class Walk:
    def __init__(self, root: Path, is_skipped: Callable[[Path], bool]) -> None:
        self.root, self.is_skipped = root, is_skipped
        self.found: list[tuple[str, Role]] = []
        self.findings: set[Finding] = set()
        self._data_so_far = 0

    def by_role(self) -> defaultdict[Role, list[str]]:
        found = defaultdict(list)
        for path, role in self.found:
            found[role].append(path)
        return found

    def folder(self, folder: Path, ignores: Ignores | None, may_be_data_set: bool = False) -> None:
        """Without `ignores`, nothing is ignored. A data set is listed whole, and not entered."""
        start, data_before = len(self.found), self._data_so_far
        for entry in self.entries(folder):
            path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
            is_hidden = bool(ignores and ignores.hides(path, is_folder))
            if not is_folder:
                self.file(path, is_hidden)
            elif is_hidden:
                self.add(path, Role.IGNORED)
            else:
                self.folder(path, ignores and ignores.inside(path), may_be_data_set=True)
            if may_be_data_set and self._data_so_far - data_before > _MANY_DATA_FILES:
                may_be_data_set = False
                if next(sources_under(folder), None) is None:  # a data set
                    del self.found[start:]
                    self.add(folder, Role.IGNORED)
                    return

    def entries(self, folder: Path) -> Iterator[os.DirEntry[str]]:
        """Those that are part of the project."""
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
            if entries:
                os.lstat(entries[0])  # a folder may let its names be read, and nothing more
        except OSError as error:
            self.findings.add(file_unreadable(self._relative(folder), error))
            return
        if not entries and folder != self.root:
            self.add(folder, Role.EMPTY_FOLDER)
        for entry in entries:
            path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
            is_outside = entry.name == ".git" or (is_folder and is_foreign(path))
            if not (is_outside or self.is_skipped(path)):
                yield entry

    def file(self, path: Path, is_hidden: bool = False) -> None:
        """Anything but a real folder. Pipes, sockets and devices hold nothing to copy."""
        is_regular = os.path.isfile(path)
        above, found, _ = f"/{self._relative(path)}".partition(f"/{SUPPORT_PACKAGE}/")
        is_ours = bool(found) and is_written_support(self.root / above[1:] / SUPPORT_PACKAGE)
        if is_regular and not is_ours and is_source(path):
            if is_hidden:
                self.add(path, Role.IGNORED_SOURCE)
            elif self._can_read(path):
                self.add(path, Role.SOURCE if self._fits(path) else Role.OTHER)
        elif os.path.islink(path):
            self.add(path, Role.OTHER)
        elif is_regular and (is_hidden or self._can_read(path)):
            self.add(path, Role.IGNORED if is_hidden else Role.OTHER)

    def add(self, path: Path, role: Role) -> None:
        self.found.append((self._relative(path), role))
        self._data_so_far += role in (Role.IGNORED, Role.OTHER)

    def _can_read(self, path: Path) -> bool:
        try:
            os.close(os.open(path, os.O_RDONLY))
        except OSError as error:
            self.findings.add(file_unreadable(self._relative(path), error))
            return False
        return True

    def _fits(self, path: Path) -> bool:
        size = path.stat().st_size
        limit = limits.MOST_NOTEBOOK_BYTES if is_notebook(path.name) else limits.MOST_CODE_BYTES
        if size > limit:
            self.findings.add(file_refused(self._relative(path), limits.too_large(size, limit)))
        return size <= limit

    def _relative(self, path: Path) -> str:
        return "/".join(path.parts[len(self.root.parts) :]) or "."


def sources_under(folder: Path, most_entries: int | None = None) -> Iterator[Path]:
    """By name alone, nearest first. With `most_entries`, a large folder is only sampled."""
    pending, seen = [folder], 0
    for below in pending:
        if most_entries and seen > most_entries:
            return
        with suppress(OSError), os.scandir(below) as listing:
            for entry in islice(listing, most_entries):
                seen += 1
                if entry.is_dir(follow_symlinks=False):
                    if not is_foreign(Path(entry.path)):
                        pending.append(Path(entry.path))
                elif entry.name.endswith(SOURCE_SUFFIXES) and os.path.isfile(entry):
                    yield Path(entry.path)
