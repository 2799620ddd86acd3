"""Keeps a port in step with the files that git tracks."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ms_port.transpiler.checking.scope import is_left_out
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.output.plan import Policy
from ms_port.transpiler.output.planning import is_covered
from ms_port.transpiler.output.updating import Outcome, update_port
from ms_port.transpiler.pipeline.conversion import Conversion
from ms_port.transpiler.settings import Settings
from ms_port.transpiler.source.files import Tree, common_root, find_files
from ms_port.transpiler.source.git import GitError, git


def tracked_tree(paths: Sequence[Path], out: Path, settings: Settings) -> Tree:
    """The files under `paths` that are in git's index, staged new files included."""
    root = common_root(paths)
    if root.is_relative_to(out.resolve()):
        raise PortError(f"{out} holds the source; the port needs a folder of its own")
    try:
        tracked = _tracked(root)
    except GitError as error:
        raise PortError(f"sync works on files that git tracks, and {error}") from None
    reached = tracked | {folder for path in tracked for folder in path.parents}

    def leaves_out(path: Path) -> bool:
        return path not in reached or is_left_out(settings, path)

    def kept(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(name for name in names if root / name in reached)

    try:
        tree = find_files(paths, [out], leaves_out)
    except PortError:  # Python files that are not staged yet are no error
        tree = find_files(paths, [out], partial(is_left_out, settings))
    return replace(
        tree,
        sources=kept(tree.sources),
        others=kept(tree.others),
        ignored=kept(tree.ignored),
        empty_folders=(),
        is_skipped=leaves_out,
    )


def sync(conversion: Conversion, out: Path, paths: Sequence[Path]) -> Outcome:
    """Edits are overwritten, once they are saved. Without `paths`, this is the whole source."""
    tree, committed = conversion.tree, set()
    with suppress(GitError):  # the port is outside the repository
        committed = _tracked(out.resolve())

    def is_gone(name: str) -> bool:
        """What `convert` brought from untracked files stays, for as long as it is untracked too."""
        is_wanted = os.path.lexists(tree.root / name) and out.resolve() / name not in committed
        return not is_wanted and is_covered(tree, paths or [tree.root], name)

    [folder] = git("rev-parse", "--git-path", "ms-port/edits")
    backups = Path(folder.removesuffix("\n"))
    policy = Policy(
        is_gone, force=True, link_large=False, backups=backups, is_only_source=not paths
    )
    return update_port(conversion, out, policy)


def _tracked(folder: Path) -> set[Path]:
    # In a hook, GIT_INDEX_FILE is a relative path, so git must run where we were started.
    return {Path(os.path.abspath(name)) for name in git("ls-files", "-z", "--", str(folder))}
