"""What git ignores, asked one folder at a time, so that an ignored folder is never entered."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ms_port.transpiler.source.git import GitError, git, is_repository


class _Rule(NamedTuple):
    folder: str  # of the file that states it, with a final slash
    regex: re.Pattern[str]
    ignores: bool  # False after `!`
    only_folders: bool

    def matches(self, path: str, is_folder: bool) -> bool:
        found = (is_folder or not self.only_folders) and self.regex.match(path[len(self.folder) :])
        # pathspec also matches all that lies under a match, and says so with a group.
        return bool(found and found.lastindex is None)


class _Index:
    def __init__(self, repository: Path) -> None:
        self.repository = repository

    @cached_property
    def tracked(self) -> set[str]:
        """The files, and the folders above them. Without git, nothing counts as tracked."""
        found: set[str] = set()
        with suppress(GitError):
            for name in git("ls-files", "-z", folder=self.repository, outside_hook=True):
                while name and name not in found:
                    found.add(name)
                    name = name.rpartition("/")[0]
        return found


@dataclass(frozen=True)
class Ignores:
    """The rules that hold for the entries of one folder."""

    rules: tuple[_Rule, ...] = ()  # the first that matches decides
    index: _Index | None = None
    everything: bool = False  # in an ignored folder that is entered for its tracked files

    @classmethod
    def for_named(cls, folder: Path) -> Ignores:
        """Naming an ignored folder lifts the rules from above it."""
        upward = [folder, *folder.parents]
        top = next((n for n, above in enumerate(upward) if is_repository(above)), 0)
        ignores = cls().inside(upward[top])
        for below in reversed(upward[:top]):
            if ignores.matches(below, is_folder=True):
                return cls(index=ignores.index).inside(folder)
            ignores = ignores.inside(below)
        return ignores

    def inside(self, folder: Path) -> Ignores:
        """The rules for a folder that is among this one's entries."""
        own = _read_rules(folder / ".gitignore", folder)
        if is_repository(folder):
            return Ignores(own + _read_rules(_exclude_file(folder), folder), _Index(folder))
        return replace(self, rules=own + self.rules, everything=self.matches(folder, True))

    def matches(self, path: Path, is_folder: bool) -> bool:
        text = path.as_posix()
        verdicts = (rule.ignores for rule in self.rules if rule.matches(text, is_folder))
        return self.everything or next(verdicts, False)

    def hides(self, path: Path, is_folder: bool) -> bool:
        """Whether a pattern matches, and git tracks neither the path nor anything under it."""
        if not self.matches(path, is_folder):
            return False
        index = self.index
        return not index or path.relative_to(index.repository).as_posix() not in index.tracked


def _exclude_file(repository: Path) -> Path:
    """In a submodule or a second work tree, `.git` is a file that names the real folder."""
    folder = repository / ".git"
    for pointer in (".git", "commondir"):
        holder = repository if pointer == ".git" else folder
        if text := _text_of(holder / pointer):
            folder = holder / text.removeprefix("gitdir:").strip()
    return folder / "info" / "exclude"


def _text_of(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            return file.read_bytes().decode("utf-8-sig", "surrogateescape")
    return ""


def _read_rules(file: Path, folder: Path) -> tuple[_Rule, ...]:
    text = _text_of(file)
    if not text:
        return ()
    from pathspec import GitIgnoreSpec  # slow to import

    rules, start = [], f"{folder.as_posix().rstrip('/')}/"
    for line in reversed(re.split(r"\r?\n", text)):
        only_folders = line.rstrip(" ").endswith("/")
        spelled = line.rstrip(" ")[:-1] if only_folders else line
        with suppress(ValueError, re.error):  # git passes over a pattern that is not valid
            for pattern in GitIgnoreSpec.from_lines([spelled]).patterns:
                if pattern.regex is not None:
                    rules.append(_Rule(start, pattern.regex, bool(pattern.include), only_folders))
    return tuple(rules)
