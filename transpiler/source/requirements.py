"""Finds the lines that ask for torch in the files that list what a project installs."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ms_port import rules
from ms_port.transpiler.errors import SourceError
from ms_port.transpiler.findings import Finding, is_silenced
from ms_port.transpiler.source.lines import text_lines
from ms_port.transpiler.source.package_lists import REQUIRING_KEY, specifications
from ms_port.transpiler.source.python_file import Source
from ms_port.transpiler.syntax import children, dotted, literal, walk
from ms_port.transpiler.toml_files import read_toml

CODE = "MP607"

_KNOWN = read_toml(Path(rules.__file__).with_name("requirements.toml"))
_PREFIX = f"(?i:{'|'.join(_KNOWN['prefixes'])})"
_NAME = rf"(?P<name>{_PREFIX}(?:[\w.-]*[^\W_])?)"
# Not `packaging`'s grammar: these files also hold conda's `name=1.0=build` and `name 1.0`.
_SPECIFICATION = re.compile(rf"^\s*{_NAME}(?=\s*(?:$|[=<>!~\[;@(,]|--)|\s+[\d#\\])")
_URL = re.compile(rf"^(?![\w.-]+ *@).*(?:/|egg=)(?P<name>{_PREFIX}[a-z_]*)(?:-\d[^/\s]*\.whl|\s*$)")
_INSTALL = re.compile(r"\b(?:pip3?|conda|mamba)\b.*\binstall\b")
_ARGUMENT = re.compile(rf"""(?<!-c)\s["']?{_NAME}(?=$|[\s"'=<>~\[])""")
_ABOUT_REQUIREMENTS = re.compile(r"(?i)req|dep|extra")
_MENTION = re.compile(rf"(?<![\w.-]){_PREFIX}")
_MARK = re.compile(r"_(\d+)_(\d+)x")


def requirement_findings(path: str, data: bytes) -> list[Finding]:
    lines = text_lines(data)
    try:
        named = _in_setup_script(data) if path.endswith(".py") else _in_listing(path, lines)
        findings = [requirement_finding(path, *place) for place in sorted(named)]
    except (ValueError, RecursionError) as error:
        findings = [_unreadable(path, lines, error)]
    return [finding for finding in findings if not is_silenced(CODE, lines, finding.line)]


def requirement_finding(path: str, line: int, column: int, name: str) -> Finding:
    remedy = _KNOWN["remedies"].get(re.sub(r"[_.]", "-", name.lower()), _KNOWN["other_remedy"])
    return Finding(path, line, column, CODE, f"the port does not run on {name}", remedy)


def installed_by(command: str) -> list[re.Match[str]]:
    """The torch packages that a line of shell installs."""
    install = _INSTALL.search(command)
    return list(_ARGUMENT.finditer(command.partition(" #")[0], install.end())) if install else []


def _in_listing(path: str, lines: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    if path.endswith((".txt", ".in")):
        for number, line in enumerate(lines, 1):
            line = re.sub(r"(?:^|\s)#.*", "", line)
            if found := _SPECIFICATION.match(line) or _URL.match(line):
                yield number, found.start("name") + 1, found["name"]
    elif any(map(_MENTION.search, lines)):
        marked = "\n".join(_with_places(line, number) for number, line in enumerate(lines, 1))
        for found in filter(None, map(_SPECIFICATION.match, specifications(path, marked))):
            if mark := _MARK.search(found["name"]):
                yield int(mark[1]), int(mark[2]), _MARK.sub("", found["name"], count=1)


def _with_places(line: str, number: int) -> str:
    """The parsers give no positions, so each name carries its own through them."""
    return _MENTION.sub(lambda found: f"{found[0]}_{number}_{found.start() + 1}x", line)


def _unreadable(path: str, lines: Sequence[str], error: Exception) -> Finding:
    number, found = next((n, at) for n, at in enumerate(map(_MENTION.search, lines), 1) if at)
    cause = " ".join(_MARK.sub("", str(error)).split())
    message = f"this may require {found[0]}, but the file could not be read ({cause})"
    return Finding(path, number, found.start() + 1, CODE, message, "check its packages by hand")


def _in_setup_script(data: bytes) -> Iterator[tuple[int, int, str]]:
    """Strings with a version, and bare names under a variable or keyword about requirements."""
    with suppress(SourceError):
        source = Source(data)
        pending: list[tuple[ast.AST, bool]] = [(source.tree, False)]
        while pending:
            node, is_listed = pending.pop()
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                found = _SPECIFICATION.match(node.value)
                if found and (is_listed or re.match(r"\s*[=<>~]=", node.value[found.end() :])):
                    column = source.span(node)[0] - source.line_starts[node.lineno - 1]
                    yield node.lineno, column + 1, found["name"]
            is_listed = is_listed or _ABOUT_REQUIREMENTS.search(_label(node)) is not None
            if isinstance(node, ast.Dict) and not is_listed:
                labels = (str(literal(key)) if key else "" for key in node.keys)
                pending += zip(node.values, (bool(REQUIRING_KEY.search(s)) for s in labels))
            else:
                pending += [(child, is_listed) for child in children(node)]


def _label(node: ast.AST) -> str:
    if isinstance(node, ast.keyword):
        return node.arg or ""
    if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        return " ".join(filter(None, map(dotted, walk(target))))
    return (dotted(node.func) or "") if isinstance(node, ast.Call) else ""
