"""The record, inside a port, of what ms-port wrote there. docs/repositories.md has the format."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from ms_port.transpiler.atomic import explained, put
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.output.contents import Text
from ms_port.transpiler.source.file_kinds import MANIFEST

FORMAT_VERSION = 3
JOURNAL = ".ms-port-in-place.json"  # what an in-place run has instead, while it writes


@dataclass(frozen=True)
class Entry:
    origin: str = ""  # a label for the source folder; none for the support package
    digest: str = ""  # of what was written; version 1 had none
    source: str = ""  # the digest of the file that it was converted from
    link: bool = False
    allowed: bool = False  # the user has accepted that this link leads out of the port
    executable: bool = False
    exports: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()  # of the rules that it was converted with
    library: str = ""  # the library that it belongs to
    version: str = ""  # of that library, which is stored once
    pending: str = ""  # the digest of what a run in progress is about to write


_DEFAULTS = vars(Entry())


def read_manifest(port: Path, *, even_if_damaged: bool = False) -> dict[str, Entry]:
    path = port / MANIFEST
    if not os.path.exists(path):
        return {}
    with explained("read", path):
        data = path.read_bytes()
    try:
        stored = json.loads(data)
        if stored["version"] > FORMAT_VERSION:
            raise PortError(f"{path} is from a newer ms-port; upgrade, or delete it and run again")
        files = stored["files"]
        rows = {name: {} for name in files} if stored["version"] == 1 else files
        versions = stored.get("libraries", {})
        return {name: _entry(row, versions) for name, row in rows.items() if stays_inside(name)}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        if even_if_damaged:
            return {}
        advice = "restore it, or delete it and run again: no edit will be lost"
        raise PortError(f"{path} is damaged; {advice}") from None


def write_manifest(port: Path, entries: Mapping[str, Entry]) -> None:
    """With a line for each file, git can merge it."""
    lines = (f"\n{json.dumps(name)}: {json.dumps(_row(entries[name]))}" for name in sorted(entries))
    head = f'"version": {FORMAT_VERSION}'
    if versions := libraries_in(entries):
        head += f',\n"libraries": {json.dumps(versions, sort_keys=True)}'
    text = Text(f'{{{head}, "files": {{{",".join(lines)}\n}}}}\n'.encode())
    if not text.is_at(port / MANIFEST):
        put(port / MANIFEST, text.create)


def libraries_in(entries: Mapping[str, Entry]) -> dict[str, str]:
    return {entry.library: entry.version for entry in entries.values() if entry.library}


def stays_inside(name: str) -> bool:
    """Whether a stored name is a plain path below its folder, and not one of git's."""
    parts = name.split("/")
    is_plain = tuple(parts) == PurePath(name).parts and not PurePath(name).anchor
    return is_plain and "\0" not in name and not {"..", ".git"} & set(map(str.lower, parts))


def origin_of(root: Path, entries: Mapping[str, Entry]) -> str:
    """The label of this source folder, among those that were converted into one port.

    A path would not survive a move or a clone, so a folder is known by the files that it holds,
    or failing that by its name.
    """
    groups = defaultdict(list)
    for name, entry in entries.items():
        if entry.origin:
            groups[entry.origin].append(name)
    own = root.name or "."
    for label in sorted(groups, key=lambda label: (label != own, label)):
        if _holds_most(root, groups[label]):
            return label
    if any(above.name == own and _holds_most(above, groups[own]) for above in root.parents):
        return f"{root.parent.name}/{own}"  # a package that is named after its repository
    return own


def files_from(root: Path, entries: Mapping[str, Entry]) -> list[str]:
    origin = origin_of(root, entries)
    return [name for name, entry in entries.items() if entry.origin == origin]


def _holds_most(folder: Path, names: Collection[str]) -> bool:
    return 2 * sum(os.path.lexists(folder / name) for name in names) > len(names)


def _entry(row: dict[str, Any], versions: dict[str, str]) -> Entry:
    fields = {key: row.get(key, default) for key, default in _DEFAULTS.items()}
    fields["exports"] = tuple(n for n in fields["exports"] if n.replace(".", "_").isidentifier())
    fields["variants"] = tuple(map(str, fields["variants"]))
    fields["version"] = versions.get(fields["library"], "")
    if any(type(fields[key]) is not type(default) for key, default in _DEFAULTS.items()):
        raise TypeError
    return Entry(**fields)


def _row(entry: Entry) -> dict[str, Any]:
    return {key: value for key, value in vars(entry).items() if value and key != "version"}
