"""Reading a checkpoint in whichever format it has, and replacing a file in one step."""

from __future__ import annotations

import io
import os
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from . import torch_formats
from .builders import Builders
from .port_format import HEADER, read_port_zip
from .unpickling import CheckpointError

_STREAM_MAGIC = torch_formats.STREAM_MAGIC.to_bytes(10, "little")
_TAR_MAGIC = slice(257, 262)


def read_checkpoint(source: str | os.PathLike[str] | IO[bytes], builders: Builders) -> Any:
    """Read a port's checkpoint or PyTorch's. Anything wrong with it is a `CheckpointError`."""
    if isinstance(source, (str, os.PathLike)):
        with open(source, "rb") as stream:
            return read_checkpoint(stream, builders)
    if isinstance(source, io.TextIOBase):
        raise TypeError("a checkpoint must be opened in binary mode")
    name = getattr(source, "name", "the checkpoint")
    try:
        seekable = source if source.seekable() else io.BytesIO(source.read())
        return _read_any_format(seekable, builders)
    except CheckpointError as error:
        raise CheckpointError(f"cannot load {name}: {error}") from None
    except Exception as error:
        # Damage can surface as nearly any error, from zipfile, NumPy or a builder.
        detail = f"{type(error).__name__}: {error}"
        raise CheckpointError(
            f"cannot load {name}: it is cut short or damaged ({detail})"
        ) from error


def _read_any_format(stream: IO[bytes], builders: Builders) -> Any:
    start = stream.tell()
    head = stream.read(512)
    stream.seek(start)
    if head.startswith(b"PK"):
        with zipfile.ZipFile(stream) as archive:
            if HEADER in archive.namelist():
                return read_port_zip(archive, builders)
            return torch_formats.read_zip(archive, builders)
    if _STREAM_MAGIC in head[:32]:
        return torch_formats.read_stream(stream, builders)
    if head[_TAR_MAGIC] == b"ustar":
        return torch_formats.read_tar(stream, builders)
    if not head:
        raise CheckpointError("it is empty")
    if head.startswith(b"version https://git-lfs"):
        raise CheckpointError("it is a Git LFS pointer; fetch the file with `git lfs pull`")
    raise CheckpointError(f"it is not a PyTorch or ms-port checkpoint (it starts {head[:16]!r})")


def _links_to_foreign_data(path: str | os.PathLike[str]) -> bool:
    """A port links to its source's large files. Saving must replace such a link, not the file."""
    if not (os.path.islink(path) and os.path.exists(path) and os.path.getsize(path)):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return HEADER not in archive.namelist()
    except (zipfile.BadZipFile, OSError):
        return True


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once the block has finished."""
    if os.path.exists(path) and not os.path.isfile(path):
        # A device or a pipe is written to, not replaced.
        with open(path, "wb") as stream:
            yield stream
        return
    target = os.path.abspath(path) if _links_to_foreign_data(path) else os.path.realpath(path)
    folder = os.path.dirname(target)
    if not os.path.isdir(folder):
        raise FileNotFoundError(f"cannot write {path}: the folder {folder} does not exist")
    partial = os.path.join(folder, f".{uuid.uuid4().hex}.partial")
    try:
        with open(partial, "xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, partial)
        os.replace(partial, target)
    finally:
        with suppress(FileNotFoundError):
            os.remove(partial)
