"""What is in a port's folder now, set against its manifest. It never looks through a link."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ms_port.transpiler.atomic import discard, explained, scratch_of
from ms_port.transpiler.output.contents import (
    STAMP,
    digest_at,
    is_plain_file,
    is_plain_folder,
    stamp_of,
)
from ms_port.transpiler.output.manifest import Entry
from ms_port.transpiler.source.file_kinds import MANIFEST
from ms_port.transpiler.source.files import folder_of, folders_above, join_path

BYTECODE = "__pycache__"
_LONGEST_LINK = 4096


class PortFolder:
    def __init__(self, path: Path, entries: dict[str, Entry]) -> None:
        self.path = path
        self._obstacles: dict[str, str | None] = {"": None}
        self._digests: dict[str, str | None] = {}
        discard(scratch_of(path / MANIFEST))
        self.entries = {name: self._settled(name, entry) for name, entry in entries.items()}

    def obstacle_to(self, name: str) -> str | None:
        """The file or link that stands where a folder above `name` should be."""
        folder = folder_of(name)
        if folder not in self._obstacles:
            path, above = self.path / folder, self.obstacle_to(folder)
            is_clear = is_plain_folder(path) or not os.path.lexists(path)
            self._obstacles[folder] = above or (None if is_clear else folder)
        return self._obstacles[folder]

    def has_file(self, name: str) -> bool:
        """A link counts as a file."""
        path = self.path / name
        return not self.obstacle_to(name) and os.path.lexists(path) and not is_plain_folder(path)

    def has_folder(self, name: str) -> bool:
        return not self.obstacle_to(name) and is_plain_folder(self.path / name)

    def is_unedited(self, name: str) -> bool:
        """Whether the file is as ms-port wrote it."""
        entry = self.entries.get(name)
        if not (entry and entry.digest and self.has_file(name)):
            return False
        # Where links are not allowed, git checks one out as a short file that holds its target.
        if entry.link and (self.path / name).lstat().st_size > _LONGEST_LINK:
            return False
        return self._has_digest(name, entry.digest)

    def is_emptied(self, folder: str, removed: Collection[str]) -> bool:
        """Whether nothing of value is in the folder once these files have gone."""
        for child in os.listdir(self.path / folder):
            name = join_path(folder, child)
            if name not in removed and child != BYTECODE:
                if not (self.has_folder(name) and self.is_emptied(name, removed)):
                    return False
        return True

    def _has_digest(self, name: str, digest: str) -> bool:
        if digest.startswith(STAMP):
            return is_plain_file(self.path / name) and stamp_of(self.path / name) == digest
        if name not in self._digests:
            self._digests[name] = digest_at(self.path / name)
        return self._digests[name] == digest

    def _settled(self, name: str, entry: Entry) -> Entry:
        """Clears up after a run that was interrupted before or after it wrote this file."""
        if not entry.pending:
            return entry
        if not self.obstacle_to(name):
            discard(scratch_of(self.path / name))
            if self._has_digest(name, entry.pending):
                is_link = (self.path / name).is_symlink()
                entry = replace(entry, digest=entry.pending, source="", link=is_link)
        return replace(entry, pending="")


def remove_files(out: Path, files: Sequence[str], emptied_folders: Sequence[str] = ()) -> None:
    for name in files:
        with explained("remove", out / name):
            (out / name).unlink(missing_ok=True)
    for name in emptied_folders:
        shutil.rmtree(out / name)
    for folder in (out / name for name in sorted(folders_above(files), reverse=True)):
        with suppress(OSError):  # it is not empty
            # Python would import a folder that holds only bytecode as an empty package.
            if os.listdir(folder) == [BYTECODE] and is_plain_folder(folder / BYTECODE):
                shutil.rmtree(folder / BYTECODE)
            folder.rmdir()
