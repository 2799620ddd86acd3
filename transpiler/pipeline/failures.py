"""Pins a bug of ours to a file and a line, so that the other files still convert."""

from __future__ import annotations

import ast
import traceback
from collections.abc import Callable, Collection, Mapping, Sequence
from difflib import SequenceMatcher
from typing import TypeVar

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.findings import Finding
from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.syntax import is_original

Built = TypeVar("Built")
Position = tuple[int, int]


class BrokenPort(Exception):
    """What the passes wrote does not parse."""

    def __init__(self, cause: str, port_line: int, before: Sequence[str], after: Sequence[str]):
        super().__init__(f"its port would not parse: {cause}")
        self.line = 1
        for tag, start, end, port_start, _ in SequenceMatcher(None, before, after).get_opcodes():
            if port_start < port_line:
                last = end if tag == "equal" else max(end, start + 1)
                self.line = min(start + port_line - port_start, last, len(before))


def bug_finding(path: str, error: Exception, what: str = "file") -> Finding:
    cause = " ".join(traceback.format_exception_only(error)[-1].split())[:200]
    message = f"ms-port failed on this {what} ({cause.removeprefix(f'{__name__}.')})"
    remedy = "please report it, with the output of --debug"
    return Finding(path, _line_of(error), 1, "MP602", message, remedy)


def statement_to_leave(tree: ast.Module, line: int, left: Collection[Position]) -> Position | None:
    """The innermost statement on this line that has not been left out already."""
    around = [
        (node.lineno, node.col_offset)
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0)
    ]
    return max(set(around).difference(left), default=None)


class LeavingOut(ast.NodeTransformer):
    """The passes see `pass` in place of these statements, so their text stays as it is."""

    def __init__(self, left: Collection[Position]) -> None:
        self.left = left

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.stmt) and (node.lineno, node.col_offset) in self.left:
            return ast.copy_location(ast.Pass(), node)
        return self.generic_visit(node)


def _line_of(error: Exception) -> int:
    """That of the innermost piece of the user's code that a failing function had in hand."""
    if isinstance(error, BrokenPort):
        return error.line
    for frame, _ in reversed([*traceback.walk_tb(error.__traceback__)]):
        for value in frame.f_locals.values():
            if isinstance(value, ast.stmt | ast.expr) and is_original(value):
                return value.lineno
    return 1


def without_culprits(
    build: Callable[[Mapping[str, Summary]], Built], summaries: Mapping[str, Summary], debug: bool
) -> tuple[Built, dict[str, Finding]]:
    """`build(summaries)`, with the files that make it fail taken as empty, and their findings."""
    paths, culprits = list(summaries), dict[str, Finding]()

    def attempt(count: int) -> Built | Exception:
        kept = set(paths[:count]) - culprits.keys()
        try:
            return build({path: summaries[path] if path in kept else Summary() for path in paths})
        except Exception as error:
            if debug or isinstance(error, PortError):
                raise
            return error

    works = 0
    while isinstance(result := attempt(len(paths)), Exception):
        if isinstance(attempt(works), Exception):
            raise result  # no file is to blame
        fails, error = len(paths), result
        while fails - works > 1:
            middle = (works + fails) // 2
            if isinstance(outcome := attempt(middle), Exception):
                fails, error = middle, outcome
            else:
                works = middle
        culprits[paths[works]] = bug_finding(paths[works], error)
    return result, culprits
