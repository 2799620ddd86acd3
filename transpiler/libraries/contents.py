"""Which of a library's files a port gets."""

from __future__ import annotations

import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ms_port.transpiler.libraries.installed import Library

_BINARY = re.compile(r"\.(?:so(?:\.\d+)*|pyd|dll|dylib)$")
_TORCH_BINARY = re.compile(rb"lib(?:torch|c10)[\w.]*\.(?:so|dylib)|(?:torch_cpu|c10)\.dll")
_LICENCE = re.compile(r"(?i)(?:licen[cs]e|copying|notice)\b")
# These tell where and how it was installed, and would let pip remove files from the port.
_OF_THE_INSTALLATION = ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "SOURCES.txt")


def files_of(library: Library) -> dict[str, Path]:
    """By their paths from the folder that it is imported from."""
    paths = _files_under(library.path) if library.path.is_dir() else [library.path]
    return {path.relative_to(library.path.parent).as_posix(): path for path in paths}


def is_built_on_torch(path: Path) -> bool:
    """Whether it is a compiled extension that cannot be loaded without torch."""
    if not (_BINARY.search(path.name) and path.stat().st_size):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return _TORCH_BINARY.search(data) is not None


def metadata_of(library: Library) -> dict[str, Path]:
    """Its distribution's metadata and licences, by their paths beside the library."""
    found = {}
    if library.distribution:
        folder = library.distribution.folder
        for path in _files_under(folder):
            if path.name not in _OF_THE_INSTALLATION:
                found[path.relative_to(folder.parent).as_posix()] = path
    if library.path.is_dir() and not any(_LICENCE.match(path.name) for path in found.values()):
        # A checkout keeps its licence at the top.
        top = library.path.parent
        top = top.parent if top.name == "src" else top
        beside = (path for path in top.iterdir() if _LICENCE.match(path.name) and path.is_file())
        found |= {f"{library.name}/{path.name}": path for path in sorted(beside)}
    return found


def _files_under(top: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(top):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__", ".git"})
        yield from filter(Path.is_file, (Path(folder, name) for name in sorted(names)))
