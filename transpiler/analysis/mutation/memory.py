"""The abstract tensors that the alias analysis follows."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

THE_CALLER = "the caller"


@dataclass(eq=False)
class Memory:
    """One tensor object of the PyTorch program."""

    base: Memory | None = None  # what it is a view of
    split: object = None  # the pieces of one split share a base and do not overlap
    owner: str | None = None  # who else has it from the start
    origin: ast.expr | None = None  # the expression that made it
    is_constant: bool = False  # made from no other tensor, so a graph may fold it
    is_contiguous: bool = True
    is_cast: bool = False  # shares its base only if the cast changed nothing

    def lineage(self) -> Iterator[Memory]:
        memory: Memory | None = self
        while memory:
            yield memory
            memory = memory.base

    def overlaps(self, other: Memory) -> bool:
        mine, theirs = list(self.lineage())[::-1], list(other.lineage())[::-1]
        if mine[0] is not theirs[0]:
            return False
        fork = next(((a, b) for a, b in zip(mine, theirs) if a is not b), None)
        return not (fork and fork[0].split is not None and fork[0].split is fork[1].split)


Memories = frozenset[Memory]


@dataclass(frozen=True)
class Definition:
    """How a view was taken, which holds while the variables in it keep their values."""

    expression: ast.expr
    root: ast.expr
    tokens: tuple[tuple[str, object], ...]


@dataclass(frozen=True)
class Value:
    may_be: Memories = frozenset()
    holds: Memories = frozenset()  # as a container
    definition: Definition | None = None
    # Two values with one token are the same object on every path.
    token: object = field(default_factory=object)

    @property
    def reach(self) -> Memories:
        return self.may_be | self.holds


def fresh(origin: ast.expr | None = None, is_constant: bool = False) -> Value:
    return Value(frozenset({Memory(origin=origin, is_constant=is_constant)}))


def owned_by(owner: str) -> Value:
    return Value(frozenset({Memory(owner=owner)}))


def overlapping(candidates: Iterable[Memory], changed: Memories) -> Memories:
    return frozenset(memory for memory in candidates if any(map(memory.overlaps, changed)))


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
            for memory in value.reach:
                *_, root = memory.lineage()
                found.add((name, root.owner, memory.base is None, root in self.escaped))
                by_root.setdefault(root, []).append(name)
        for names in by_root.values():
            tokens = [(name, self.variables[name].token) for name in set(names)]
            found |= {(a, b, first is second) for a, first in tokens for b, second in tokens}
        return frozenset(found)


def join_values(a: Value, b: Value, token: object = None) -> Value:
    if a.token is b.token:
        same = a.definition if a.definition == b.definition else None
        return replace(a, may_be=a.may_be | b.may_be, holds=a.holds | b.holds, definition=same)
    return Value(a.may_be | b.may_be, a.holds | b.holds, None, token or object())


def join_states(states: list[State]) -> State:
    joined, *others = states
    joined = joined.copy()
    for other in others:
        # Names that are aliases on both sides stay aliases.
        tokens: dict[tuple[object, object], object] = {}
        for name in joined.variables.keys() | other.variables.keys():
            a, b = joined.variables.get(name), other.variables.get(name)
            if a and b:
                joined.variables[name] = join_values(
                    a, b, tokens.setdefault((a.token, b.token), object())
                )
            elif known := a or b:
                # Unbound on one path, so it cannot be rebound along with an alias.
                token = tokens.setdefault((a and a.token, b and b.token), object())
                joined.variables[name] = known if "." in name else replace(known, token=token)
        joined.escaped |= other.escaped
    return joined
