"""Brings a new conversion into a file that was edited, with git's three-way merge.

The base of a merge is what ms-port last wrote. Any file may be edited later, so each has its base
stored in the port, compressed and named by its digest.
"""

from __future__ import annotations

import gzip
import os
import tempfile
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from ms_port.transpiler.atomic import discard, explained, is_scratch, put
from ms_port.transpiler.output.contents import Content, Copy, Text, digest_of, is_plain_folder
from ms_port.transpiler.source.file_kinds import RECORDS, lists_requirements
from ms_port.transpiler.source.git import merge_files

BASES, EDITS = f"{RECORDS}/bases", f"{RECORDS}/edits"

_LABELS = ("edited", "converted before", "converted now")
# Of the files that are only copied, those that people edit
_EDITED_BY_HAND = (".cfg", ".ini", ".json", ".md", ".rst", ".sh", ".toml", ".yaml", ".yml")
_LARGEST_BY_HAND = 256 << 10


class Merged(NamedTuple):
    content: bytes
    conflicts: list[int]  # the lines at which they begin


def merge(edited: bytes, base: bytes, new: bytes) -> Merged:
    """The result has the line ends of the edited file, which git or an editor may have changed."""
    ends = edited.count(b"\r\n")
    is_mixed = 0 < ends < edited.count(b"\n")
    with tempfile.TemporaryDirectory() as folder:
        for name, text in zip(_LABELS, (edited, base, new)):
            Path(folder, name).write_bytes(text if is_mixed else text.replace(b"\r\n", b"\n"))
        content = merge_files(Path(folder), *_LABELS)
    content = content.replace(b"\n", b"\r\n") if ends and not is_mixed else content
    return Merged(content, conflicts_in(content))


def conflicts_in(text: bytes) -> list[int]:
    marker = f"<<<<<<< {_LABELS[0]}".encode()
    return [number for number, line in enumerate(text.splitlines(), 1) if line == marker]


def mergeable_text(name: str, content: Content) -> bytes | None:
    text = content.content if isinstance(content, Text) else None
    if type(content) is Copy and (
        name.endswith(_EDITED_BY_HAND) or lists_requirements(PurePath(name))
    ):
        with explained("read", content.source):
            if content.source.stat().st_size <= _LARGEST_BY_HAND:
                text = content.source.read_bytes()
    return None if text is None or b"\0" in text else text


class Bases:
    def __init__(self, port: Path) -> None:
        self.folder = port / BASES

    def get(self, digest: str) -> bytes | None:
        with suppress(OSError, EOFError, ValueError, zlib.error):
            if digest.isalnum():
                text = gzip.decompress(self._file(digest).read_bytes())
                return text if digest_of(text) == digest else None
        return None

    def add(self, text: Text) -> None:
        if not self._file(text.digest).exists():
            put(self._file(text.digest), Text(gzip.compress(text.content, 1, mtime=0)).create)

    def keep_only(self, digests: Collection[str]) -> None:
        for name in os.listdir(self.folder) if is_plain_folder(self.folder) else ():
            if is_scratch(name) or (name.endswith(".gz") and name[:-3] not in digests):
                discard(self.folder / name)

    def _file(self, digest: str) -> Path:
        return self.folder / f"{digest}.gz"
