"""Statements that act on a finding as its line runs."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Sequence

from ms_port.transpiler.findings import Finding
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.printer import Text
from ms_port.transpiler.syntax import Function, first_line


def announce_findings(draft: Draft, findings: Sequence[Finding]) -> None:
    """Nobody reads a converted library's comments, so a line that may differ says so."""
    calls: defaultdict[ast.stmt, dict[str, ast.expr]] = defaultdict(dict)
    # A limit of a dtype or a function does not touch the line that only names it.
    named = {(node.lineno, node.col_offset + 1) for node in draft.facts.references}
    named -= {(node.lineno, node.col_offset + 1) for node in draft.facts.uses}
    for finding in findings:
        idiom = "" if (finding.line, finding.column) in named else finding.explanation.announced
        if idiom and (statement := _statement_at(draft, finding.line)):
            message = ast.Constant(f"{finding.path}: {finding.code} {finding.message}")
            call = draft.idiom(idiom, message=message)
            if subject := draft.subjects.get(finding):
                call = draft.idiom("may_differ_for", value=Text(subject.id), message=message)
            calls[statement][finding.message] = call
    for statement, announcements in calls.items():
        draft.edits.before[statement][:0] = map(ast.Expr, announcements.values())


def keep_out_of_graphs(draft: Draft, findings: Sequence[Finding]) -> None:
    """A program that trains need not be compiled, so what a graph would get wrong is not."""
    lines = {f.line for f in findings if f.explanation.announced == "may_differ_in_graphs"}
    statements = filter(None, (_statement_at(draft, line) for line in sorted(lines)))
    for statement in dict.fromkeys(statements):
        if draft.facts.is_compiled(statement):
            draft.edits.before[statement].insert(0, ast.Expr(draft.idiom("stay_uncompiled")))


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
