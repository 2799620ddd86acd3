"""The abstract tensors that the alias analysis follows."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, reduce
from typing import NamedTuple

THE_CALLER = "the caller"
ITS_MAKER = "its maker"  # a function out of sight, which may have kept its result


@dataclass(eq=False)
class Memory:
    """One tensor object of the PyTorch program."""

    base: Memory | None = None  # what it is a view of
    split: object = None  # the pieces of one split share a base and do not overlap
    part: range | None = None  # where `split` is an axis: the positions that it covers there
    owner: str | None = None  # who else has it from the start
    origin: ast.expr | None = None  # the expression that made it
    is_constant: bool = False  # made from no other tensor, so a graph may fold it
    is_contiguous: bool = True
    is_row: bool = False  # from a loop over its base, which a real write to it reaches
    is_cast: bool = False  # shares its base only if the cast changed nothing

    @cached_property
    def root(self) -> Memory:
        return self.base.root if self.base else self

    def lineage(self) -> Iterator[Memory]:
        memory: Memory | None = self
        while memory:
            yield memory
            memory = memory.base

    def overlaps(self, other: Memory) -> bool:
        if self.root is not other.root:
            return False
        mine, theirs = list(self.lineage())[::-1], list(other.lineage())[::-1]
        fork = next(((a, b) for a, b in zip(mine, theirs) if a is not b), None)
        if fork is None or fork[0].split is None or fork[0].split != fork[1].split:
            return True
        a, b = fork[0].part, fork[1].part
        return a is not None and b is not None and a.start < b.stop and b.start < a.stop


Memories = frozenset[Memory]


@dataclass(frozen=True)
class Definition:
    """How a view was taken, which holds while the variables in it keep their values."""

    expression: ast.expr
    root: ast.expr
    tokens: tuple[tuple[str, object], ...]


class Slot(NamedTuple):
    position: int  # negative if only its distance from the end is known
    token: object
    reach: Memories


@dataclass(frozen=True)
class Slots:
    """Where in a local list its tensors are, as far as that is the same on every path."""

    length: int | None = 0
    known: tuple[Slot, ...] = ()
    loose: Memories = frozenset()  # somewhere in it

    def appended(self, item: Value) -> Slots:
        shifted = (s._replace(position=s.position - (s.position < 0)) for s in self.known)
        new = Slot(-1 if self.length is None else self.length, item.token, item.reach)
        return Slots(None if self.length is None else self.length + 1, (*shifted, new), self.loose)

    def joined(self, other: Slots, token_of: Callable[[object, object], object]) -> Slots:
        mine, theirs = ({slot.position: slot for slot in side.known} for side in (self, other))
        common = [(mine.pop(at), theirs.pop(at)) for at in sorted(mine.keys() & theirs.keys())]
        known = (Slot(a.position, token_of(a.token, b.token), a.reach | b.reach) for a, b in common)
        loose = self.loose.union(
            other.loose, *(s.reach for s in (*mine.values(), *theirs.values()))
        )
        return Slots(self.length if self.length == other.length else None, tuple(known), loose)


@dataclass(slots=True)  # never changed; `frozen` would make it twice as slow to build
class Value:
    may_be: Memories = frozenset()
    holds: Memories = frozenset()  # as a container
    definition: Definition | None = None
    # Two values with one token are the same object on every path.
    token: object = field(default_factory=object)
    slots: Slots | None = None

    @property
    def reach(self) -> Memories:
        return self.may_be | self.holds if self.holds else self.may_be


def fresh(origin: ast.expr | None = None, is_constant: bool = False) -> Value:
    return Value(frozenset({Memory(origin=origin, is_constant=is_constant)}))


def owned_by(owner: str) -> Value:
    return Value(frozenset({Memory(owner=owner)}))


def overlapping(candidates: Iterable[Memory], changed: Memories) -> Memories:
    given, by_root = frozenset(candidates), _by_root(changed)
    others = (m for m in given - changed if any(map(m.overlaps, by_root.get(m.root, ()))))
    return (given & changed).union(others)


@lru_cache(maxsize=4)
def _by_root(memories: Memories) -> dict[Memory, list[Memory]]:
    found: dict[Memory, list[Memory]] = {}
    for memory in memories:
        found.setdefault(memory.root, []).append(memory)
    return found


@dataclass
class State:
    variables: dict[str, Value] = field(default_factory=dict)  # attribute paths included
    escaped: dict[Memory, str] = field(default_factory=dict)  # and where to

    def copy(self) -> State:
        return State(dict(self.variables), dict(self.escaped))

    def is_current(self, definition: Definition) -> bool:
        return all(
            name in self.variables and self.variables[name].token is token
            for name, token in definition.tokens
        )

    def relations(self) -> frozenset[object]:
        """Who may see whom. A loop is followed until this stops changing."""
        found: set[object] = set()
        by_root: dict[Memory, list[str]] = {}
        for name, value in self.variables.items():
            found.add((name, bool(value.definition and self.is_current(value.definition))))
            found.add((name, value.slots and (value.slots.length, bool(value.slots.loose))))
            for memory in value.reach:
                root = memory.root
                found.add((name, root.owner, memory.base is None, root in self.escaped))
                by_root.setdefault(root, []).append(name)
        for names in by_root.values():
            tokens = [(name, self.variables[name].token) for name in set(names)]
            found |= {(a, b, first is second) for a, first in tokens for b, second in tokens}
        return frozenset(found)


def join_values(
    a: Value, b: Value, token_of: Callable[[object, object], object] = lambda *_: object()
) -> Value:
    is_same = a.token is b.token
    return Value(
        a.may_be | b.may_be,
        a.holds | b.holds,
        a.definition if is_same and a.definition == b.definition else None,
        a.token if is_same else token_of(a.token, b.token),
        a.slots.joined(b.slots, token_of) if is_same and a.slots and b.slots else None,
    )


def join_states(states: list[State]) -> State:
    return reduce(_join_two, states).copy()


def _join_two(first: State, second: State) -> State:
    tokens: dict[tuple[object, object], object] = {}

    def token_of(a: object, b: object) -> object:
        """Names that are aliases on both sides stay aliases."""
        return a if a is b else tokens.setdefault((a, b), object())

    variables = {}
    for name in {**first.variables, **second.variables}:
        a, b = first.variables.get(name), second.variables.get(name)
        if a and b:
            variables[name] = join_values(a, b, token_of)
        elif known := a or b:
            # Unbound on one path, so it cannot be rebound along with an alias.
            token = token_of(a and a.token, b and b.token)
            variables[name] = known if "." in name else replace(known, token=token)
    return State(variables, first.escaped | second.escaped)
