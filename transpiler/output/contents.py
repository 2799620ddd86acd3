"""The three things that a port is made of: text, copies and links."""

from __future__ import annotations

import filecmp
import hashlib
import os
import shutil
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from ms_port.transpiler.atomic import explained

_CHUNK = 1 << 20
_FICLONE = 0x40049409  # from <linux/fs.h>
STAMP = "stamp "


@dataclass(frozen=True)
class Text:
    """A converted file, or without a `source`, one that ms-port makes up."""

    content: bytes
    source: Path | None = None
    original: bytes | None = None
    exports: tuple[str, ...] = ()  # of a support package's __init__.py

    @cached_property
    def digest(self) -> str:
        return digest_of(self.content)

    def is_at(self, path: Path) -> bool:
        if not is_plain_file(path):
            return False
        if self.source is None:  # git may have checked it out with other line ends
            return digest_at(path) == self.digest
        return path.stat().st_size == len(self.content) and path.read_bytes() == self.content

    def create(self, path: Path) -> None:
        with path.open("xb") as stream:
            stream.write(self.content)
        if self.source and self.source.exists():
            shutil.copymode(self.source, path)


@dataclass(frozen=True)
class Copy:
    source: Path

    @cached_property
    def digest(self) -> str:
        with explained("read", self.source):
            return _digest_of_file(self.source)

    def is_at(self, path: Path) -> bool:
        if not is_plain_file(path) or path.stat().st_size != self.source.stat().st_size:
            return False
        filecmp.clear_cache()
        return filecmp.cmp(self.source, path, shallow=False)

    def create(self, path: Path) -> None:
        shutil.copy2(self.source, path)


@dataclass(frozen=True)
class BulkCopy(Copy):
    """Data that is too much to read on every run, so its size and time stand for its content."""

    @cached_property
    def digest(self) -> str:
        with explained("read", self.source):
            return stamp_of(self.source)

    def is_at(self, path: Path) -> bool:
        return is_plain_file(path) and (stamp_of(path) == self.digest or super().is_at(path))

    def create(self, path: Path) -> None:
        if not clone(self.source, path):
            shutil.copyfile(self.source, path)
        shutil.copystat(self.source, path)


@dataclass(frozen=True)
class Link:
    target: str
    source: Path  # what it stands for
    is_shared: bool = True  # it leads out of the port, to something that the source uses too
    is_allowed: bool = False  # the user has accepted that

    @cached_property
    def digest(self) -> str:
        return digest_of(os.fsencode(self.target))

    def is_at(self, path: Path) -> bool:
        return path.is_symlink() and os.readlink(path) == self.target

    def create(self, path: Path) -> None:
        path.symlink_to(self.target, os.path.isdir(self.source))


Content = Text | Copy | Link


def digest_of(data: bytes) -> str:
    return _digest([data[start : start + _CHUNK] for start in range(0, len(data), _CHUNK)])


def digest_at(path: Path) -> str | None:
    """Of a file's content or a link's target. None for anything else, or if it is unreadable."""
    try:
        if path.is_symlink():
            return digest_of(os.fsencode(os.readlink(path)))
        return _digest_of_file(path) if path.is_file() else None
    except OSError:
        return None


def stamp_of(path: Path) -> str:
    status = path.stat()
    return f"{STAMP}{status.st_size} {status.st_mtime_ns}"


def clone(source: Path, target: Path) -> bool:
    """Try for a copy that shares its blocks until either is written, as Btrfs and XFS can make."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError), source.open("rb") as old, target.open("wb") as new:
            fcntl.ioctl(new, _FICLONE, old.fileno())
            return True
    return False


def is_plain_file(path: Path) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def is_plain_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def is_executable(path: Path) -> bool:
    return os.path.isfile(path) and bool(path.stat().st_mode & stat.S_IXUSR)


def _digest_of_file(path: Path) -> str:
    with path.open("rb") as stream:
        return _digest(iter(partial(stream.read, _CHUNK), b""))


def _digest(chunks: Iterable[bytes]) -> str:
    """CRLF counts as LF in text, since git changes one into the other and that is no edit."""
    digest, is_text, held = hashlib.sha256(), True, b""
    for chunk in chunks:
        is_text = is_text and b"\0" not in chunk
        data, held = held + chunk, b""
        if is_text:
            if data.endswith(b"\r"):
                data, held = data[:-1], b"\r"
            data = data.replace(b"\r\n", b"\n")
        digest.update(data)
    digest.update(held)
    return digest.hexdigest()[:32]
