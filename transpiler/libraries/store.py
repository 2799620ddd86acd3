"""Keeps converted libraries between runs. A damaged or unwritable store is only slower."""

from __future__ import annotations

import hashlib
import pickle
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ms_port.transpiler.atomic import write_file
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.index.cache import load_summaries

FORMAT_VERSION = 1


def key_of(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else ascii(part).encode()
        digest.update(b"%d:%b" % (len(data), data))
    return digest.hexdigest()[:32]


class Store:
    """Each slot holds one value of plain data, so a new ms-port or version replaces the old."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def get(self, slot: str, key: str) -> Any:
        if self.folder:
            with suppress(OSError, pickle.UnpicklingError):
                header, _, body = (self.folder / slot).read_bytes().partition(b"\n")
                if header == _header(key, body):
                    return load_summaries(body)
        return None

    def put(self, slot: str, key: str, value: Any) -> None:
        if self.folder:
            body = pickle.dumps(value)
            with suppress(PortError):
                write_file(self.folder / slot, _header(key, body) + b"\n" + body)


def _header(key: str, body: bytes) -> bytes:
    return f"{FORMAT_VERSION} {key} {zlib.crc32(body)}".encode()
