"""The types of a scope's variables at one point in its code."""

from __future__ import annotations

import ast
import builtins
from collections import defaultdict
from functools import cached_property

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.flow.scopes import Scope
from ms_port.transpiler.index.resolver import Target
from ms_port.transpiler.kinds import Kind, Type
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import dotted

State = dict[str, Type]
_TYPE_TESTS = frozenset({"isinstance", "hasattr", "type"})


class Variables:
    def __init__(self, facts: Facts, scope: Scope, outer: Variables | None) -> None:
        self._facts, self.scope, self.outer = facts, scope, outer
        self.name = f"{facts.module}:{scope.name}"
        self.owner = scope.owner and f"{facts.module}:{scope.owner}"  # the class around a method
        self.now: State = {}
        self.ever: State = {}  # what a function that runs later may see
        self.missed: set[str] = set()  # looked up before they were bound here
        self.stars: list[str] = []
        self.returns: list[Type] = []
        self.is_finished = False

    @property
    def enclosing(self) -> Variables | None:
        outer = self.outer
        while outer and outer.scope.is_class:
            outer = outer.outer
        return outer

    def bind(self, name: str, value: Type) -> None:
        self.now[name] = value
        self.ever[name] = kinds.join(self.ever[name], value) if name in self.ever else value

    def find(self, name: str) -> Type | Target | None:
        state = self.ever if self.is_finished else self.now
        if name in state:
            return state[name]
        self.missed.add(name)
        if outer := self.enclosing:
            return outer.find(name)
        context = self._facts.context
        for source in reversed(self.stars):
            if found := context.project.names.star_member(source, name):
                return found
        is_known = name in context.book.names.assumed_imports or hasattr(builtins, name)
        return Type(Kind.NAME, name) if is_known else None

    @cached_property
    def members_used(self) -> dict[str, set[str]]:
        """For each variable that is bound once and never type-tested: the members read from it."""
        members, tested = defaultdict(set), set()
        tests = _TYPE_TESTS | self._facts.context.book.members(Trait.TESTS_FOR_TENSOR)
        scopes = list(self.scope.with_inner())
        for node in (node for scope in scopes for node in scope.nodes):
            if type(node) is ast.Attribute and type(node.value) is ast.Name:
                members[node.value.id].add(node.attr)
            elif type(node) is ast.Call and node.args:
                if (dotted(node.func) or "").rpartition(".")[2] in tests:
                    tested.add(dotted(node.args[0]))
        return {
            name: used
            for name, used in members.items()
            if name not in tested and sum(self._bindings(scope, name) for scope in scopes) <= 1
        }

    def _bindings(self, scope: Scope, name: str) -> int:
        parents = self._facts.parents
        stores = [
            store
            for store in scope.stores.get(name, ())
            if type(store.ctx) is ast.Store and not isinstance(parents[store], ast.AugAssign)
        ]
        return len(stores) + (name in scope.parameters) + (name in scope.loop_variables)


def merge(states: list[State]) -> State:
    """The state where paths meet."""
    merged = dict(states[0])
    for state in states[1:]:
        for name, value in state.items():
            other = merged.get(name)
            merged[name] = value if other is None or other is value else kinds.join(other, value)
    return merged
