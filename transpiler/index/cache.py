"""Keeps a project's summaries between runs, so that checking one file need not parse them all.

The file is a header line, then a line for each source: its digest and its summary as JSON. A cache
that is damaged, unwritable or from another ms-port is only slower, never an error.
"""

from __future__ import annotations

import hashlib
import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

from ms_port import rules
from ms_port.transpiler.atomic import write_file
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.index.summary import Hint, Summary

FORMAT_VERSION = 1


def cache_folder() -> Path:
    if chosen := os.environ.get("MS_PORT_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "ms-port"


class SummaryCache:
    def __init__(self, folder: Path, root: Path, rule_files: Sequence[Path] = ()) -> None:
        self.path = folder / f"{_digest(os.fsencode(root))}.summaries"
        self._maker = _fingerprint(rule_files)
        self._codec = _codec_for(Summary)
        self._stored = self._read()
        self._digests: dict[str, str] = {}

    def get(self, path: str, source: bytes) -> Summary | None:
        digest = self._digests[path] = _digest(source)
        if digest not in self._stored:
            return None
        summary: Summary = self._codec.decode(json.loads(self._stored[digest]))
        return summary

    def save(self, summaries: Mapping[str, Summary]) -> None:
        """Store the summaries of the files that `get` was asked for, and drop all others."""
        if set(self._digests.values()) == self._stored.keys():
            return
        self._stored = {
            digest: self._stored.get(digest)
            or json.dumps(self._codec.encode(summaries[path]), separators=(",", ":"))
            for path, digest in self._digests.items()
        }
        body = "".join(f"{digest} {text}\n" for digest, text in self._stored.items()).encode()
        with suppress(PortError):
            write_file(self.path, self._header(body) + b"\n" + body)

    def _header(self, body: bytes) -> bytes:
        header = {"version": FORMAT_VERSION, "made_by": self._maker, "checksum": _digest(body)}
        return json.dumps(header).encode()

    def _read(self) -> dict[str, str]:
        with suppress(OSError):
            header, _, body = self.path.read_bytes().partition(b"\n")
            if header == self._header(body):
                return dict(line.split(" ", 1) for line in body.decode().splitlines())
        return {}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _fingerprint(rule_files: Sequence[Path]) -> str:
    """Changes with Python, with the converter's own source and with any rule."""
    converter, built_in = Path(__file__).parent.parent, Path(rules.__file__).parent
    own = sorted([*converter.rglob("*.py"), *built_in.rglob("*.toml")], key=str)
    return _digest(b"\0".join([sys.version.encode(), *map(Path.read_bytes, [*own, *rule_files])]))


class _Codec(NamedTuple):
    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


_PLAIN = _Codec(lambda value: value, lambda value: value)


def _codec_for(annotation: Any) -> _Codec:
    """Between a type and JSON. The annotation decides what is built, never the data."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, type) and is_dataclass(annotation):
        return _record_codec(annotation)
    if origin is dict:
        encode, decode = item = _codec_for(arguments[1])
        if item is _PLAIN:  # pairs, since JSON would turn integer keys into strings
            return _Codec(lambda table: list(table.items()), dict)
        return _Codec(
            lambda table: [part for key, value in table.items() for part in (key, encode(value))],
            lambda flat: dict(zip(flat[::2], map(decode, flat[1::2]))) if flat else {},
        )
    if annotation == Hint:  # most of the data, with few distinct values
        decode = cache(lambda text: frozenset(json.loads(text)))
        return _Codec(lambda hint: json.dumps(sorted(hint)), decode)
    if origin in (list, tuple, set, frozenset):
        encode, decode = item = _codec_for(arguments[0])
        if item is _PLAIN:
            return _Codec(list, origin)
        return _Codec(lambda items: [*map(encode, items)], lambda items: origin(map(decode, items)))
    return _PLAIN


def _record_codec(record: type) -> _Codec:
    codecs = {name: _codec_for(hint) for name, hint in get_type_hints(record).items()}
    decoders = [codec.decode for codec in codecs.values()]
    return _Codec(
        lambda value: [codec.encode(getattr(value, name)) for name, codec in codecs.items()],
        lambda row: record(*[decode(value) for decode, value in zip(decoders, row)]),
    )
