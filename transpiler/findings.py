"""The one record behind every warning, and the stable codes that it can carry."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ms_port import rules
from ms_port.transpiler.errors import LimitError, SourceError
from ms_port.transpiler.toml_files import read_toml


@dataclass(frozen=True)
class Severity:
    label: str
    meaning: str


@dataclass(frozen=True)
class Explanation:
    """One code of rules/findings.toml, which is where a new code is added."""

    title: str
    severity: str
    effort: str
    meaning: str
    fix: str
    modes: Sequence[str] = ()  # the modes that it concerns, if not all
    announced: str = ""  # the idiom by which such a line of a library says so when it runs


_TABLES = read_toml(Path(rules.__file__).with_name("findings.toml"))
SEVERITIES = {name: Severity(**table) for name, table in _TABLES["severities"].items()}
EFFORTS: dict[str, str] = _TABLES["efforts"]
EXPLANATIONS = {code: Explanation(**table) for code, table in _TABLES["codes"].items()}
CODES = {code: explanation.title for code, explanation in EXPLANATIONS.items()}
FILE_FAILURES = frozenset({"MP601", "MP602", "MP603", "MP604"})
COMMENT_PREFIX = "# ms-port: "
_IGNORE = re.compile(r"#\s*ms-port:\s*ignore(?:\[([^\]]*)\])?")


@dataclass(frozen=True, order=True)
class Finding:
    """Something that needs a person. Line and column count from 1, in the original file."""

    path: str
    line: int
    column: int
    code: str
    message: str
    remedy: str
    cell: int = 0  # in a notebook, counting Markdown cells too; 0 in any other file
    cell_line: int = 0

    @property
    def explanation(self) -> Explanation:
        return EXPLANATIONS[self.code]

    @property
    def text(self) -> str:
        return f"{self.code} {self.advice}"

    @property
    def advice(self) -> str:
        place = f" (cell {self.cell}, line {self.cell_line})" if self.cell else ""
        return f"{self.message}; {self.remedy}{place}"

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}: {self.text}"


def is_silenced(code: str, lines: Sequence[str], line: int) -> bool:
    """Whether a comment on the line, or directly above it, says to ignore the code."""
    for text in (*lines[line - 1 : line], *comments_above(lines, line)):
        match = _IGNORE.search(text)
        if match and (match[1] is None or code in re.split(r"[\s,]+", match[1])):
            return True
    return False


def comments_above(lines: Sequence[str], line: int) -> list[str]:
    found = []
    while line > 1 and lines[line - 2].lstrip().startswith("#"):
        line -= 1
        found.append(lines[line - 1].strip())
    return found


def file_refused(path: str, error: SourceError, what: str = "file") -> Finding:
    if isinstance(error, LimitError):
        message = f"this {what} is not converted: {error}"
        remedy = "split it up, or leave it out with the `exclude` setting"
        return Finding(path, error.line, 1, "MP603", message, remedy)
    message = f"this {what} cannot be read as Python: {error}"
    return Finding(path, error.line, 1, "MP601", message, "correct it and convert again")


def file_unreadable(path: str, error: OSError) -> Finding:
    message = f"this cannot be opened ({error.strerror}), so it is missing from the port"
    remedy = "make it readable, or leave it out with the `exclude` setting"
    return Finding(path, 1, 1, "MP604", message, remedy)
