"""Decides which files are checked, and which project they belong to."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.settings import Settings, folders_up_to_repository
from ms_port.transpiler.source.file_kinds import holds_port, lists_requirements
from ms_port.transpiler.source.files import Tree, absolute, common_root, find_files, name_in, under

_PROJECT_MARKS = (".git", "pyproject.toml", "setup.py", "setup.cfg")


def is_left_out(settings: Settings, path: Path) -> bool:
    """Excluded files, and ports: a port inside the project is not part of it."""
    if path == settings.output or settings.excludes(path):
        return True
    if path.name.endswith("_ms"):
        origin = path.with_name(path.name.removesuffix("_ms") or path.name)
        if path.is_dir() and (origin.is_dir() or Path(f"{origin}.py").is_file()):
            return True
    return holds_port(path)


def belongs(settings: Settings, path: Path) -> bool:
    """Whether a run on the whole project would reach this path."""
    above = [absolute(path), *absolute(path).parents]
    if settings.source and not set(above) & set(settings.source):
        return False
    top = settings.folder or Path.cwd()
    inside = [folder for folder in above if not top.is_relative_to(folder)]
    return not any(is_left_out(settings, folder) for folder in inside)


def find_scope(paths: Sequence[Path], settings: Settings) -> tuple[Tree, list[str]]:
    """The project's files, and `paths` as the tree spells them."""
    named = [absolute(path) for path in paths]
    tree = find_files([*_project(named, settings), *named], (), partial(is_left_out, settings))
    chosen = [name_in(tree.root, path) for path in named]
    reported = (*tree.sources, *(finding.path for finding in tree.findings))
    if not (under(reported, chosen) or any(map(lists_requirements, named))):
        raise PortError(f"{', '.join(map(str, paths))}: no Python file found")
    return tree, chosen


def _project(named: Sequence[Path], settings: Settings) -> Sequence[Path]:
    if all(any(path.is_relative_to(source) for source in settings.source) for path in named):
        return settings.source
    root = common_root(named)
    is_whole = all(path.is_dir() for path in named) and not _is_package(root.parent)
    if is_whole:  # the same project that `convert` sees
        return []
    for folder in folders_up_to_repository(root):
        if _is_shared(folder):
            break
        if any((folder / mark).exists() for mark in _PROJECT_MARKS):
            return [folder]
    while _is_package(root) and _is_package(root.parent) and root != root.parent:
        root = root.parent
    return [] if _is_shared(root) else [root]


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").exists()


def _is_shared(folder: Path) -> bool:
    """Folders that hold everything, and so are nobody's project."""
    shared = (os.path.expanduser("~"), tempfile.gettempdir(), folder.anchor)
    return folder in {Path(path).resolve() for path in shared}
