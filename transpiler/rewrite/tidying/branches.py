"""Leaves out the branches of an `if` that a port never takes, and an `if` with nothing in it."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping

from ms_port.transpiler.analysis.evaluation_order import has_effects
from ms_port.transpiler.rewrite.engine.draft import Draft
from ms_port.transpiler.rewrite.engine.edits import Place
from ms_port.transpiler.rewrite.engine.stretches import droppable, movable
from ms_port.transpiler.syntax import first_line, walk

_ELSE = re.compile(r"\s*else\s*:\s*(#|$)")
_SHAPES_ITS_FUNCTION = (ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal)


def settle_branches(draft: Draft, outcomes: Mapping[ast.If, bool]) -> None:
    """`outcomes` are those of the tests that are constant."""
    facts, edits = draft.facts, draft.edits
    emptied = {facts.parents[s] for s in edits.statements if edits.is_removed(s)}
    candidates = {*outcomes, *emptied}
    candidates.update([above for node in candidates for above in facts.ancestors(node)])
    for node in reversed(facts.all(ast.If)):
        if node in candidates and not _is_elif(draft, node) and not edits.is_replaced(node):
            _Chain(draft, node, outcomes).settle()


def _is_elif(draft: Draft, node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and draft.source.text.startswith(
        "elif", draft.source.span(node)[0]
    )


class _Chain:
    """An `if` with its `elif`s and its `else`."""

    def __init__(self, draft: Draft, first: ast.If, outcomes: Mapping[ast.If, bool]) -> None:
        self.draft, self.source, self.outcomes = draft, draft.source, outcomes
        self.clauses = [first]
        while (rest := self.clauses[-1].orelse) and _is_elif(draft, rest[0]):
            assert isinstance(rest[0], ast.If)
            self.clauses.append(rest[0])
        self.bodies = [clause.body for clause in self.clauses] + [self.clauses[-1].orelse]

    def settle(self) -> None:
        first, edits = self.clauses[0], self.draft.edits
        truths = [*map(self.outcomes.get, self.clauses), True]
        last = truths.index(True)
        live = [n for n in range(last + 1) if truths[n] is not False and self.bodies[n]]
        while live and all(map(edits.is_removed, self.bodies[live[-1]])):
            if truths[live[-1]] is None and has_effects(
                self.draft.facts, self.clauses[live[-1]].test
            ):
                break
            live.pop()
        starts = self._starts()
        is_whole = len(live) == len(starts or ()) - 1 and True not in truths[:-1]
        if starts is None or is_whole or not self._may_drop(live):
            return
        if not live:
            edits.replace_statement(first, [])
            self.draft.dead.append(self.source.span(first))
        elif truths[live[0]]:
            self._unwrap(self.bodies[live[0]], starts, live[0])
        else:
            self._drop_others(live, starts, is_last_sure=bool(truths[live[-1]]))

    def _starts(self) -> list[int] | None:
        """The first line of each branch, then the line after the last. None for an odd layout."""
        starts, rest = [clause.lineno for clause in self.clauses], self.bodies[-1]
        if rest:
            between = range((self.bodies[-2][-1].end_lineno or 0) + 1, rest[0].lineno)
            found = [line for line in between if _ELSE.match(self.source.lines[line - 1])]
            if not found:
                return None
            starts.append(found[0])
        return [*starts, (self.clauses[0].end_lineno or 0) + 1]

    def _may_drop(self, live: list[int]) -> bool:
        dead = [s for number, body in enumerate(self.bodies) if number not in live for s in body]
        return not any(isinstance(node, _SHAPES_ITS_FUNCTION) for s in dead for node in walk(s))

    def _unwrap(self, body: list[ast.stmt], starts: list[int], number: int) -> None:
        source, edits = self.source, self.draft.edits
        strings = (n for s in body for n in walk(s) if isinstance(n, ast.Constant | ast.JoinedStr))
        if not source.has_own_lines(body[0]) or any(n.lineno != n.end_lineno for n in strings):
            return  # a change of indent would change the string
        top = first_line(body[0])
        while source.lines[top - 2].strip()[:1] in ("", "#"):
            top -= 1
        lines = range(top, (body[-1].end_lineno or 0) + 1)
        whole = edits.cut(droppable(source, range(starts[0], starts[-1])))
        kept = movable(source, lines, source.indent(body[0].lineno))
        edits.insert_lines(whole.start.offset, Place.UNWRAPPED, whole.indent, kept)
        self.draft.dead += [
            (whole.start.offset, kept.start.offset),
            (kept.end.offset, whole.end.offset),
        ]

    def _drop_others(self, live: list[int], starts: list[int], is_last_sure: bool) -> None:
        source, edits = self.source, self.draft.edits
        for number in set(range(len(starts) - 1)) - {*live}:
            gone = edits.cut(droppable(source, range(starts[number], starts[number + 1])))
            self.draft.dead.append((gone.start.offset, gone.end.offset))
        if live[0]:
            start = source.span(self.clauses[live[0]])[0]
            edits.replace_text(start, start + len("elif"), "if")
        if is_last_sure and live[-1] < len(self.clauses):
            clause = self.clauses[live[-1]]
            colon = source.text.index(":", source.span(clause.test)[1])
            edits.replace_text(source.span(clause)[0], colon, "else")
