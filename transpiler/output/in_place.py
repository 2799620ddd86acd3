"""Replaces the user's files with their ports, all of them or none.

A project that is half ported would convert differently, since each file's port depends on the
others. So every new file is first written beside the old one, and only then are they renamed. A
journal lets the next run finish the renaming, or clear up.
"""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ms_port.transpiler.atomic import discard, explained, locked, put, scratch_of
from ms_port.transpiler.bundle.package import files_written
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.output.contents import Text, digest_at
from ms_port.transpiler.output.manifest import JOURNAL, stays_inside
from ms_port.transpiler.output.port_folder import PortFolder, remove_files
from ms_port.transpiler.output.restoring import beyond_restoring
from ms_port.transpiler.output.support_files import plan_support, refuse_own_package
from ms_port.transpiler.output.unrecorded import unedited_support
from ms_port.transpiler.pipeline.conversion import Conversion
from ms_port.transpiler.source.files import name_in, shown

FORMAT_VERSION = 1
_MOST_NAMED = 20


def write_in_place(conversion: Conversion, force: bool = True) -> None:
    """With `force=False`, refuse if a file would be replaced that git could not restore."""
    root = conversion.tree.root
    if conversion.libraries:
        raise PortError("libraries are converted only into a folder of the port's own; use --out")
    with locked(root), explained("update", root):
        _recover(root)
        refuse_own_package(conversion)
        support = _support(conversion)
        files, stale = _replacements(conversion, support), _stale(conversion, support)
        _refuse_obstacles(root, files)
        if not force:
            _refuse_losses(conversion, files, stale)
        if files:
            _replace_all(root, files)
        remove_files(root, stale)


def finish_interrupted(root: Path) -> int:
    """Call this before the files are read. Returns how many an earlier run had left to rename."""
    with locked(root), explained("update", root):
        return _recover(root)


def _support(conversion: Conversion) -> dict[str, Text]:
    """It keeps every name that it had, for the files that were ported earlier."""
    if not conversion.support_names:
        return {}
    root, package = conversion.tree.root, conversion.support_path
    return plan_support(conversion, root, {}, lambda name: True, edited_packages=[package])


def _stale(conversion: Conversion, support: Collection[str]) -> list[str]:
    """Files of the earlier package. Left there, `optim/` would hide a new `optim.py`."""
    root = conversion.tree.root
    earlier = files_written(root / conversion.support_path) if support else ()
    names = {name_in(root, path) for path in earlier}.difference(support)
    return sorted(name for name in names if not PortFolder(root, {}).obstacle_to(name))


def _replacements(conversion: Conversion, support: Mapping[str, Text]) -> dict[str, Text]:
    root, files = conversion.tree.root, dict(support)
    changed = {root / file.path: file for file in conversion.files if file.changed}
    for path, file in changed.items():
        target = changed.get(Path(os.path.realpath(path))) if path.is_symlink() else None
        if not (target and target.content == file.content):  # else the link can stay a link
            files[file.path] = Text(file.content, path, file.original)
    return {name: text for name, text in files.items() if not text.is_at(root / name)}


def _refuse_obstacles(root: Path, names: Iterable[str]) -> None:
    folder = PortFolder(root, {})
    for name in names:
        if obstacle := folder.obstacle_to(name):
            what = "a link" if (root / obstacle).is_symlink() else "a file"
            raise PortError(f"{root / obstacle} is {what}, where the port needs a folder; move it")
        if folder.has_folder(name):
            raise PortError(f"{root / name} is a folder, where the port needs a file; move it")


def _refuse_losses(conversion: Conversion, files: Mapping[str, Text], stale: list[str]) -> None:
    root = conversion.tree.root
    unedited = unedited_support(conversion, root)
    present = [name for name in files if name not in unedited and os.path.lexists(root / name)]
    losses = beyond_restoring(root, [*present, *(name for name in stale if name not in unedited)])
    for name in present:
        if files[name].original not in (None, _content_of(root / name)):
            losses[name] = "changed while it was being converted"
    if losses:
        lines = [f"  {shown(root / name)}: {why}" for name, why in losses.items()]
        if len(lines) > _MOST_NAMED:
            lines[_MOST_NAMED:] = [f"  and {len(lines) - _MOST_NAMED:,} more"]
        head = "nothing was changed, because git could not restore these files:"
        advice = "Commit them first, write the port elsewhere with --out, or add --force."
        raise PortError("\n".join([head, *lines, advice]))


def _content_of(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _replace_all(root: Path, files: Mapping[str, Text]) -> None:
    digests = {name: [digest_at(root / name), text.digest] for name, text in files.items()}
    journal = json.dumps({"version": FORMAT_VERSION, "files": digests})
    put(root / JOURNAL, Text(journal.encode()).create)
    try:
        for name, text in files.items():
            with explained("write", root / name):
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                discard(scratch_of(root / name))
                text.create(scratch_of(root / name))
    except BaseException:
        _clear_up(root, files)
        raise
    _rename(root, files)
    (root / JOURNAL).unlink()


def _recover(root: Path) -> int:
    """Finishes a run that had begun to rename, unless its files have changed since."""
    discard(scratch_of(root / JOURNAL))
    if not os.path.lexists(root / JOURNAL):
        return 0
    digests = _read_journal(root)
    left = [name for name, (_, new) in digests.items() if digest_at(root / name) != new]
    can_finish = len(left) < len(digests) and all(
        (digest_at(root / name), digest_at(scratch_of(root / name))) == digests[name]
        for name in left
    )
    if can_finish:
        _rename(root, left)
    _clear_up(root, digests)
    return len(left) if can_finish else 0


def _read_journal(root: Path) -> dict[str, tuple[str | None, str]]:
    folder = PortFolder(root, {})
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        stored = json.loads((root / JOURNAL).read_bytes())
        if stored["version"] == FORMAT_VERSION:
            return {
                name: (old, new)
                for name, (old, new) in stored["files"].items()
                if stays_inside(name) and not folder.obstacle_to(name)
            }
    raise PortError(f"{root / JOURNAL} is damaged or from a newer ms-port; delete it and run again")


def _rename(root: Path, names: Iterable[str]) -> None:
    for name in names:
        with explained("write", root / name):
            os.replace(scratch_of(root / name), root / name)


def _clear_up(root: Path, names: Iterable[str]) -> None:
    for name in names:
        discard(scratch_of(root / name))
        with suppress(OSError):  # removes only folders that were made for the scratch file
            os.removedirs((root / name).parent)
    discard(root / JOURNAL)
