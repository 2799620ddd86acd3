"""Writes each finding as a comment above its line."""

from __future__ import annotations

import ast
from collections import defaultdict

from ms_port.transpiler.findings import COMMENT_PREFIX, Finding, comments_above, is_silenced
from ms_port.transpiler.rewrite.engine.draft import Port

PREFIX = COMMENT_PREFIX


def write_comments(port: Port) -> list[Finding]:
    """Returns the findings that no comment silences."""
    if not port.findings:
        return []
    source, kept = port.source, []
    in_strings, edges = _lines_in_strings(port), _statement_edges(port)
    encoding = source.encoding.removesuffix("-sig")
    by_line: defaultdict[int, dict[str, None]] = defaultdict(dict)
    for finding in sorted(port.findings):
        line = finding.line
        while line > 1 and (
            line in in_strings or source.lines[line - 2].rstrip("\r\n").endswith("\\")
        ):
            line -= 1
        nearby = (finding.line, line, *edges.get(finding.line, ()))
        if any(is_silenced(finding.code, source.lines, number) for number in nearby):
            continue
        kept.append(finding)
        comment = PREFIX + " ".join(finding.text.split())
        comment = comment.encode(encoding, "backslashreplace").decode(encoding)
        if comment not in comments_above(source.lines, line):
            by_line[line][comment] = None
    for line, comments in by_line.items():
        start, indent = source.line_starts[line - 1], source.indent(line)
        text = "".join(indent + comment + source.newline for comment in comments)
        port.edits.replace_text(start, start, text, order=1)
    return kept


def _statement_edges(port: Port) -> dict[int, tuple[int, int]]:
    """For each line of a simple statement, the statement's first and last."""
    found = {}
    for statement in port.facts.all(ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.Return):
        first, last = statement.lineno, statement.end_lineno or statement.lineno
        found.update(dict.fromkeys(range(first, last + 1), (first, last)))
    return found


def _lines_in_strings(port: Port) -> set[int]:
    """Those that start inside one."""
    strings = port.facts.all(ast.Constant, ast.JoinedStr)
    return {line for node in strings for line in range(node.lineno + 1, (node.end_lineno or 0) + 1)}
