"""Which variables are still read after each statement of a scope."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field

from ms_port.transpiler.flow.scopes import Scope, bound, reads
from ms_port.transpiler.flow.walker import Flow, bound_targets
from ms_port.transpiler.syntax import ScopeNode

Names = frozenset[str]


@dataclass(eq=False, slots=True)
class _Point:
    reads: Names = frozenset()
    binds: Names = frozenset()
    following: set[_Point] = field(default_factory=set)
    live: Names = frozenset()  # on arriving here


class Liveness:
    def __init__(self, scope: Scope) -> None:
        self.always = scope.read_at_any_time
        paths = _Paths()
        paths.run([] if isinstance(scope.node, ast.Lambda) else scope.node.body)
        _spread_backwards(list(paths.points.values()))
        self.before = {s: paths.points[s, "before"].live for s in paths.statements}
        self.after = {s: paths.points[s, "after"].live for s in paths.statements}


class _Paths(Flow[frozenset[_Point]]):
    """Links each point of the code to those that may run next. The state is the latest ones."""

    def __init__(self) -> None:
        super().__init__(frozenset())
        self.points: dict[tuple[ast.AST, str], _Point] = {}
        self.statements: set[ast.stmt] = set()

    def join(self, states: list[frozenset[_Point]]) -> frozenset[_Point]:
        return frozenset().union(*states)

    def statement(self, node: ast.stmt) -> None:
        self.statements.add(node)
        self._reach(node, "before")
        super().statement(node)
        self._reach(node, "after")

    def step(self, statement: ast.stmt) -> None:
        if not isinstance(statement, ScopeNode):
            is_declaration = isinstance(statement, ast.AnnAssign) and not statement.value
            self._reach(statement, "", [] if is_declaration else [statement])

    def header(self, node: ast.expr) -> None:
        self._reach(node, "", [node])

    def bind(self, binder: ast.AST) -> None:
        self._reach(binder, "", bound_targets(binder))

    def _reach(self, node: ast.AST, role: str, code: Iterable[ast.AST] = ()) -> None:
        point = self.points.get((node, role))
        if point is None:
            point = self.points[node, role] = _Point()
            for part in code:
                point.reads, point.binds = frozenset(reads(part)), frozenset(bound_by(part))
        for earlier in self.state:
            earlier.following.add(point)
        self.state = frozenset([point])


def _spread_backwards(points: list[_Point]) -> None:
    has_changed = True
    while has_changed:
        has_changed = False
        for point in reversed(points):
            later = [following.live for following in point.following]
            live = later[0] if len(later) == 1 else frozenset[str]().union(*later)
            if point.reads or point.binds:
                live = live - point.binds | point.reads
            has_changed |= len(live) > len(point.live)
            point.live = live


def bound_by(code: ast.AST) -> set[str]:
    """The variables that an assignment, a loop header or a target is sure to bind."""
    if isinstance(code, ast.Assign):
        return bound(*code.targets)
    if isinstance(code, ast.For) or (isinstance(code, ast.AnnAssign) and code.value):
        return bound(code.target)
    return bound(code) if isinstance(getattr(code, "ctx", None), ast.Store) else set()
