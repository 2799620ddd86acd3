"""Keeps a port in step with the files that git tracks."""

from __future__ import annotations

import filecmp
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ms_port.transpiler.checking.scope import MANIFEST, is_left_out
from ms_port.transpiler.conversion import Conversion
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.output import write_file, write_tree
from ms_port.transpiler.project.files import Tree, find_files
from ms_port.transpiler.settings import Settings

FORMAT_VERSION = 1


def tracked_tree(paths: Sequence[Path], out: Path, settings: Settings) -> Tree:
    """The files under `paths` that are in git's index, staged new files included."""
    tree = find_files(paths, [out], lambda path: is_left_out(settings, path))
    if tree.root.is_relative_to(out.resolve()):
        raise PortError(f"{out} holds the source; the port needs a folder of its own")
    # In a hook, GIT_INDEX_FILE is a relative path, so git must run where we were started.
    command = ["git", "--literal-pathspecs", "ls-files", "-z", "--", str(tree.root)]
    try:
        listing = subprocess.run(command, capture_output=True, check=True).stdout
    except FileNotFoundError:
        raise PortError("sync needs git, which was not found") from None
    except subprocess.CalledProcessError as error:
        cause = error.stderr.decode(errors="replace").strip()
        raise PortError(f"sync works on files that git tracks, and git says: {cause}") from None
    tracked = {os.path.abspath(os.fsdecode(name)) for name in listing.split(b"\0")}

    def kept(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in names if str(tree.root / name) in tracked)

    return replace(tree, sources=kept(tree.sources), others=kept(tree.others))


def sync(conversion: Conversion, out: Path) -> list[tuple[str, str]]:
    """Returns what was done to which file. Only files that an earlier sync wrote are removed."""
    try:
        with tempfile.TemporaryDirectory() as scratch:
            return list(_sync(conversion, Path(scratch), out))
    except OSError as error:
        raise PortError(f"cannot update {error.filename or out}: {error.strerror}") from None


def _sync(conversion: Conversion, fresh: Path, out: Path) -> Iterator[tuple[str, str]]:
    tree, written_before = conversion.tree, _read_manifest(out)
    names = sorted({*tree.sources, *tree.others, *conversion.support})
    write_tree(conversion, fresh)
    for name in sorted(written_before.difference(names)):
        stale = out / name
        if stale.parent.resolve().is_relative_to(out.resolve()) and os.path.lexists(stale):
            stale.unlink()
            with suppress(OSError):  # fails at the first folder that is not empty
                os.removedirs(stale.parent)
            yield "removed", name
    manifest = json.dumps({"version": FORMAT_VERSION, "files": names}, indent=1)
    write_file(fresh / MANIFEST, f"{manifest}\n".encode())
    for name in (*names, MANIFEST):
        new, old = fresh / name, out / name
        if not _is_same(new, old):
            action = "updated" if os.path.lexists(old) else "added"
            old.parent.mkdir(parents=True, exist_ok=True)
            old.unlink(missing_ok=True)
            shutil.move(new, old)
            yield action, name


def _is_same(new: Path, old: Path) -> bool:
    if new.is_symlink() or old.is_symlink():
        return new.resolve() == old.resolve()
    same_mode = os.access(new, os.X_OK) == os.access(old, os.X_OK)
    return old.is_file() and same_mode and filecmp.cmp(new, old, shallow=False)


def _read_manifest(out: Path) -> set[str]:
    path = out / MANIFEST
    if not path.exists():
        return set()
    with suppress(ValueError, KeyError, TypeError):
        stored = json.loads(path.read_bytes())
        if stored["version"] == FORMAT_VERSION:
            return set(map(str, stored["files"]))
    raise PortError(f"{path} is damaged or from a newer ms-port; delete it and run again")
