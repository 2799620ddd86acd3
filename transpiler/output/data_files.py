"""Decides how each file that is not converted reaches the port: as a copy or as a link.

Links are for what is large, and a link to a folder, through which even `ms_support.save` would
write, is the last resort. originals.py then takes back those that are not safe.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ms_port.transpiler.atomic import explained, is_scratch
from ms_port.transpiler.output.contents import Copy, Link, is_plain_folder
from ms_port.transpiler.output.manifest import JOURNAL
from ms_port.transpiler.source.file_kinds import MANIFEST, SOURCE_SUFFIXES, is_foreign
from ms_port.transpiler.source.files import (
    Tree,
    folder_of,
    folders_above,
    join_path,
    name_in,
    under,
)

LARGEST_COPY = 16 << 20
COPIED_IN_ALL = 256 << 20
MOST_FILES = 5000  # in a folder that is copied, those of its subfolders included
_FILES_WORTH_A_LINK = 50
CHECKPOINTS = (".pt", ".pth", ".ckpt", ".safetensors", ".pth.tar", ".pt.tar")


@dataclass
class DataFiles:
    contents: dict[str, Copy | Link] = field(default_factory=dict)
    empty_folders: list[str] = field(default_factory=list)
    ignored_sources: list[str] = field(default_factory=list)  # these are no part of the port
    can_link: bool = True
    lost_links: list[str] = field(default_factory=list)  # if it cannot: those with no copy

    @property
    def links(self) -> dict[str, Link]:
        return {name: item for name, item in self.contents.items() if isinstance(item, Link)}


@dataclass
class _Haul:
    """What a folder brings to the port."""

    files: list[str] = field(default_factory=list)
    linked_folders: list[str] = field(default_factory=list)
    empty_folders: list[str] = field(default_factory=list)
    checkpoints: int = 0

    @property
    def weight(self) -> int:
        """Ten linked subfolders are as many as are worth linking one by one."""
        return len(self.files) + len(self.linked_folders) * (MOST_FILES // 10)

    @property
    def holds_checkpoints(self) -> bool:
        """Thousands of them are a data set, which a program only reads."""
        return 0 < self.checkpoints <= MOST_FILES

    def add(self, other: _Haul) -> None:
        self.files += other.files
        self.linked_folders += other.linked_folders
        self.empty_folders += other.empty_folders
        self.checkpoints += other.checkpoints


def plan_data(tree: Tree, port: Path, part: Sequence[str], link_large: bool) -> DataFiles:
    """With a `part`, only for the files under those paths."""
    if part:
        tree = _narrowed(tree, part)
    gatherer = _Gatherer(tree, port, link_large)
    haul = gatherer.gather("")
    plan = DataFiles({}, haul.empty_folders, sorted(gatherer.ignored_sources))
    links, sizes = [], {}
    for name in haul.files:
        path = tree.root / name
        if folder_of(name) in gatherer.unwalked and tree.is_skipped(path):
            continue
        if path.is_symlink():
            links.append(name)
        elif path.is_file():
            with explained("read", path):
                sizes[name] = path.stat().st_size
    linked, room = list(haul.linked_folders), COPIED_IN_ALL
    for name, size in sorted(sizes.items(), key=lambda item: (item[1], item[0])):
        fits = size <= min(LARGEST_COPY, room) and os.access(tree.root / name, os.R_OK)
        if fits or not link_large:
            plan.contents[name] = Copy(tree.root / name)
            room -= size
        else:
            linked.append(name)
    for name in linked:
        plan.contents[name] = Link(_route(port / name, tree.root / name), tree.root / name)
    present = {*tree.sources, *sizes, *linked, *haul.empty_folders}
    present |= folders_above(present) | {""}

    def is_in_port(name: str) -> bool:
        return name in present or (bool(part) and os.path.lexists(port / name))

    for name in links:
        plan.contents[name] = _relinked(tree.root, port, name, is_in_port)
    return plan


def without_links(tree: Tree, port: Path, part: Sequence[str]) -> DataFiles:
    """For a file system that has no links."""
    plan = replace(plan_data(tree, port, part, link_large=False), can_link=False)
    for name, link in plan.links.items():
        if os.path.isfile(link.source):
            plan.contents[name] = Copy(link.source)
        else:
            del plan.contents[name]
            plan.lost_links.append(name)
    return plan


class _Gatherer:
    def __init__(self, tree: Tree, port: Path, may_link: bool) -> None:
        self.root, self.port, self.may_link = tree.root, port, may_link
        self.is_skipped, self.empty = tree.is_skipped, set(tree.empty_folders)
        self.unwalked = {name for name in tree.ignored if is_plain_folder(tree.root / name)}
        self.ignored_sources = list(tree.ignored_sources)
        names = [*tree.others, *tree.ignored]
        self.files, self.folders = defaultdict(list), defaultdict(list)
        for name in names:
            if name not in self.unwalked:
                self.files[folder_of(name)].append(name)
        for name in sorted(self.unwalked | self.empty | folders_above([*names, *self.empty])):
            self.folders[folder_of(name)].append(name)
        inside = [port.relative_to(self.root).as_posix()] if port.is_relative_to(self.root) else []
        self.never_linked = folders_above([*tree.sources, *inside]) | {""}

    def gather(self, folder: str) -> _Haul:
        try:
            files, subfolders = self._listing(folder)
        except OSError:
            return _Haul(linked_folders=[folder] if self.may_link else [])
        if folder in self.empty:
            return _Haul(empty_folders=[folder])
        files = [name for name in files if not _is_bookkeeping(name.rpartition("/")[2])]
        checkpoints = sum(name.endswith(CHECKPOINTS) for name in files)
        whole, parts = _Haul(list(files), checkpoints=checkpoints), {}
        for subfolder in subfolders:
            if whole.weight > MOST_FILES and self._can_link(folder, whole):
                break  # a data set is not read to its end
            parts[subfolder] = self.gather(subfolder)
            whole.add(parts[subfolder])
        if whole.weight <= MOST_FILES:
            return whole
        if self._can_link(folder, whole):
            return _Haul(linked_folders=[folder])
        return self._lightened(_Haul(files, checkpoints=checkpoints), parts)

    def _lightened(self, haul: _Haul, parts: dict[str, _Haul]) -> _Haul:
        """A crowded folder that must stay a folder has its fullest subfolders linked."""
        excess = sum(len(part.files) for part in (haul, *parts.values())) - MOST_FILES
        for name, part in sorted(parts.items(), key=lambda item: -len(item[1].files)):
            if excess > 0 and len(part.files) > _FILES_WORTH_A_LINK and self._can_link(name, part):
                excess -= len(part.files)
                part = _Haul(linked_folders=[name])
            haul.add(part)
        return haul

    def _can_link(self, folder: str, haul: _Haul) -> bool:
        return self.may_link and folder not in self.never_linked and not haul.holds_checkpoints

    def _listing(self, folder: str) -> tuple[list[str], list[str]]:
        if folder not in self.unwalked:
            return self.files[folder], self.folders[folder]
        with os.scandir(self.root / folder) as listing:
            entries = list(listing)
        if not entries:
            self.empty.add(folder)
        files: list[str] = []
        subfolders = []
        for entry in entries:
            name = join_path(folder, entry.name)
            if not entry.is_dir(follow_symlinks=False):
                (self.ignored_sources if name.endswith(SOURCE_SUFFIXES) else files).append(name)
            elif not self._is_foreign(Path(entry.path)):
                subfolders.append(name)
        self.unwalked.update(subfolders)
        return sorted(files), sorted(subfolders)

    def _is_foreign(self, folder: Path) -> bool:
        return folder == self.port or is_foreign(folder) or self.is_skipped(folder)


def _narrowed(tree: Tree, part: Sequence[str]) -> Tree:
    return replace(
        tree,
        others=tuple(under(tree.others, part)),
        ignored=tuple(under(tree.ignored, part)),
        ignored_sources=tuple(under(tree.ignored_sources, part)),
        empty_folders=tuple(under(tree.empty_folders, part)),
    )


def _is_bookkeeping(name: str) -> bool:
    """A `.git` file would make the port a second work tree of the source's repository."""
    return name in (MANIFEST, JOURNAL, ".git") or is_scratch(name)


def _relinked(root: Path, port: Path, name: str, is_in_port: Callable[[str], bool]) -> Link:
    """A link of the source's own. It leads to the port's file if the port has one."""
    path = root / name
    with explained("read", path):
        spelled = os.readlink(path)
    target = Path(os.path.realpath(path))
    if target.is_relative_to(root):
        inner = name_in(root, target)
        if is_in_port(inner) or not os.path.exists(target):
            return Link(os.path.relpath(target, path.parent), path, is_shared=False)
    return Link(spelled if os.path.isabs(spelled) else _route(port / name, target), path)


def _route(link: Path, target: Path) -> str:
    """Relative, so that source and port can move together, unless they have nothing in common."""
    is_near = link.parts[:2] == target.parts[:2]
    return os.path.relpath(target, link.parent) if is_near else str(target)
