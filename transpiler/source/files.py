"""Finds the files under the paths that the user gave."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.findings import Finding
from ms_port.transpiler.source.file_kinds import is_source, lists_requirements
from ms_port.transpiler.source.gitignore import Ignores
from ms_port.transpiler.source.walking import Role, Walk


def _never(path: Path) -> bool:
    return False


@dataclass(frozen=True)
class Tree:
    """Paths are relative to `root`, with forward slashes. None lies under another."""

    root: Path
    sources: tuple[str, ...]
    others: tuple[str, ...]  # data files and links, which are copied
    ignored: tuple[str, ...] = ()  # data that git ignores, and large data folders: not entered
    ignored_sources: tuple[str, ...] = ()  # no part of the port
    empty_folders: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()  # on what is unreadable or too large
    # Folders outside `root` whose files belong to the project too, by the path that they get in it
    mounted: Mapping[str, Path] = field(default_factory=dict, hash=False)
    import_roots: tuple[str, ...] = ()  # the folders that are known to be on `sys.path`
    is_library: bool = False  # code that is not in sight may use it in any way
    patched: Mapping[str, bytes] = field(default_factory=dict, hash=False)  # read in place of files
    is_skipped: Callable[[Path], bool] = field(default=_never, compare=False, repr=False)

    def locate(self, path: str) -> Path:
        """Where one of the tree's files is on disk."""
        for name, place in self.mounted.items():
            if f"{path}/".startswith(f"{name}/"):
                return place / path[len(name) + 1 :]
        return self.root / path

    def joined(self, name: str, other: Tree) -> Tree:
        """With the files of another source root, as if that were the folder `name` of this one."""
        moved = {
            role: (*getattr(self, role), *(join_path(name, p) for p in getattr(other, role)))
            for role in ("sources", "others")
        }
        findings = (replace(f, path=join_path(name, f.path)) for f in other.findings)
        return replace(
            self,
            sources=moved["sources"],
            others=moved["others"],
            findings=(*self.findings, *findings),
            mounted={**self.mounted, name: other.root},
            import_roots=tuple(dict.fromkeys([*self.import_roots, folder_of(name)])),
        )

    def opened(self, paths: Iterable[str]) -> Tree:
        """With these ignored files as sources, and the packages that they lie in."""
        walk = Walk(self.root, self.is_skipped)
        walk.findings.update(self.findings)
        walk.found += [(path, role) for role in Role for path in getattr(self, role.value)]
        _open(walk, set(paths))
        return replace(_tree_of(walk), mounted=self.mounted, import_roots=self.import_roots)


def module_key(path: str) -> str:
    """`a/b` for both `a/b.py` and `a/b/__init__.py`; the empty string for the root package.

    A notebook, stub or script without a suffix has a key that no import can spell.
    """
    if not path.endswith(".py"):
        return join_path(folder_of(path), "<{}>".format(PurePosixPath(path).name.replace(".", "|")))
    key = path.removesuffix(".py")
    return folder_of(key) if PurePosixPath(key).name == "__init__" else key


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def folders_above(names: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for name in names:
        while (name := folder_of(name)) and name not in found:
            found.add(name)
    return found


def join_path(*parts: str) -> str:
    return "/".join(filter(None, parts))


def name_in(root: Path, path: Path) -> str:
    """As a `Tree` spells it, which for the root itself is the empty string."""
    return "/".join(path.relative_to(root).parts)


def under(paths: Iterable[str], named: Collection[str]) -> list[str]:
    """The paths that are among `named`, or in one of its folders. The root is named by ""."""
    starts = tuple(f"{name}/" if name else "" for name in named)
    return [path for path in paths if f"{path}/".startswith(starts)]


def can_be_checked(path: Path) -> bool:
    return path.is_dir() or (path.is_file() and (is_source(path) or lists_requirements(path)))


def find_files(
    paths: Sequence[Path],
    excluded: Collection[Path] = (),
    leaves_out: Callable[[Path], bool] = _never,
) -> Tree:
    """`excluded`, `leaves_out` and .gitignore apply inside the folders, not to `paths` itself."""
    if not paths:
        raise PortError("no file or folder was given")
    for path in paths:
        _check_named(path)
    root, skipped = common_root(paths), {path.resolve() for path in excluded}
    walk = Walk(root, partial(_is_skipped, skipped, leaves_out))
    known: set[str] = set()
    for path in sorted(set(map(absolute, paths)), key=lambda path: (path.is_file(), path)):
        if path.relative_to(root).as_posix() not in known:
            known.update(_walk_named(walk, path))
    tree = _tree_of(walk)
    if not (tree.sources or any(finding.code == "MP603" for finding in tree.findings)):
        cause = f" ({tree.findings[0].path}: {tree.findings[0].message})" if tree.findings else ""
        named = ", ".join(str(shown(path)) for path in paths)
        raise PortError(f"{named}: no Python file found{cause}")
    return tree


def common_root(paths: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([(p if p.is_dir() else p.parent).resolve() for p in paths]))


def absolute(path: Path) -> Path:
    """A link to a file keeps its own name, as it does in a `Tree`."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def shown(path: Path) -> Path:
    """An absolute path as the user would spell it."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _is_skipped(excluded: set[Path], leaves_out: Callable[[Path], bool], path: Path) -> bool:
    return path in excluded or leaves_out(path)


def _check_named(path: Path) -> None:
    if not os.path.exists(path):
        raise PortError(f"{path}: no such file or folder")
    if not (path.is_dir() or path.is_file()):
        raise PortError(f"{path}: this is not a regular file")


def _walk_named(walk: Walk, path: Path) -> list[str]:
    """Overrules what the walk of a folder above made of the path. Returns the sources in it."""
    name = name_in(walk.root, path)
    _open(walk, {name}, as_code=False)
    stale = set(under((found for found, _ in walk.found), [name]))
    walk.found = [entry for entry in walk.found if entry[0] not in stale]
    start = len(walk.found)
    if path.is_dir():
        walk.folder(path, Ignores.for_named(path))
    else:
        walk.file(path)
    roles = {role for _, role in walk.found[start:]}
    if Role.SOURCE not in roles and roles & {Role.IGNORED, Role.IGNORED_SOURCE}:
        del walk.found[start:]  # as under `vendor/*`, which ignores all but the folder itself
        walk.folder(path, None)
    return [found for found, role in walk.found[start:] if role is Role.SOURCE]


def _open(walk: Walk, wanted: set[str], as_code: bool = True) -> None:
    """Enter the ignored folders above the wanted paths. `as_code` takes in their packages."""
    above = folders_above(wanted)
    pending, walk.found = walk.found, []
    while pending:
        name, role = pending.pop()
        if role is Role.IGNORED_SOURCE and name in wanted:
            walk.file(walk.root / name)
        elif role is Role.IGNORED and name in above:
            is_package = as_code and os.path.exists(walk.root / name / "__init__.py")
            for entry in walk.entries(walk.root / name):
                inner = join_path(name, entry.name)
                if not entry.is_dir(follow_symlinks=False):
                    walk.file(Path(entry.path), not (is_package or inner in wanted))
                    continue
                if is_package and os.path.exists(Path(entry.path, "__init__.py")):
                    above.add(inner)
                pending.append((inner, Role.IGNORED))
        else:
            walk.found.append((name, role))


def _tree_of(walk: Walk) -> Tree:
    found = walk.by_role()
    listed: dict[str, Any] = {
        role.value: tuple(sorted(set(found[role]), key=lambda path: path.split("/")))
        for role in Role
    }
    findings = tuple(sorted(walk.findings))
    return Tree(walk.root, **listed, findings=findings, is_skipped=walk.is_skipped)
