"""Finds the files that git could not restore, were they overwritten."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from ms_port.transpiler.source.git import GitError, git, repository_of


def beyond_restoring(root: Path, names: Collection[str]) -> dict[str, str]:
    """Those of these files whose present content git does not hold, each with the reason."""
    by_repository = defaultdict(list)
    for name in names:
        by_repository[repository_of((root / name).parent) or root].append(name)
    found: dict[str, str] = {}
    for top, listed in by_repository.items():
        try:
            tags = _tags(top)
        except GitError as error:
            found |= dict.fromkeys(listed, str(error))
            continue
        for name in listed:
            path = root / name
            if not Path(os.path.realpath(path)).is_relative_to(top):
                found[name] = "a link out of the repository"
            elif reason := _reason(tags[path.relative_to(top).as_posix()]):
                found[name] = reason
    return dict(sorted(found.items()))


def _tags(top: Path) -> defaultdict[str, str]:
    tags: defaultdict[str, str] = defaultdict(str)
    for line in git("ls-files", "-z", "-v", "--cached", "--modified", folder=top):
        tags[line[2:]] += line[0]
    return tags


def _reason(tags: str) -> str | None:
    if not tags:
        return "untracked or ignored"
    if not tags.isupper() or "S" in tags:
        return "marked assume-unchanged or skip-worktree, so git does not see its changes"
    return None if tags == "H" else "has changes that are not committed"
