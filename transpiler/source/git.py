"""Asks git about the user's files. It changes nothing in the repository."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from ms_port.transpiler.errors import PortError


class GitError(PortError):
    """git is missing, or refused."""


def git(*arguments: str, folder: Path | None = None, outside_hook: bool = False) -> list[str]:
    """The NUL-separated fields that a command prints.

    A hook's variables are about the folder in which it started; `outside_hook` drops them.
    """
    settings = ["-c", "core.fileMode=false", "-c", "core.fsmonitor=false"]
    variables = {k: v for k, v in os.environ.items() if not (outside_hook and k.startswith("GIT_"))}
    command = ["git", "--literal-pathspecs", *settings, *arguments]
    try:
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=True)
    except OSError:
        raise GitError("git was not found") from None
    except subprocess.CalledProcessError as error:
        cause = error.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise GitError(f"git says: {cause.removeprefix('fatal: ')}") from None
    return [os.fsdecode(field) for field in done.stdout.split(b"\0") if field]


def merge_files(folder: Path, ours: str, base: str, theirs: str) -> bytes:
    """The merge of three files, with conflicts marked by their names. It needs no repository."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "merge-file", "--stdout", ours, base, theirs]
    try:
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True)
    except OSError:
        raise GitError("merging needs git, which was not found") from None
    if not 0 <= done.returncode < 128:  # up to there, it counts conflicts
        raise GitError(f"git says: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def is_repository(folder: Path) -> bool:
    return os.path.exists(folder / ".git")


def repository_of(folder: Path) -> Path | None:
    """The nearest, so that a submodule answers for its own files."""
    return next(filter(is_repository, (folder, *folder.parents)), None)
