"""Finds the lines that ask for torch in the files that list what a project installs."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from ms_port.transpiler.errors import SourceError
from ms_port.transpiler.findings import Finding, is_silenced
from ms_port.transpiler.source.lines import text_lines
from ms_port.transpiler.source.python_file import Source
from ms_port.transpiler.syntax import children, dotted, literal, walk

CODE = "MP607"

_MINDSPORE = "install mindspore 2.10 instead"
_REMEDIES = {
    "torch": _MINDSPORE,
    "pytorch": _MINDSPORE,
    "pytorch-cuda": "install a build of mindspore for your device instead",
    "torch-npu": "install mindspore, with Ascend's CANN toolkit, instead",
    "torchvision": "install mindspore and pillow instead; its ported parts are in ms_support",
    "torchaudio": "install mindspore instead, and port its uses to mindspore.dataset.audio",
    "torchtext": "install mindspore instead, and port its uses to mindspore.dataset.text",
}
_OTHER_REMEDY = "remove it, and convert its source too or use a MindSpore library instead"

_NAME = r"(?P<name>(?i:(?:py)?torch(?:[\w.-]*[a-z0-9])?))"
_ENDS = r"(?=\s*(?:$|[=<>!~\[;@(,]|--)|\s+[\d#\\])"
_PIP_LINE = re.compile(rf"^\s*{_NAME}{_ENDS}")
_PIP_URL = re.compile(r"^(?!torch\w* *@).*(?:/|egg=)(?P<name>torch[a-z_]*)(?:-\d[^/\s]*\.whl|\s*$)")
_QUOTED = re.compile(rf"""["']{_NAME}(?=["']|\s*[=<>!~\[;@(])""")
_KEY = re.compile(rf"""^\s*["']?{_NAME}["']?\s*=""")
_CONDA_ITEM = re.compile(rf"""(?:^\s*-|[\[,])\s*["']?(?:[\w/-]+::)?{_NAME}(?:{_ENDS}|["'\]])""")
_CFG_ITEM = re.compile(rf"(?:^|=\s|;)\s*{_NAME}{_ENDS}")
_INSTALL = re.compile(r"\b(?:pip3?|conda|mamba)\b.*\binstall\b")
_ARGUMENT = re.compile(rf"""(?<!-c)\s["']?{_NAME}(?=$|[\s"'=<>~\[])""")
_ABOUT_REQUIREMENTS = re.compile(r"(?i)req|dep|extra")
_REQUIRING_KEY = re.compile(r"dependenc|require")


def requirement_findings(path: str, data: bytes) -> list[Finding]:
    lines = text_lines(data)
    named = _in_setup_script(data) if path.endswith(".py") else _in_listing(path, lines)
    return [
        requirement_finding(path, line, column, name)
        for line, column, name in sorted(named)
        if not is_silenced(CODE, lines, line)
    ]


def requirement_finding(path: str, line: int, column: int, name: str) -> Finding:
    remedy = _REMEDIES.get(re.sub(r"[_.]", "-", name.lower()), _OTHER_REMEDY)
    return Finding(path, line, column, CODE, f"the port does not run on {name}", remedy)


def installed_by(command: str) -> list[re.Match[str]]:
    """The torch packages that a line of shell installs."""
    install = _INSTALL.search(command)
    return list(_ARGUMENT.finditer(command.partition(" #")[0], install.end())) if install else []


def _in_listing(path: str, lines: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    section = key = ""
    for number, line in enumerate(lines, 1):
        line = re.sub(r"(?:^|\s)#.*", "", line)
        if heading := re.fullmatch(r"\s*\[+([\w.\" -]+)\]+\s*", line):
            section, key = heading[1], ""
        elif entry := re.match(r"([\w.-]+)\s*[=:]", line):
            key = entry[1]
        for pattern in _patterns(path, section, key):
            for found in pattern.finditer(line):
                yield number, found.start("name") + 1, found["name"]


def _patterns(path: str, section: str, key: str) -> Sequence[re.Pattern[str]]:
    """Keywords, channels and linters' settings name torch too, so the place decides."""
    if path.endswith((".txt", ".in")):
        return [_PIP_LINE, _PIP_URL]
    if path.endswith((".yml", ".yaml")):
        return [_CONDA_ITEM] if key == "dependencies" else []
    if path.endswith(".cfg"):
        return [_CFG_ITEM] if _REQUIRING_KEY.search(f"{section} {key}") else []
    if path.endswith("Pipfile"):
        return [_KEY] if section.endswith("packages") else []
    if section.startswith(("tool.poetry", "tool.pixi")) and section.endswith("dependencies"):
        return [_KEY]
    return [_QUOTED] if _REQUIRING_KEY.search(f"{section} {key}") else []


def _in_setup_script(data: bytes) -> Iterator[tuple[int, int, str]]:
    """Strings with a version, and bare names under a variable or keyword about requirements."""
    with suppress(SourceError):
        source = Source(data)
        pending: list[tuple[ast.AST, bool]] = [(source.tree, False)]
        while pending:
            node, is_listed = pending.pop()
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                found = _PIP_LINE.match(node.value)
                if found and (is_listed or re.match(r"\s*[=<>~]=", node.value[found.end() :])):
                    column = source.span(node)[0] - source.line_starts[node.lineno - 1]
                    yield node.lineno, column + 1, found["name"]
            is_listed = is_listed or _ABOUT_REQUIREMENTS.search(_label(node)) is not None
            if isinstance(node, ast.Dict) and not is_listed:
                labels = (str(literal(key)) if key else "" for key in node.keys)
                pending += zip(node.values, (bool(_REQUIRING_KEY.search(s)) for s in labels))
            else:
                pending += [(child, is_listed) for child in children(node)]


def _label(node: ast.AST) -> str:
    if isinstance(node, ast.keyword):
        return node.arg or ""
    if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        return " ".join(filter(None, map(dotted, walk(target))))
    return (dotted(node.func) or "") if isinstance(node, ast.Call) else ""
