"""Which variables a run of statements is sure to assign, and which it may read before that."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable

from ms_port.transpiler.flow.scopes import bound, reads
from ms_port.transpiler.flow.walker import Flow, bound_targets


class Assignments(Flow[frozenset[str]]):
    """`assigned_by` says what counts as an assignment, for places other than variables."""

    def __init__(
        self, statements: Iterable[ast.stmt], assigned_by: Callable[[ast.AST], set[str]] = bound
    ) -> None:
        super().__init__(frozenset())
        self._assigned_by = assigned_by
        self.before: dict[ast.stmt, frozenset[str]] = {}
        self.exposed: dict[str, None] = {}
        self.run(statements)

    def join(self, states: list[frozenset[str]]) -> frozenset[str]:
        return states[0].intersection(*states[1:])

    def statement(self, node: ast.stmt) -> None:
        self.before[node] = self.state
        super().statement(node)

    def step(self, statement: ast.AST) -> None:
        self.exposed.update((name, None) for name in reads(statement) if name not in self.state)
        self.state |= self._assigned_by(statement)

    def header(self, node: ast.expr) -> None:
        self.step(node)

    def bind(self, binder: ast.AST) -> None:
        for target in bound_targets(binder):
            self.step(target)


def surely_bound(statements: Iterable[ast.stmt]) -> frozenset[str]:
    """The variables that are assigned whichever way the statements run to their end."""
    return Assignments(statements).state


def exposed(statements: Iterable[ast.stmt]) -> list[str]:
    """The variables that the statements may read before they assign them, in order."""
    return list(Assignments(statements).exposed)
