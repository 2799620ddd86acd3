"""Reads `--run`: which script it names, and where each side starts it."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.source.files import shown
from ms_port.transpiler.verify.runners.programs.schema import Launch

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_PYTHON = re.compile(r"(.*/)?python[\d.]*")
_SHELL_WORDS = frozenset({"|", "||", "&&", ";", "&", "<", ">", ">>", "2>", "2>&1"})
_PLAIN_WORD = re.compile(r"[\w.,=+\-]*(/[\w.\-]+)*/?")
_EXAMPLE = 'as in --run "train.py --epochs 1"'


@dataclass(frozen=True)
class Command:
    script: str
    is_module: bool
    arguments: tuple[str, ...]
    environment: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> Command:
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise PortError(f"cannot read the command {text!r}: {str(error).lower()}") from None
        environment = {}
        while words and (match := _ASSIGNMENT.fullmatch(words[0])):
            environment[match[1]], words = match[2], words[1:]
        words = words[1:] if words and _PYTHON.fullmatch(words[0]) else words
        words = words[1:] if words[:1] == ["-u"] else words
        is_module = words[:1] == ["-m"]
        words = words[is_module:]
        if found := _SHELL_WORDS.intersection(words):
            raise PortError(f"no shell reads the command, so it cannot have {min(found)}")
        if not words or not (is_module or words[0].endswith(".py")):
            raise PortError(
                f"{text!r} does not begin with a .py file or with -m; give one, {_EXAMPLE}"
            )
        return cls(words[0], is_module, tuple(words[1:]), environment)

    def find(self, starts: list[Path]) -> tuple[Path, Path]:
        """The first of these folders from which the script is found, and its file."""
        for start in starts:
            for file in self.files(start, start.name):
                if file.is_file():
                    return start, file
        what = f"module {self.script}" if self.is_module else self.script
        raise PortError(f"{shown(starts[0])} has no {what}; name it from that folder, {_EXAMPLE}")

    def launch(self, start: Path, file: Path, root: Path) -> Launch:
        """A start outside the source becomes its root, so that the port runs its own files."""
        start = start if start.is_relative_to(root) else root
        return {
            "folder": start.relative_to(root).as_posix(),
            "script": self.script if self.is_module else os.path.relpath(file, start),
            "is_module": self.is_module,
            "arguments": list(self.arguments),
            "environment": self.environment,
        }

    def relaunch(self, recorded: Launch) -> Launch:
        """The recorded script stays, if this names it from another folder."""
        is_same = Path(self.script).name == Path(recorded["script"]).name
        return {
            "folder": recorded["folder"],
            "script": recorded["script"] if is_same else self.script,
            "is_module": self.is_module,
            "arguments": list(self.arguments),
            "environment": self.environment,
        }

    def files(self, start: Path, package: str) -> list[Path]:
        """Where the script may be. `package` is the name of `start`, if that is one."""
        if not self.is_module:
            return [Path(os.path.abspath(start / self.script))]
        parts = self.script.split(".")
        inner = parts[1:] if parts[0] == package else parts
        paths = [start.joinpath(*names) for names in (parts, inner, ["src", *parts])]
        return [file for path in paths for file in (Path(f"{path}.py"), path / "__main__.py")]


def require_script(launch: Launch, port: Path, package: str) -> None:
    start, script = port / launch["folder"], launch["script"]
    if not any(
        map(Path.is_file, Command(script, launch["is_module"], (), {}).files(start, package))
    ):
        raise PortError(
            f"the port in {shown(start)} has no {script}; convert again, or give --port"
        )


def is_plain(launch: Launch) -> bool:
    """Only words, numbers and paths, which cannot spell code for a program to evaluate."""
    are_words = all(map(_PLAIN_WORD.fullmatch, launch["arguments"]))
    return are_words and not launch["environment"]
