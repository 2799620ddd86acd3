"""Keeps a project's summaries between runs, so that checking one file need not parse them all.

The file is a header line and a pickle, which may build nothing but summaries. A cache that is
damaged, unwritable or from another ms-port is only slower, never an error.
"""

from __future__ import annotations

import hashlib
import io
import json
import os
import pickle
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from ms_port.transpiler.atomic import write_file
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.rulebook.loading import BUILT_IN_TABLES
from ms_port.transpiler.rulebook.model import BUILT_IN

FORMAT_VERSION = 2


def cache_folder() -> Path:
    if chosen := os.environ.get("MS_PORT_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "ms-port"


class SummaryCache:
    """It also spares the rulebook from parsing our own rule files again."""

    def __init__(
        self,
        folder: Path,
        root: Path,
        rule_files: Sequence[Path] = (),
        variants: Sequence[str] = (),
    ) -> None:
        self.path = folder / f"{_digest(os.fsencode(root))}.summaries"
        self._maker = " ".join([fingerprint(rule_files), *variants])
        self._stored, tables = self._read()
        self._digests: dict[str, str] = {}
        BUILT_IN_TABLES.update(tables)

    def get(self, path: str, source: bytes) -> Summary | None:
        digest = self._digests[path] = _digest(source)
        with suppress(KeyError, pickle.UnpicklingError):
            summary: Summary = load_summaries(self._stored[digest])
            return summary
        return None

    def save(self, summaries: Mapping[str, Summary]) -> None:
        """Store the summaries of the files that `get` was asked for, and drop all others."""
        if set(self._digests.values()) == self._stored.keys():
            return
        self._stored = {
            digest: self._stored.get(digest) or dump_summary(summaries[path])
            for path, digest in self._digests.items()
        }
        body = pickle.dumps((self._stored, BUILT_IN_TABLES))
        with suppress(PortError):
            write_file(self.path, self._header(body) + b"\n" + body)

    def _header(self, body: bytes) -> bytes:
        header = {"version": FORMAT_VERSION, "made_by": self._maker, "checksum": zlib.crc32(body)}
        return json.dumps(header).encode()

    def _read(self) -> tuple[dict[str, bytes], dict[str, str]]:
        with suppress(OSError, pickle.UnpicklingError):
            header, _, body = self.path.read_bytes().partition(b"\n")
            if header == self._header(body):
                summaries, tables = load_summaries(body)
                return summaries, tables
        return {}, {}


class _OnlySummaries(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = vars(sys.modules[module]).get(name) if module == Summary.__module__ else None
        if not (is_dataclass(found) and found.__module__ == module):
            raise pickle.UnpicklingError(f"{module}.{name} is no part of a summary")
        return found


class _Compact(pickle.Pickler):
    """Records go by position, and equal hints once, since loading is most of a short run."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self._seen: dict[Any, Any] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) or not is_dataclass(value):
            return NotImplemented
        return type(value), tuple(self._once(getattr(value, f.name)) for f in fields(value))

    def _once(self, value: Any) -> Any:
        if type(value) is dict:
            items = {self._once(key): self._once(item) for key, item in value.items()}
            return items or self._seen.setdefault(dict, items)
        if type(value) is set:
            members = set(map(self._once, value))
            # Most are empty, and nothing adds to a summary that is made.
            return members or self._seen.setdefault(set, members)
        return self._seen.setdefault(value, value) if type(value) in (str, frozenset) else value


def dump_summary(summary: Summary) -> bytes:
    stream = io.BytesIO()
    _Compact(stream).dump(summary)
    return stream.getvalue()


def load_summaries(data: bytes) -> Any:
    return _OnlySummaries(io.BytesIO(data)).load()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def fingerprint(rule_files: Sequence[Path]) -> str:
    """Changes with Python, with the converter's own source and with any rule but a library's."""
    converter = os.path.dirname(os.path.dirname(__file__))
    own = [
        *_files_under(converter, ".py", "support", "report", "verify"),
        *_files_under(str(BUILT_IN), ".toml", "libraries"),
    ]
    digest = hashlib.sha256(sys.version.encode())
    for path in (*own, *map(str, rule_files)):
        with open(path, "rb", buffering=0) as file:
            digest.update(file.read() + b"\0")
    return digest.hexdigest()[:32]


def _files_under(top: str, suffix: str, *left_out: str) -> Iterator[str]:
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = sorted({*subfolders} - {"__pycache__", *left_out})
        yield from (os.path.join(folder, name) for name in sorted(names) if name.endswith(suffix))
