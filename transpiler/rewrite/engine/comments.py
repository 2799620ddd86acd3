"""Writes each finding as a comment above its line."""

from __future__ import annotations

import ast
from collections import defaultdict

from ms_port.transpiler.findings import COMMENT_PREFIX, Finding, comments_above, is_silenced
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import Place

PREFIX = COMMENT_PREFIX


def write_comments(draft: Draft) -> list[Finding]:
    """Returns the findings that no comment silences."""
    if not draft.findings:
        return []
    source, kept = draft.source, []
    in_strings, edges = _lines_in_strings(draft), _statement_edges(draft)
    encoding = source.encoding.removesuffix("-sig")
    by_line: defaultdict[int, dict[str, None]] = defaultdict(dict)
    for finding in sorted(filter(draft.is_reached, draft.findings)):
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
        draft.edits.insert_lines(start, Place.WARNING, indent, *comments)
    return kept


def _statement_edges(draft: Draft) -> dict[int, tuple[int, int]]:
    """For each line of a simple statement, the statement's first and last."""
    found = {}
    for statement in draft.facts.all(
        ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.Return
    ):
        first, last = statement.lineno, statement.end_lineno or statement.lineno
        found.update(dict.fromkeys(range(first, last + 1), (first, last)))
    return found


def _lines_in_strings(draft: Draft) -> set[int]:
    """Those that start inside one."""
    strings = draft.facts.all(ast.Constant, ast.JoinedStr)
    return {line for node in strings for line in range(node.lineno + 1, (node.end_lineno or 0) + 1)}
