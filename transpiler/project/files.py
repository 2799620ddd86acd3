"""Finds the files under the paths that the user gave."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path, PurePosixPath

from ms_port.transpiler.errors import PortError

SUPPORT_PACKAGE = "ms_support"
_SKIPPED_FOLDERS = frozenset(
    {".git", ".hg", ".svn", ".tox", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
)


@dataclass(frozen=True)
class Tree:
    """Paths are relative to `root`, with forward slashes."""

    root: Path
    sources: tuple[str, ...]
    others: tuple[str, ...]  # data files and links, which are copied


def module_key(path: str) -> str:
    """`a/b` for both `a/b.py` and `a/b/__init__.py`; the empty string for the root package."""
    key = path.removesuffix(".py")
    return folder_of(key) if PurePosixPath(key).name == "__init__" else key


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def join_path(*parts: str) -> str:
    return "/".join(filter(None, parts))


def find_files(
    paths: Sequence[Path],
    excluded: Collection[Path] = (),
    leaves_out: Callable[[Path], bool] = lambda path: False,
) -> Tree:
    """`excluded` and `leaves_out` apply inside the folders, not to `paths` themselves."""
    if not paths:
        raise PortError("no file or folder was given")
    for path in paths:
        if not path.exists():
            raise PortError(f"{path}: no such file or folder")
    resolved = [path.resolve() if path.is_dir() else _in_real_folder(path) for path in paths]
    root = common_root(paths)
    skipped = {path.resolve() for path in excluded}
    found = {
        file
        for path in resolved
        for file in _walk(path, lambda child: child in skipped or leaves_out(child))
    }
    sources: list[str] = []
    others: list[str] = []
    for file in sorted(found):
        relative = file.relative_to(root)
        is_ours = SUPPORT_PACKAGE in relative.parts[:-1]
        is_source = file.suffix == ".py" and file.is_file() and not is_ours
        (sources if is_source else others).append(relative.as_posix())
    if not sources:
        raise PortError(f"{', '.join(map(str, paths))}: no Python file found")
    return Tree(root, tuple(sources), tuple(others))


def common_root(paths: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([(p if p.is_dir() else p.parent).resolve() for p in paths]))


def _in_real_folder(path: Path) -> Path:
    return path.parent.resolve() / path.name


def _walk(path: Path, is_skipped: Callable[[Path], bool]) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    try:
        entries = sorted(path.iterdir())
    except OSError as error:
        raise PortError(f"{path}: {error.strerror}") from None
    for child in filterfalse(is_skipped, entries):
        if child.is_symlink() or child.is_file():
            yield child
        elif child.is_dir() and not _belongs_to_a_tool(child):
            yield from _walk(child, is_skipped)


def _belongs_to_a_tool(folder: Path) -> bool:
    return folder.name in _SKIPPED_FOLDERS or (folder / "pyvenv.cfg").exists()
