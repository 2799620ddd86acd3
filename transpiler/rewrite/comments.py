"""Writes each finding as a comment above its line."""

from __future__ import annotations

import ast
import re
from collections import defaultdict

from ms_port.transpiler.findings import Finding
from ms_port.transpiler.rewrite.port import Port

PREFIX = "# ms-port: "
_IGNORE = re.compile(r"#\s*ms-port:\s*ignore(?:\[([^\]]*)\])?")


def write_comments(port: Port) -> list[Finding]:
    """Returns the findings that no comment silences."""
    source, kept = port.source, []
    by_line: defaultdict[int, list[str]] = defaultdict(list)
    for finding in sorted(port.findings):
        line = _line_for_comment(port, finding.line)
        above = _comments_above(port, line)
        nearby = [source.lines[finding.line - 1], *above, *_statement_edges(port, finding.line)]
        if any(_silences(text, finding.code) for text in nearby):
            continue
        kept.append(finding)
        comment = PREFIX + " ".join(finding.text.split())
        comment = comment.encode(source.encoding.removesuffix("-sig"), "backslashreplace").decode(
            source.encoding.removesuffix("-sig")
        )
        if comment not in above and comment not in by_line[line]:
            by_line[line].append(comment)
    for line, comments in by_line.items():
        start, indent = source.line_starts[line - 1], source.indent(line)
        text = "".join(indent + comment + source.newline for comment in comments)
        port.edits.replace_text(start, start, text, order=1)
    return kept


def _silences(text: str, code: str) -> bool:
    match = _IGNORE.search(text)
    return match is not None and (match[1] is None or code in re.split(r"[\s,]+", match[1]))


def _comments_above(port: Port, line: int) -> list[str]:
    found = []
    while line > 1 and port.source.lines[line - 2].lstrip().startswith("#"):
        line -= 1
        found.append(port.source.lines[line - 1].strip())
    return found


def _statement_edges(port: Port, line: int) -> list[str]:
    """The first and last lines of the simple statement at `line`, and the comments above it."""
    for statement in port.facts.all(ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.Return):
        last = statement.end_lineno or statement.lineno
        if statement.lineno <= line <= last:
            edges = [port.source.lines[number - 1] for number in (statement.lineno, last)]
            return edges + _comments_above(port, statement.lineno)
    return []


def _line_for_comment(port: Port, line: int) -> int:
    """The nearest line at or above `line` that starts neither in a string nor after a backslash."""
    strings = [
        (node.lineno, node.end_lineno or 0)
        for node in port.facts.all(ast.Constant, ast.JoinedStr)
        if node.lineno != node.end_lineno
    ]
    while line > 1 and (
        port.source.lines[line - 2].rstrip("\r\n").endswith("\\")
        or any(first < line <= last for first, last in strings)
    ):
        line -= 1
    return line
