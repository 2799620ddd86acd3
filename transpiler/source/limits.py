"""How large and how deep a file may be. Past that, converting would take minutes or crash."""

from __future__ import annotations

import ast
import re
import sys
from collections import Counter
from collections.abc import Sequence

from ms_port.transpiler.errors import LimitError
from ms_port.transpiler.syntax import Function, children

MOST_CODE_BYTES = 4_000_000
MOST_NOTEBOOK_BYTES = 200_000_000  # with its outputs, which are only carried along
MOST_DEPTH = 500
MOST_STATEMENTS = 5000  # in a row in one function, where the work grows with their square

STRING_OR_COMMENT = (
    r"#[^\r\n]*"
    r"|'''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'''"
    r'|"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"""'
    r"|'[^'\\\r\n]*(?:\\(?:\r\n|.)[^'\\\r\n]*)*'"
    r'|"[^"\\\r\n]*(?:\\(?:\r\n|.)[^"\\\r\n]*)*"'
)
_TOKEN = re.compile(rf"{STRING_OR_COMMENT}|\w+|\\\r?\n|[^ \t]", re.DOTALL)
_FRAMES_PER_LEVEL = 20


def too_large(size: int, limit: int) -> LimitError:
    return LimitError(f"it has {size:,} bytes, and the limit is {limit:,}")


def too_deep(line: int) -> LimitError:
    return LimitError(f"its code is nested or chained more than {MOST_DEPTH} levels deep", line)


def allow_deep_recursion() -> None:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), MOST_DEPTH * _FRAMES_PER_LEVEL))


def check_tree(tree: ast.Module, line_starts: Sequence[int]) -> None:
    """Each level takes a character at least, so only the few long nodes are looked into."""
    pending: list[tuple[ast.AST, int, int]] = [(tree, 0, 1)]
    while pending:
        node, depth, line = pending.pop()
        if isinstance(node, Function) and len(node.body) > MOST_STATEMENTS:
            cause = f"`{node.name}` has more than {MOST_STATEMENTS:,} statements"
            raise LimitError(cause, node.lineno)
        if isinstance(node, ast.stmt | ast.expr) and not getattr(node, "decorator_list", None):
            line = node.lineno
            if depth > MOST_DEPTH:
                raise too_deep(line)
            width = line_starts[(node.end_lineno or line) - 1] - line_starts[line - 1]
            if depth + width + (node.end_col_offset or 0) <= MOST_DEPTH:
                continue
        pending += [(child, depth + 1, line) for child in children(node)]


def line_of_long_chain(text: str, most_tokens: int) -> int | None:
    """Where an expression runs on without a comma, for parsers whose stack would overflow."""
    runs, total = [0], 0  # the tokens so far inside each open bracket
    branches: Counter[int] = Counter()  # of the current `if` at each indentation
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token == "," or (token in "\r\n;" and len(runs) == 1):
            total, runs[-1] = total - runs[-1], 0
        elif token in ")]}" and len(runs) > 1:
            total -= runs.pop()
        elif token[0] not in "\r\n#\\":
            total, runs[-1] = total + 1, runs[-1] + 1
            if token in "([{":
                runs.append(0)
            if token in ("if", "elif") and total == 1:
                indent = match.start() - text.rfind("\n", 0, match.start())
                branches[indent] = branches[indent] + 1 if token == "elif" else 0
            if total > most_tokens or (token == "elif" and branches.total() > most_tokens):
                return text.count("\n", 0, match.start()) + 1
    return None
