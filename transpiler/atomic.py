"""Files that appear whole or not at all, and a lock that makes runs take turns."""

from __future__ import annotations

import os
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from ms_port.transpiler.errors import PortError

_SCRATCH = re.compile(r"\.ms-port-[0-9a-f]+\.tmp")


def write_file(path: Path, content: bytes, like: Path | None = None) -> None:
    """The file gets the mode of `like`. A link at `path` is replaced, not followed."""
    with replacing(path, like) as stream:
        stream.write(content)


@contextmanager
def replacing(path: Path, like: Path | None = None) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` once the block has finished."""
    with explained("write", path):
        if path.is_char_device() or path.is_fifo():
            with path.open("wb") as stream:
                yield stream
            return
        with _renamed(path.parent / f".ms-port-{os.urandom(8).hex()}.tmp", path) as scratch:
            with scratch.open("xb") as stream:
                yield stream
            if like:
                shutil.copymode(like, scratch)


def put(path: Path, create: Callable[[Path], None]) -> None:
    """Replace `path` with what `create` makes. The caller holds the folder's lock."""
    with explained("write", path), _renamed(scratch_of(path), path) as scratch:
        create(scratch)


def scratch_of(path: Path) -> Path:
    """Always the same, so that the next run can find what a killed one left."""
    return path.parent / f".ms-port-{zlib.crc32(os.fsencode(path.name)):08x}.tmp"


def is_scratch(name: str) -> bool:
    return _SCRATCH.fullmatch(name) is not None


def discard(scratch: Path) -> None:
    with suppress(OSError):
        scratch.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for other runs in this folder. The lock leaves no file, and ends with the process."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # some network file systems have no locks
                descriptor = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PortError(f"cannot {action} {path}: {_cause(error, path)}") from None


def _cause(error: OSError, path: Path) -> str:
    if isinstance(error, FileExistsError | NotADirectoryError):
        for above in (*reversed(path.parents), path):
            if os.path.lexists(above) and not os.path.isdir(above):
                return f"{above} is not a folder"
    return error.strerror or str(error)


@contextmanager
def _renamed(scratch: Path, path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch.unlink(missing_ok=True)
    try:
        yield scratch
        os.replace(scratch, path)
    except BaseException:
        discard(scratch)
        raise
