"""Nobody reads a converted library's comments, so a line that may differ says so as it runs."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Sequence

from ms_port.transpiler.findings import Finding
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.syntax import Function, first_line


def announce_findings(draft: Draft, findings: Sequence[Finding]) -> None:
    calls: defaultdict[ast.stmt, dict[str, ast.expr]] = defaultdict(dict)
    # A limit of a dtype or a function does not touch the line that only names it.
    named = {(node.lineno, node.col_offset + 1) for node in draft.facts.references}
    named -= {(node.lineno, node.col_offset + 1) for node in draft.facts.uses}
    for finding in findings:
        idiom = "" if (finding.line, finding.column) in named else finding.explanation.announced
        if idiom and (statement := _statement_at(draft, finding.line)):
            message = ast.Constant(f"{finding.path}: {finding.code} {finding.message}")
            calls[statement][finding.message] = draft.idiom(idiom, message=message)
    for statement, announcements in calls.items():
        draft.edits.before[statement][:0] = map(ast.Expr, announcements.values())


def _statement_at(draft: Draft, line: int) -> ast.stmt | None:
    """The innermost that another can go before. For a function's header, its first."""
    found = None
    for node in draft.facts.parents:
        if isinstance(node, ast.stmt) and first_line(node) <= line <= (node.end_lineno or 0):
            if not draft.source.segment(node).startswith("elif"):
                found = max(found or node, node, key=draft.source.span)
    if isinstance(found, Function):
        return next(iter(found.body[ast.get_docstring(found) is not None :]), None)
    return None if isinstance(found, ast.ClassDef) else found
