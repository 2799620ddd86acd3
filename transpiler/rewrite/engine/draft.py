"""The port of one file while the passes work on it."""

from __future__ import annotations

import ast
from collections import Counter
from functools import cached_property

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.findings import Finding
from ms_port.transpiler.rewrite.engine.edits import Edits
from ms_port.transpiler.rewrite.engine.library_names import LibraryNames
from ms_port.transpiler.rewrite.engine.printer import Text
from ms_port.transpiler.rewrite.engine.rendering import Renderer
from ms_port.transpiler.source.python_file import Span
from ms_port.transpiler.syntax import dotted


class Draft:
    def __init__(self, facts: Facts) -> None:
        self.facts, self.source = facts, facts.source
        self.project, self.book = facts.context.project, facts.context.book
        self.options, self.idiom = facts.context.options, self.book.idiom
        self.libraries = LibraryNames(facts)
        self.edits = Edits()
        self.renderer = Renderer(facts, self.edits, self.libraries.spell)
        self.findings: set[Finding] = set()
        self.subjects: dict[Finding, ast.Name] = {}  # the variable that a finding is about
        self.dead: list[Span] = []  # code that the port leaves out, since it would never run
        self.converted: Counter[str] = Counter()  # uses of each torch name
        self.support_calls = 0  # how many of the rewritten calls go to the support package
        self.plain_calls = 0

    def warn(self, node: ast.expr | ast.stmt, code: str, message: str, remedy: str) -> Finding:
        line, column = node.lineno, node.col_offset
        func = node.func if isinstance(node, ast.Call) else node
        if isinstance(func, ast.Attribute) and func.end_lineno not in (None, line):
            line, column = func.end_lineno or line, (func.end_col_offset or 0) - len(func.attr)
        column = self.source.offset(line, max(column, 0)) - self.source.line_starts[line - 1]
        path = self.project.paths[self.facts.module]
        harmless = self.facts.context.harmless.get(path, ())
        finding = Finding(path, line, column + 1, code, message, remedy)
        if not any(line in lines and code in codes for lines, codes in harmless):
            self.findings.add(finding)
        return finding

    def bundle(self, idiom: str) -> None:
        """Give the port a part of the support package that works without being named."""
        self.renderer.support_used.add(str(dotted(self.idiom(idiom))).rpartition(".")[2])

    def is_reached(self, finding: Finding) -> bool:
        offset = self.source.line_starts[finding.line - 1] + finding.column - 1
        return not any(start <= offset < end for start, end in self.dead)

    def new_variable(self, wish: str) -> Text:
        name, number = wish, 1
        while name in self._taken:
            number += 1
            name = f"{wish}{number}"
        self._taken.add(name)
        return Text(name)

    @cached_property
    def _taken(self) -> set[str]:
        return set(self.libraries.identifiers)
