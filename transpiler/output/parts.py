"""Recognises a run that converts a part of a source whose port is already there.

Converted alone, the part would not see its base classes and callers, and would get a support
package of its own.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.output.manifest import files_from, read_manifest
from ms_port.transpiler.source.file_kinds import SOURCE_SUFFIXES, holds_port
from ms_port.transpiler.source.files import absolute, common_root


class Part(NamedTuple):
    port: Path
    project: list[Path]  # what the port was made from, and the part itself
    names: list[str]  # the part, from the project's root


def find_part(paths: Sequence[Path], out: Path) -> Part | None:
    """Such as `src/a.py` for `src_ms`, or `src/models` for `src_ms/models`."""
    root, port = common_root(paths), Path(os.path.realpath(out))
    while not holds_port(port):
        if root.name != port.name or not root.name:
            return None
        root, port = root.parent, port.parent
    named = [absolute(path) for path in paths]
    if root in named or not all(path.is_relative_to(root) for path in named):
        return None
    project = sorted({*named, *_sources_of(port, root)})
    if set(project) == set(named) or common_root(project) != root:
        return None
    return Part(port, project, [path.relative_to(root).as_posix() for path in named])


def _sources_of(port: Path, root: Path) -> set[Path]:
    """Those entries of `root` that hold code of this port."""
    with suppress(PortError):  # a damaged manifest is reported when the port is written
        names = files_from(root, read_manifest(port))
        tops = {root / name.partition("/")[0] for name in names if name.endswith(SOURCE_SUFFIXES)}
        return {top for top in tops if top.is_file() or (top.is_dir() and not top.is_symlink())}
    return set()
