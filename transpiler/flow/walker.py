"""The one walker of control flow. An analysis supplies a state, and what each step does to it."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from ms_port.transpiler.syntax import ScopeNode, blocks

State = TypeVar("State")
Loop = ast.For | ast.AsyncFor | ast.While
# Loops with at most this many levels in them, their own included, are settled at every visit.
# Doing so at every level would take time exponential in the depth.
_LEVELS_SETTLED_ALONE = 2


@dataclass
class _Jumps(Generic[State]):
    breaks: list[State] = field(default_factory=list)
    continues: list[State] = field(default_factory=list)


class Flow(ABC, Generic[State]):
    """Visits statements in the order that they run, those that cannot be reached included.

    A loop's body is visited until its state settles, so the last visit is the one that counts.
    """

    most_rounds = 6

    def __init__(self, state: State) -> None:
        self.state = state
        self.is_reached = True
        self._jumps = _Jumps[State]()
        self._failures: list[list[State]] = []  # where each `try` around here may be left
        self._carried: dict[Loop, State] | None = None  # back to the top of the middle loops
        self._is_unsettled = False

    # What an analysis defines

    @abstractmethod
    def join(self, states: list[State]) -> State:
        """The state where paths meet. It must share nothing changeable with its arguments."""

    @abstractmethod
    def step(self, statement: ast.stmt) -> None:
        """A statement without blocks, or a definition."""

    def copy(self, state: State) -> State:
        return state

    def is_settled(self, before: State, after: State) -> bool:
        return before == after

    def header(self, node: ast.expr) -> None:
        """A compound statement's test, iterable, context manager, subject or exception class."""

    def assume(self, test: ast.expr, outcome: bool) -> None:
        """The path on which a test has come out so."""

    def bind(self, binder: ast.AST) -> None:
        """A `for` loop's next item, a `with` item, an exception handler or a `case` pattern."""

    # The walk

    def run(self, body: Iterable[ast.stmt]) -> State:
        """The state at the end, or at a jump to a loop around the statements."""
        self.block(body)
        self._meet([*self._here(), *self._jumps.breaks, *self._jumps.continues])
        return self.state

    def block(self, body: Iterable[ast.stmt]) -> None:
        for statement in body:
            self.statement(statement)
            for failures in self._failures:
                failures.append(self.copy(self.state))

    def statement(self, node: ast.stmt) -> None:
        if compound := _COMPOUND.get(type(node).__name__):
            compound(self, node)
            return
        self.step(node)
        if isinstance(node, (ast.Return, ast.Raise, ast.Break, ast.Continue)):
            if isinstance(node, ast.Break | ast.Continue):
                jumps = self._jumps.breaks if type(node) is ast.Break else self._jumps.continues
                jumps += map(self.copy, self._here())
            self.is_reached = False
        elif isinstance(node, ast.Assert):
            self.assume(node.test, True)

    def _here(self) -> list[State]:
        return [self.state] if self.is_reached else []

    def _meet(self, states: list[State]) -> None:
        self.is_reached = bool(states)
        if states:
            self.state = states[0] if len(states) == 1 else self.join(states)

    def _start(self, state: State) -> None:
        self.state, self.is_reached = self.copy(state), True

    def _if(self, node: ast.If) -> None:
        self.header(node.test)
        start, was_reached, ends = self.state, self.is_reached, []
        for outcome, body in ((True, node.body), (False, node.orelse)):
            self._start(start)
            self.assume(node.test, outcome)
            self.block(body)
            ends += self._here()
        self._meet(ends)
        self.is_reached &= was_reached

    def _with(self, node: ast.With) -> None:
        for item in node.items:
            self.header(item.context_expr)
            self.bind(item)
        self.block(node.body)

    def _match(self, node: ast.Match) -> None:
        self.header(node.subject)
        start, ends = self.state, self._here()
        for case in node.cases:
            self._start(start)
            self.bind(case.pattern)
            if case.guard:
                self.header(case.guard)
            self.block(case.body)
            ends += self._here()
        self._meet(ends)

    def _try(self, node: ast.Try) -> None:
        failures = [self.copy(self.state)]
        self._failures.append(failures)
        self.block(node.body)
        failed = self.join(failures)
        self.block(node.orelse)
        ends = self._here()
        for handler in node.handlers:
            self._start(failed)
            if handler.type:
                self.header(handler.type)
            self.bind(handler)
            self.block(handler.body)
            ends += self._here()
        self._failures.pop()
        if node.finalbody:
            self._start(self.join([*ends, *failures]))
            self.block(node.finalbody)
            self.is_reached &= bool(ends)
        else:
            self._meet(ends)

    def _loop(self, node: Loop) -> None:
        if not isinstance(node, ast.While):
            self.header(node.iter)
        was_reached = self.is_reached
        if self._carried is not None and _levels(node) > _LEVELS_SETTLED_ALONE:
            breaks = self._one_round_for_outer_loop(node, self._carried)
        else:
            breaks = self._settle(node)
        if isinstance(node, ast.While):
            self.header(node.test)
        self.block(node.orelse)
        self._meet([*self._here(), *breaks])
        self.is_reached &= was_reached

    def _settle(self, node: Loop) -> list[State]:
        is_outermost = self._carried is None
        if is_outermost:
            self._carried = {}
        for _ in range(self.most_rounds + max(_levels(node) - _LEVELS_SETTLED_ALONE - 1, 0)):
            if is_outermost:
                self._is_unsettled = False
            is_settled, breaks = self._round(node)
            if is_settled and not (is_outermost and self._is_unsettled):
                break
        if is_outermost:
            self._carried = None
        return breaks

    def _one_round_for_outer_loop(self, node: Loop, carried: dict[Loop, State]) -> list[State]:
        """The outermost loop repeats until this one has settled too."""
        if node in carried:
            self.state = self.join([self.state, carried[node]])
        is_settled, breaks = self._round(node)
        carried[node] = self.copy(self.state)
        self._is_unsettled |= not is_settled
        return breaks

    def _round(self, node: Loop) -> tuple[bool, list[State]]:
        """Leaves the state at the top of the loop. Returns whether that is as it was."""
        top, outer, self._jumps = self.state, self._jumps, _Jumps()
        self._start(top)
        if isinstance(node, ast.While):
            self.header(node.test)
            self.assume(node.test, True)
        else:
            self.bind(node)
        self.block(node.body)
        jumps, self._jumps = self._jumps, outer
        self.state, self.is_reached = self.join([top, *self._here(), *jumps.continues]), True
        return self.is_settled(top, self.state), jumps.breaks


_COMPOUND: dict[str, Callable[[Flow[Any], Any], None]] = {
    "If": Flow._if,
    "Match": Flow._match,
    **dict.fromkeys(["With", "AsyncWith"], Flow._with),
    **dict.fromkeys(["Try", "TryStar"], Flow._try),
    **dict.fromkeys(["For", "AsyncFor", "While"], Flow._loop),
}


def _levels(statement: ast.stmt) -> int:
    """How deeply loops nest in the statement, itself included."""
    inner = () if isinstance(statement, ScopeNode) else blocks(statement)
    below = max((_levels(part) for block in inner for part in block), default=0)
    return below + isinstance(statement, Loop)


def bound_targets(binder: ast.AST) -> list[ast.AST]:
    """The part of what `Flow.bind` gets that names variables."""
    if isinstance(binder, ast.For | ast.AsyncFor):
        return [binder.target]
    if isinstance(binder, ast.withitem):
        return [binder.optional_vars] if binder.optional_vars else []
    if isinstance(binder, ast.ExceptHandler):
        return [ast.Name(binder.name, ast.Store())] if binder.name else []
    return [binder]
