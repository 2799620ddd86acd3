"""The types of a scope's variables at one point in its code."""

from __future__ import annotations

import ast
import builtins
from collections import Counter, defaultdict
from functools import cached_property

from ms_port.transpiler import kinds
from ms_port.transpiler.index.project import Project, Target
from ms_port.transpiler.kinds import Kind, Type
from ms_port.transpiler.syntax import dotted, walk

State = dict[str, Type]
_TYPE_TESTS = frozenset({"isinstance", "hasattr", "type", "torch.is_tensor"})


class Variables:
    def __init__(self, node: ast.AST, name: str, outer: Variables | None) -> None:
        self.node, self.name, self.outer = node, name, outer
        self.now: State = {}
        self.ever: State = {}  # what a function that runs later may see
        self.missed: set[str] = set()  # looked up before they were bound here
        self.stars: list[str] = []
        self.owner: str | None = outer.owner if outer else None  # the class around a method
        self.self_name: str | None = outer.self_name if outer else None
        self.returns: list[Type] = []
        self.is_finished = False

    def bind(self, name: str, value: Type) -> None:
        self.now[name] = value
        self.ever[name] = kinds.join(self.ever[name], value) if name in self.ever else value

    def find(self, name: str, project: Project) -> Type | Target | None:
        state = self.ever if self.is_finished else self.now
        if name in state:
            return state[name]
        self.missed.add(name)
        outer = self.outer
        while outer and isinstance(outer.node, ast.ClassDef):
            outer = outer.outer
        if outer:
            return outer.find(name, project)
        for source in reversed(self.stars):
            if found := project.star_member(source, name):
                return found
        # Another library's `import *`, or another notebook, may have bound `torch`.
        return Type(Kind.NAME, name) if name == "torch" or hasattr(builtins, name) else None

    @cached_property
    def members_used(self) -> dict[str, set[str]]:
        """For each variable that is bound once and never type-tested: the members read from it."""
        members, bindings, tested = defaultdict(set), Counter[str](), set()
        for node in walk(self.node):
            if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                members[node.value.id].add(node.attr)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                bindings[node.id] += 1
            elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                bindings[node.target.id] -= 1
            elif isinstance(node, ast.arg):
                bindings[node.arg] += 1
            elif isinstance(node, ast.Call) and node.args and dotted(node.func) in _TYPE_TESTS:
                tested.add(dotted(node.args[0]))
        return {n: used for n, used in members.items() if bindings[n] <= 1 and n not in tested}


def merge(first: State, second: State) -> State:
    """The state after two branches meet."""
    merged = dict(first)
    for name, value in second.items():
        other = merged.get(name)
        merged[name] = value if other is None or other is value else kinds.join(other, value)
    return merged
