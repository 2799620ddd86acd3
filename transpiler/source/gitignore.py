"""What git ignores, asked one folder at a time, so that an ignored folder is never entered."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ms_port.transpiler.source.git import GitError, git, is_repository

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# pathspec also matches all that lies under a match, where git judges each entry by itself. So every
# pattern and every path gets one more part, which begins with a character that no name has.
_END = "\ue000"


class _Rules(NamedTuple):
    folder: str  # of the file that states them, with a final slash
    patterns: GitIgnoreSpec

    def verdict(self, path: str, is_folder: bool) -> bool | None:
        ended = f"{path[len(self.folder) :]}/{_END}{'folder' if is_folder else 'file'}"
        return self.patterns.check_file(ended).include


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

    rules: tuple[_Rules, ...] = ()  # the first file with a verdict decides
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
        verdicts = (rules.verdict(text, is_folder) for rules in self.rules)
        return self.everything or next((each for each in verdicts if each is not None), False)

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


def _read_rules(file: Path, folder: Path) -> tuple[_Rules, ...]:
    text = _text_of(file)
    if not text:
        return ()
    from pathspec import GitIgnoreSpec  # slow to import

    patterns: list[Any] = []
    for line in re.split(r"\r?\n", text):
        if line.strip("!/ ") and not line.startswith("#"):
            with suppress(ValueError, re.error):  # git passes over a pattern that is not valid
                patterns += GitIgnoreSpec.from_lines([_ended(line)]).patterns
    return (_Rules(f"{folder.as_posix().rstrip('/')}/", GitIgnoreSpec(patterns)),)


def _ended(line: str) -> str:
    """The same pattern for paths that have the extra part."""
    pattern = re.sub(r"(?<!\\) +$", "", line.removeprefix("!"))
    kind, pattern = "folder" if pattern.endswith("/") else "*", pattern.removesuffix("/")
    pattern = pattern if "/" in pattern else f"**/{pattern}"
    pattern = f"{pattern}/*" if pattern.endswith("/**") else pattern
    return f"{'!' * line.startswith('!')}{pattern}/{_END}{kind}"
