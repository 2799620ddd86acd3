"""Keeps the user's files out of a running port's reach, by copying what it would only link to.

Any library can write through a link, and the source does not show which will. So a link that leads
out of the port stays only if nothing there can be written, or if the user allows it.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ms_port.transpiler.atomic import discard, scratch_of
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.output.contents import BulkCopy, Link, clone
from ms_port.transpiler.output.data_files import DataFiles
from ms_port.transpiler.output.port_folder import PortFolder
from ms_port.transpiler.source.file_kinds import MANIFEST, is_foreign, is_tool_folder
from ms_port.transpiler.source.files import shown

MOST_BYTES = 4 << 30  # that are really copied; a file system that can share blocks has no limit
MOST_FILES = 50_000
_MOST_NAMED = 10


class _Uncopyable(Exception):
    pass


@dataclass
class _Load:
    """What stands in for one link."""

    files: dict[str, BulkCopy] = field(default_factory=dict)
    empty_folders: list[str] = field(default_factory=list)
    size: int = 0


def with_copies(
    data: DataFiles, port: Path, is_allowed: Callable[[str], bool]
) -> tuple[DataFiles, dict[str, str]]:
    """Also gives the links that are left though they are not safe, each with the reason."""
    data = replace(data, contents=dict(data.contents), empty_folders=list(data.empty_folders))
    loads, unsafe = {}, {}
    for name, link in data.links.items():
        if link.is_shared and is_allowed(name):
            data.contents[name] = replace(link, is_allowed=True)
        elif link.is_shared and _can_be_changed(link.source):
            try:
                loads[name] = _load_of(name, link, port)
            except _Uncopyable as reason:
                unsafe[name] = str(reason)
    room, places = MOST_BYTES, MOST_FILES
    for name, load in sorted(loads.items(), key=lambda item: (item[1].size, item[0])):
        size = load.size if load.size <= room or not _can_clone(load, port) else 0
        if size > room or len(load.files) > places:
            files = f" in {len(load.files):,} files" if len(load.files) > 1 else ""
            unsafe[name] = f"{load.size / (1 << 20):,.0f} MiB{files}"
            continue
        room, places = room - size, places - len(load.files)
        del data.contents[name]
        data.contents |= load.files
        data.empty_folders += load.empty_folders
    return data, dict(sorted(unsafe.items()))


def is_link_allowed(root: Path, port: PortFolder, linkable: Sequence[Path], name: str) -> bool:
    """A link that was allowed once, or that the user made, stays until it is deleted."""
    target = Path(os.path.realpath(root / name))
    for folder in (path.resolve() for path in linkable):
        if (root / name).is_relative_to(folder) or target.is_relative_to(folder):
            return True
    entry, path = port.entries.get(name), port.path / name
    is_linked = path.is_symlink() and os.path.realpath(path) == str(target)
    return is_linked and (not (entry and entry.link) or entry.allowed)


def refusal(root: Path, unsafe: dict[str, str]) -> PortError:
    lines = [f"  {shown(root / name)}: {reason}" for name, reason in unsafe.items()]
    if len(lines) > _MOST_NAMED:
        lines[_MOST_NAMED:] = [f"  and {len(lines) - _MOST_NAMED:,} more"]
    head = (
        "nothing was written. A running port could change this data through a link, and it is not"
        f" copied (the limits are {MOST_BYTES >> 30} GiB and {MOST_FILES:,} files in all):"
    )
    advice = (
        "If the program only reads it, add --link PATH, for each or for a folder above them."
        " Or make it read-only, copy it into the port yourself, or put it in the `exclude` setting."
    )
    return PortError("\n".join([head, *lines, advice]))


def _can_be_changed(path: Path) -> bool:
    if not path.is_dir():
        return path.is_file() and os.access(path, os.W_OK)
    if is_tool_folder(path.resolve()):
        return False
    if sys.platform != "win32" and os.statvfs(path).f_flag & os.ST_RDONLY:
        return False
    return any(
        os.access(os.path.join(folder, name), os.W_OK)
        for folder, _, files in os.walk(path)
        for name in (".", *files)
    )


def _load_of(name: str, link: Link, port: Path) -> _Load:
    load = _Load()
    try:
        for inner, path in _files_at(name, link.source, (port, link.source.parent)):
            if path.is_dir():
                load.empty_folders.append(inner)
                continue
            if not os.access(path, os.R_OK):
                raise _Uncopyable(f"{shown(path)} cannot be read")
            load.files[inner] = BulkCopy(path)
            load.size += path.stat().st_size
            if len(load.files) > MOST_FILES:  # a data set is not read to its end
                raise _Uncopyable(f"over {MOST_FILES:,} files")
    except OSError as error:
        raise _Uncopyable(f"{error.filename}: {error.strerror}") from None
    return load


def _files_at(name: str, path: Path, around: tuple[Path, ...]) -> Iterator[tuple[str, Path]]:
    """Empty folders too. Links are followed."""
    if path.is_file():
        yield name, path
    elif path.is_dir():
        real = path.resolve()
        if any(folder.is_relative_to(real) for folder in around):
            raise _Uncopyable(f"{shown(path)} leads to a folder that holds it, or holds the port")
        entries = [each for each in sorted(os.listdir(path)) if each != ".git"]
        if not entries:
            yield name, path
        for entry in (path / each for each in entries):
            if not (entry.is_dir() and is_foreign(entry)):
                yield from _files_at(f"{name}/{entry.name}", entry, (*around, real))


def _can_clone(load: _Load, port: Path) -> bool:
    probe = scratch_of(port / MANIFEST)
    try:
        return clone(next(iter(load.files.values())).source, probe)
    finally:
        discard(probe)
