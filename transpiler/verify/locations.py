"""Lines of the source and the port, and the warnings that stand above them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from ms_port.transpiler.rewrite.engine.comments import PREFIX
from ms_port.transpiler.source.lines import text_lines
from ms_port.transpiler.verification import Location
from ms_port.transpiler.verify.runners.importing import FOREIGN_FOLDERS
from ms_port.transpiler.verify.runners.schema import Site


def lines_of(file: Path) -> list[str]:
    try:
        return [line.strip() for line in text_lines(file.read_bytes())]
    except OSError:
        return []


def location_in(root: Path, file: Path, line: int) -> Location | None:
    """None unless the file is the user's own."""
    if not file.is_relative_to(root):
        return None
    path = file.relative_to(root)
    if FOREIGN_FOLDERS & set(path.parts):
        return None
    return Location(path.as_posix(), line, "".join(lines_of(file)[line - 1 : line]))


def location_of(site: Site | None) -> Location | None:
    return Location(**site) if site else None


def warnings_at(root: Path, location: Location, last_line: int = 0) -> Iterator[str]:
    """The port's warnings on the lines from `location` to `last_line`."""
    lines, first = lines_of(root / location.path), location.line - 1
    while 0 < first <= len(lines) and lines[first - 1].startswith("#"):
        first -= 1
    for line in lines[first : max(last_line, location.line)]:
        if line.startswith(PREFIX) and not line.startswith(f"{PREFIX}ignore"):
            yield line.removeprefix(PREFIX)


def first_edit(root: Path, method: Location, fresh: bytes) -> Location | None:
    """The first line of a method that differs from the file as it would be converted now."""
    try:
        data = (root / method.path).read_bytes()
        nodes = ast.walk(ast.parse(data))
    except (OSError, SyntaxError, ValueError):
        return None
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    last = next((node.end_lineno or 0 for node in functions if node.lineno == method.line), 0)
    lines = text_lines(data)
    changes = SequenceMatcher(None, text_lines(fresh), lines, autojunk=False).get_opcodes()
    for kind, _, _, start, _ in changes:
        if kind != "equal" and method.line <= start + 1 <= last:
            return Location(method.path, start + 1, lines[start].strip())
    return None
