"""The lines that people changed in a port, with those first that lead to a given line."""

from __future__ import annotations

import ast
import collections
from collections.abc import Collection, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from ms_port.transpiler.output.contents import digest_of
from ms_port.transpiler.output.manifest import read_manifest
from ms_port.transpiler.output.merging import Bases
from ms_port.transpiler.source.lines import text_lines
from ms_port.transpiler.verification import Edit, Location

_MOST_SHOWN = 3
_FURTHEST = 3  # assignments between an edit and the line
_SAME_FUNCTION, _UNRELATED = 2.5, 99
_EVERYWHERE = frozenset("self ms ops nn mint ms_support np step forward construct".split())
_Function = (ast.FunctionDef, ast.AsyncFunctionDef)


class _Statement(NamedTuple):
    """A simple one, or the head of a compound one."""

    lines: range
    sets: frozenset[str]  # with the functions and classes around it
    reads: frozenset[str]
    function: ast.AST | None


def edits_near(port: Path, files: Collection[str], place: Location | None) -> tuple[Edit, ...]:
    edits = [edit for edit in _edits(port) if edit.location.path in files]
    if place is None or len(edits) < 2:
        return tuple(edits[:_MOST_SHOWN])
    paths = {place.path, *(edit.location.path for edit in edits)}
    statements = {path: list(_statements(port / path)) for path in paths}
    own = [x for x in statements[place.path] if place.line in x.lines]
    distances = _distances(own, [x for each in statements.values() for x in each])

    def distance(edit: Edit) -> float:
        at = edit.location
        if (at.path, at.line) == (place.path, place.line):
            return 0
        found: list[float] = [_UNRELATED]
        for statement in (x for x in statements[at.path] if at.line in x.lines):
            found += [distances[name] for name in statement.sets if name in distances]
            found += [distances[name] + 1.2 for name in statement.reads if name in distances]
            if at.path == place.path and any(x.function is statement.function for x in own):
                found.append(_SAME_FUNCTION)
        return min(found)

    ranked = sorted(edits, key=lambda x: (distance(x), abs(x.location.line - place.line)))
    related = [edit for edit in ranked if distance(edit) < _UNRELATED]
    return tuple((ranked if len(ranked) <= _MOST_SHOWN else related)[:_MOST_SHOWN])


def _edits(port: Path) -> Iterator[Edit]:
    """Against what ms-port wrote, which the port keeps for merging."""
    bases = Bases(port)
    for name, entry in read_manifest(port, even_if_damaged=True).items():
        with suppress(OSError):
            if (
                name.endswith(".py")
                and digest_of(now := (port / name).read_bytes()) != entry.digest
            ):
                if (base := bases.get(entry.digest)) is not None:
                    yield from _changes(name, _code(base), _code(now))


def _code(data: bytes) -> list[tuple[int, str]]:
    return [(n, x) for n, x in enumerate(text_lines(data), 1) if x.strip()[:1] not in ("", "#")]


def _changes(path: str, old: list[tuple[int, str]], new: list[tuple[int, str]]) -> Iterator[Edit]:
    matcher = SequenceMatcher(None, [x for _, x in old], [x for _, x in new], autojunk=False)
    for kind, old_start, _, start, _ in matcher.get_opcodes() if new else ():
        if kind != "equal":
            number, text = new[min(start, len(new) - 1)]
            was = None if kind == "insert" else old[old_start][1].strip()
            yield Edit(Location(path, number, "" if kind == "delete" else text.strip()), was)


def _distances(own: list[_Statement], statements: list[_Statement]) -> dict[str, int]:
    """For each name, through how many assignments its value reaches `own`."""
    sources: dict[str, set[str]] = collections.defaultdict(set)
    for statement in statements:
        for name in statement.sets:
            sources[name] |= statement.reads
    found: dict[str, int] = {}
    names = {name for statement in own for name in statement.reads}
    for distance in range(1, _FURTHEST + 1):
        found |= dict.fromkeys(names - found.keys(), distance)
        names = {source for name in names for source in sources[name]}
    return found


def _statements(file: Path) -> Iterator[_Statement]:
    def visit(
        node: ast.AST, around: frozenset[str], function: ast.AST | None
    ) -> Iterator[_Statement]:
        inner = [
            x for x in ast.iter_child_nodes(node) if isinstance(x, ast.stmt | ast.excepthandler)
        ]
        if isinstance(node, (*_Function, ast.ClassDef)):
            around |= {node.name}
            function = node
        if isinstance(node, ast.stmt):
            head = [
                x
                for part in ast.iter_child_nodes(node)
                if part not in inner
                for x in ast.walk(part)
            ]
            named = [x for x in head if isinstance(x, ast.Name | ast.Attribute)]
            names = {x: x.id if isinstance(x, ast.Name) else x.attr for x in named}
            sets = {name for x, name in names.items() if isinstance(x.ctx, ast.Store)}
            last = (
                max(inner[0].lineno - 1, node.lineno) if inner else node.end_lineno or node.lineno
            )
            reads = frozenset(names.values()) - _EVERYWHERE
            yield _Statement(
                range(node.lineno, last + 1), (around | sets) - _EVERYWHERE, reads, function
            )
        for child in inner:
            yield from visit(child, around, function)

    with suppress(OSError, SyntaxError, ValueError):
        yield from visit(ast.parse(file.read_bytes()), frozenset(), None)
