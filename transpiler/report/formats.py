"""The output formats of `ms-port check`."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ms_port.transpiler.checking.problems import Problem
from ms_port.transpiler.findings import EXPLANATIONS, Finding
from ms_port.transpiler.pipeline.libraries import PortedLibrary

JSON_VERSION = 1
_GITHUB_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def as_text(problems: Sequence[Problem]) -> str:
    return "".join(
        f"{p.shown_path}:{p.finding.line}:{p.finding.column}: {p.finding.text}\n" for p in problems
    )


def as_json(problems: Sequence[Problem], libraries: Sequence[PortedLibrary] = ()) -> str:
    findings = [_fields(problem.finding, problem.shown_path) for problem in problems]
    result: dict[str, Any] = {"version": JSON_VERSION, "findings": findings}
    if libraries:
        result["libraries"] = [
            {
                "name": library.name,
                "version": library.version,
                "folder": str(library.folder),
                "warnings": library.warnings,
                "findings": [_fields(finding, finding.path) for finding in library.findings],
            }
            for library in libraries
        ]
    return json.dumps(result, indent=2) + "\n"


def _fields(finding: Finding, path: str) -> dict[str, Any]:
    about = finding.explanation
    fields = asdict(finding) | {"path": path, "severity": about.severity, "effort": about.effort}
    if not finding.cell:
        del fields["cell"], fields["cell_line"]
    return fields


def as_github(problems: Sequence[Problem]) -> str:
    return "".join(map(_annotation, problems))


def _annotation(problem: Problem) -> str:
    finding = problem.finding
    path = _percent_escaped(problem.path_in_repository, ":,")
    where = f"file={path},line={finding.line},col={finding.column},title=ms-port {finding.code}"
    level = _GITHUB_LEVELS[finding.explanation.severity]
    return f"::{level} {where}::{_percent_escaped(finding.text)}\n"


def _percent_escaped(text: str, also: str = "") -> str:
    return text.translate({ord(char): f"%{ord(char):02X}" for char in f"%\r\n{also}"})


def as_sarif(problems: Sequence[Problem]) -> str:
    from importlib.metadata import version  # slow to import, and the hook never needs it

    rules = [
        {
            "id": code,
            "shortDescription": {"text": explanation.title},
            "fullDescription": {"text": explanation.meaning},
            "help": {"text": explanation.fix},
            "defaultConfiguration": {"level": explanation.severity},
            "properties": {"effort": explanation.effort},
        }
        for code, explanation in EXPLANATIONS.items()
    ]
    seen: Counter[str] = Counter()
    run = {
        "tool": {"driver": {"name": "ms-port", "version": version("ms-port"), "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_sarif_result(problem, seen) for problem in problems],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _sarif_result(problem: Problem, seen: Counter[str]) -> dict[str, Any]:
    finding, path = problem.finding, problem.path_in_repository
    digest = hashlib.sha256(ascii((path, finding.code, problem.source)).encode()).hexdigest()[:16]
    seen[digest] += 1
    is_outside = Path(path).is_absolute()
    uri = problem.file.as_uri() if is_outside else quote(path, errors="surrogateescape")
    region = {"startLine": finding.line, "startColumn": finding.column}
    return {
        "ruleId": finding.code,
        "ruleIndex": list(EXPLANATIONS).index(finding.code),
        "level": finding.explanation.severity,
        "message": {"text": finding.advice},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
        "partialFingerprints": {"sourceLine/v1": f"{digest}:{seen[digest]}"},
    }


FORMATS: dict[str, Callable[[Sequence[Problem]], str]] = {
    "text": as_text,
    "json": as_json,
    "sarif": as_sarif,
    "github": as_github,
}


def formatted(name: str, problems: Sequence[Problem], libraries: Sequence[PortedLibrary]) -> str:
    """Only JSON has room for libraries. The other formats annotate the user's own files."""
    return as_json(problems, libraries) if FORMATS[name] is as_json else FORMATS[name](problems)
