"""Applies a library's patches to its source, before that is converted."""

from __future__ import annotations

import ast
import textwrap
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ms_port.transpiler.errors import SourceError
from ms_port.transpiler.flow.scopes import bound
from ms_port.transpiler.libraries.knowledge import Knowledge, Patch
from ms_port.transpiler.source.file_kinds import SUPPORT_PACKAGE
from ms_port.transpiler.source.python_file import Source
from ms_port.transpiler.syntax import Function, first_line

_Definition = Function | ast.ClassDef
MARK = "# Changed by ms-port: "


class _Edit(NamedTuple):
    start: int  # lines, from 0, with the end excluded
    end: int
    lines: list[str]


@dataclass
class PatchedFile:
    content: bytes
    origins: list[int]  # for each line, the installed file's line that it stands at
    harmless: list[tuple[range, list[str]]] = field(default_factory=list)  # lines, and codes

    def origin(self, line: int) -> int:
        return self.origins[min(line, len(self.origins)) - 1]


def apply_patches(
    knowledge: Knowledge, paths: Collection[str], read: Callable[[str], bytes]
) -> tuple[dict[str, PatchedFile], list[str]]:
    """The files that patches name among all `paths`, and the names that this version lacks."""
    names_in: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
    missing = []
    for name in dict.fromkeys([*(p.name for p in knowledge.patches), *dict(knowledge.harmless)]):
        path, inner = _split(name, paths)
        if not knowledge.leaves_out(path):
            names_in[path][name] = inner
    files = {}
    for path, names in names_in.items():
        try:
            source = Source(read(path)) if path in paths else Source(b"")
        except SourceError:
            continue  # reported when it is converted
        found = {name: list(_find(source.tree, inner)) for name, inner in names.items()}
        missing += [name for name, nodes in found.items() if not nodes]
        edits: list[_Edit] = []
        for patch in knowledge.patches:
            made = [_edit(source, node, patch) for node in found.get(patch.name, ())]
            edits += filter(None, made)
            missing += [patch.name] * (None in made)
        if any(f"{SUPPORT_PACKAGE}." in line for edit in edits for line in edit.lines):
            top = _body_start(source, source.tree)
            edits.insert(0, _Edit(top, top, [f"import {SUPPORT_PACKAGE}\n"]))
        file = files[path] = _edited(source, edits)
        for name, codes in knowledge.harmless:
            for lines in (_lines_of(source, node) for node in found.get(name, ())):
                start, end = (bisect_left(file.origins, n) + 1 for n in (lines.start, lines.stop))
                file.harmless.append((range(start, end), codes))
    return {path: file for path, file in files.items() if path in paths}, sorted(set(missing))


def _split(name: str, paths: Collection[str]) -> tuple[str, list[str]]:
    """The file that a dotted name lies in, and the rest of the name."""
    parts = name.split(".")
    for count in range(len(parts), 0, -1):
        module = "/".join(parts[:count])
        for path in (f"{module}/__init__.py", f"{module}.py"):
            if path in paths:
                return path, parts[count:]
    return "", parts


def _find(scope: ast.AST, names: Sequence[str]) -> Iterator[ast.AST]:
    """A name may be bound several times, as in the branches of an `if`."""
    if not names:
        yield scope
        return
    for statement in _statements(scope):
        if isinstance(statement, _Definition):
            if statement.name == names[0]:
                yield from _find(statement, names[1:])
        elif len(names) == 1 and names[0] in bound(statement):
            yield statement


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    """The simple statements and the definitions of one scope."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _Definition):
            yield child
        elif hasattr(child, "body") and not isinstance(child, ast.expr):
            yield from _statements(child)
        elif isinstance(child, ast.stmt):
            yield child


def _lines_of(source: Source, node: ast.AST) -> range:
    if isinstance(node, ast.stmt):
        return range(first_line(node), (node.end_lineno or node.lineno) + 1)
    return range(1, len(source.lines) + 1)


def _edit(source: Source, node: ast.AST, patch: Patch) -> _Edit | None:
    """None if the name is not of the kind, or not laid out in the way, that the patch needs."""
    lines = _lines_of(source, node)
    if patch.action == "replace":
        is_statement = isinstance(node, ast.stmt)
        if isinstance(node, ast.stmt) and not source.has_own_lines(node):
            return None
        indent = source.indent(lines[0]) if is_statement else ""
        return _Edit(lines[0] - 1, lines[-1], _laid_out(patch, indent))
    if not isinstance(node, Function if patch.action == "returns" else _Definition | ast.Module):
        return None
    if node.body and not source.has_own_lines(node.body[0]):
        return None
    start = _body_start(source, node)
    span = {"returns": (start, lines[-1]), "prepend": (start, start), "append": (lines[-1],) * 2}
    indent = source.indent(node.body[0].lineno) if node.body else ""
    gap = ["\n"] * (patch.action == "append")
    return _Edit(*span[patch.action], gap + _laid_out(patch, indent))


def _body_start(source: Source, node: _Definition | ast.Module) -> int:
    """After what must come first."""
    leading = [s for s in node.body if getattr(s, "module", None) == "__future__"]
    if leading := leading or node.body[: ast.get_docstring(node) is not None]:
        return _lines_of(source, leading[-1])[-1]
    return first_line(node.body[0]) - 1 if node.body else 0


def _laid_out(patch: Patch, indent: str) -> list[str]:
    text = f"{MARK}{' '.join(patch.why.split())}\n{patch.code}\n"
    return textwrap.indent(text, indent).splitlines(keepends=True)


def _edited(source: Source, edits: Sequence[_Edit]) -> PatchedFile:
    """Of two edits that overlap, the wider wins, or else the later."""
    old = [line if line.endswith(("\n", "\r")) else f"{line}\n" for line in source.lines]
    ordered = sorted(
        enumerate(edits),
        key=lambda e: (
            e[1].start,
            *((0, e[0]) if e[1].start == e[1].end else (1, -e[1].end, -e[0])),
        ),
    )
    lines: list[str] = []
    origins: list[int] = []
    done = 0
    for start, end, new in (*(edit for _, edit in ordered), _Edit(len(old), len(old), [])):
        if start >= done:
            lines += old[done:start] + new
            origins += [*range(done + 1, start + 1), *[min(start + 1, len(old))] * len(new)]
            done = end
    return PatchedFile(source.encode("".join(lines)), origins)
