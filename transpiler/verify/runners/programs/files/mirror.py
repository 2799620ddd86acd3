"""A private likeness of the file system, made of links, that becomes real where it is written to.

An absolute link that leads out of the mirror stands for the original, and is never written through.
"""

from __future__ import annotations

import collections
import os
import shutil
import stat
from contextlib import suppress

_EAGER_ENTRIES = 2000
_EAGER_BYTES, _LARGEST_EAGER_FILE = 32 << 20, 1 << 20


def mirrored(base: str, path: str) -> str:
    return os.path.normpath(f"{base}/{path}")


def root_in_mirror(folder: str | os.PathLike[str], root: str | os.PathLike[str]) -> str:
    """Where the program of the job in `folder` sees a path."""
    return mirrored(os.path.join(folder, "files"), os.fspath(root))


class Mirror:
    """Its methods expect the functions of `os` to be the true ones."""

    def __init__(self, base: str, shared: list[str]) -> None:
        """What lies in `shared` is reached directly."""
        self.base, self._shared = base, tuple(f"{folder}/" for folder in (base, *shared))
        self._unlisted: dict[str, str] = {}  # folders that may be entered and not read
        self._fill(base, "/")

    def place(self, path: str) -> str | None:
        """Where a program's path is in the mirror. None if it needs no mirror."""
        path = os.path.abspath(path)
        if not f"{path}/".startswith(self._shared):
            path = mirrored(self.base, path)
        return path if f"{path}/".startswith(f"{self.base}/") else None

    def for_reading(self, place: str) -> str:
        for folder in self._unlisted:
            if place.startswith(f"{folder}/"):
                self._reach(folder, place[len(folder) + 1 :].partition("/")[0])
        return place

    def original(self, place: str) -> str | None:
        """What it stands for, unless it is the program's own."""
        with suppress(OSError):
            if os.path.isabs(target := os.readlink(place)) and not self._is_own(target):
                return target
        return None

    def entry(self, place: str) -> str:
        """Makes the folders above it real, so that it can be made, renamed or removed."""
        folder, name = os.path.split(place)
        return place if place == self.base else self._reach(self.folder(folder), name)

    def folder(self, place: str) -> str:
        place = self.entry(place)
        original = self.original(place)
        if original and os.path.isdir(original):
            os.unlink(place)
            self._fill(place, original)
        elif not original and os.path.islink(place):
            return self.folder(self._target(place))
        return place

    def file(self, place: str, keeps_content: bool = True) -> str:
        """Makes it the program's own, so that it can be written to."""
        place = self.folder(place)
        original = self.original(place)
        if original and os.path.isfile(original):
            os.unlink(place)
            if keeps_content:
                shutil.copy2(original, place)
            else:
                os.close(os.open(place, os.O_CREAT))
            os.chmod(place, stat.S_IMODE(os.stat(original).st_mode) | stat.S_IWUSR)
        return place

    def graft(self, path: str, original: str) -> None:
        """Shows the folder `original` at `path`."""
        place = self.entry(mirrored(self.base, path))
        with suppress(FileNotFoundError):
            os.unlink(place)
        os.symlink(original, place)

    def open_below(self, place: str) -> None:
        """Native code and subprocesses can write only to what is real already."""
        waiting, entries, room = collections.deque([place]), 0, _EAGER_BYTES
        while waiting and entries < _EAGER_ENTRIES:
            place = waiting.popleft()
            with suppress(OSError):
                if not os.path.isdir(place):
                    if (size := os.path.getsize(place)) <= min(room, _LARGEST_EAGER_FILE):
                        room -= size
                        self.file(place)
                elif len(names := sorted(os.listdir(place))) < _EAGER_ENTRIES:
                    self.folder(place)
                    inner = (os.path.join(place, name) for name in names if name[0] != ".")
                    waiting += (x for x in inner if self.original(x) and not x.endswith(".py"))
                    entries += len(names)

    def _is_own(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self.base}/")

    def _target(self, link: str) -> str:
        target = os.path.normpath(os.path.join(os.path.dirname(link), os.readlink(link)))
        return target if self._is_own(target) else mirrored(self.base, target)

    def _fill(self, place: str, original: str) -> None:
        os.mkdir(place)
        try:
            names = os.listdir(original)
        except PermissionError:
            names, self._unlisted[place] = [], original
        for name in names:
            self._link(os.path.join(place, name), os.path.join(original, name))

    def _reach(self, folder: str, name: str) -> str:
        place = os.path.join(folder, name)
        if folder in self._unlisted and not os.path.lexists(place):
            if os.path.lexists(original := os.path.join(self._unlisted[folder], name)):
                self._link(place, original)
        return place

    def _link(self, place: str, original: str) -> None:
        """The user's own links lead to the mirror's likeness of their targets."""
        if os.path.islink(original):
            original = mirrored(self.base, os.path.realpath(original))
        os.symlink(original, place)
