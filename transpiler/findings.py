"""The one record behind every warning, and the stable codes that it can carry."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ms_port import rules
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


_TABLES = read_toml(Path(rules.__file__).with_name("findings.toml"))
SEVERITIES = {name: Severity(**table) for name, table in _TABLES["severities"].items()}
EFFORTS: dict[str, str] = _TABLES["efforts"]
EXPLANATIONS = {code: Explanation(**table) for code, table in _TABLES["codes"].items()}
CODES = {code: explanation.title for code, explanation in EXPLANATIONS.items()}
FILE_FAILURES = frozenset({"MP601", "MP602"})


@dataclass(frozen=True, order=True)
class Finding:
    """Something that needs a person. Line and column count from 1, in the original file."""

    path: str
    line: int
    column: int
    code: str
    message: str
    remedy: str

    @property
    def explanation(self) -> Explanation:
        return EXPLANATIONS[self.code]

    @property
    def text(self) -> str:
        return f"{self.code} {self.message}; {self.remedy}"

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}: {self.text}"
