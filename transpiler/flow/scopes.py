"""The scopes of a file, and the variables that each binds and reads."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ms_port.transpiler.syntax import (
    Comprehension,
    Function,
    ScopeNode,
    children,
    parameters,
    takes_self,
    walk,
)

_CAPTURES = (ast.ExceptHandler, ast.MatchAs, ast.MatchStar)
_SCOPES = frozenset({ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda})
_BINDERS = frozenset({*_CAPTURES, ast.alias, ast.Global, ast.Nonlocal})


@dataclass(eq=False)
class Scope:
    """A module, class body, function or lambda."""

    node: ScopeNode
    outer: Scope | None = None
    name: str = ""  # qualified within its file. A lambda has the name of what is around it
    owner: str | None = None  # the class that it is, or that is around it
    self_name: str | None = None
    parameters: tuple[str, ...] = ()
    # What assigns each variable, in the order of the source
    stores: dict[str, list[ast.Name]] = field(default_factory=dict)
    definitions: set[str] = field(default_factory=set)  # bound by import, def, class or `as`
    loop_variables: set[str] = field(default_factory=set)  # of its comprehensions
    shared: set[str] = field(default_factory=set)  # declared global or nonlocal
    inner: list[Scope] = field(default_factory=list)
    nodes: list[ast.AST] = field(default_factory=list)  # in order, without inner scopes' bodies

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def enclosing(self) -> Scope | None:
        """Where a name that is not bound here is looked up next."""
        outer = self.outer
        while outer and outer.is_class:
            outer = outer.outer
        return outer

    @cached_property
    def variables(self) -> set[str]:
        """Its own parameters and assigned names."""
        return {*self.parameters, *self.stores, *self.loop_variables} - self.shared

    def holder_of(self, name: str) -> Scope | None:
        """The scope, from here outwards, that has a variable of this name."""
        scope: Scope | None = self
        while scope and name not in scope.variables:
            scope = scope.enclosing
        return scope

    def with_inner(self) -> Iterator[Scope]:
        yield self
        for scope in self.inner:
            yield from scope.with_inner()

    @cached_property
    def read_at_any_time(self) -> frozenset[str]:
        """The variables that a closure or an importer reads, at a time that no code shows."""
        found = {name for scope in self.inner for name in reads(scope.node)}
        for node in self.nodes:
            if isinstance(node, ast.GeneratorExp):
                found.update(reads(node))
            elif isinstance(node, ast.Name) and (self.is_class or self.outer is None):
                found.add(node.id)
        return frozenset(found)


class Scopes:
    """Made in one walk, which also finds each node's parent."""

    def __init__(self, tree: ast.Module) -> None:
        self.parents: dict[ast.AST, ast.AST] = {}
        self.top = Scope(tree)
        self._by_node: dict[ast.AST, Scope] = {}
        pending = [self.top]
        while pending:
            scope = pending.pop()
            self._by_node[scope.node] = scope
            self._read(scope)
            pending += scope.inner

    def __getitem__(self, node: ast.AST) -> Scope:
        return self._by_node[node]

    def _read(self, scope: Scope) -> None:
        parents, nodes = self.parents, scope.nodes
        pending = _body(scope.node)[::-1]
        parents.update(dict.fromkeys(pending, scope.node))
        while pending:
            node = pending.pop()
            nodes.append(node)
            sort = type(node)
            if type(node) is ast.Name:
                if type(node.ctx) is not ast.Load:
                    self._store(scope, node)
            elif sort is not ast.Constant:
                parts = self._define(scope, node) if sort in _SCOPES else children(node)
                if sort in _BINDERS:
                    scope.shared.update(getattr(node, "names", ()))
                    scope.definitions.update(_defined_by(node))
                for part in parts:
                    parents[part] = node
                pending += parts[::-1]

    def _store(self, scope: Scope, name: ast.Name) -> None:
        above = self.parents[name]
        while isinstance(above, ast.Tuple | ast.List | ast.Starred):
            above = self.parents[above]
        if isinstance(above, ast.comprehension):
            scope.loop_variables.add(name.id)
        else:
            scope.stores.setdefault(name.id, []).append(name)

    def _define(self, outer: Scope, node: ast.AST) -> list[ast.AST]:
        """Returns the parts of a definition that run in the scope around it."""
        assert isinstance(node, Function | ast.ClassDef | ast.Lambda)
        scope = Scope(node, outer, outer.name, outer.owner, outer.self_name)
        outer.inner.append(scope)
        if not isinstance(node, ast.Lambda):
            outer.definitions.add(node.name)
            scope.name = f"{outer.name}.{node.name}" if outer.name else node.name
        if isinstance(node, ast.ClassDef):
            scope.owner = scope.name
        else:
            scope.parameters = tuple(arg.arg for arg in parameters(node.args))
            if outer.is_class and isinstance(node, Function) and takes_self(node):
                scope.self_name = scope.parameters[0]
        body = set(_body(node))
        return [part for part in children(node) if part not in body]

    def value_of(self, store: ast.expr) -> ast.expr | None:
        """What an assignment gives its target, if the source writes that out."""
        above = self.parents[store]
        if isinstance(above, ast.Assign | ast.AnnAssign):
            return above.value
        statement = self.parents.get(above)
        if isinstance(above, ast.Tuple) and isinstance(statement, ast.Assign):
            value = statement.value
            if isinstance(value, ast.Tuple) and len(value.elts) == len(above.elts):
                return value.elts[above.elts.index(store)]
        return None


def _body(node: ScopeNode) -> list[ast.AST]:
    return [node.body] if isinstance(node, ast.Lambda) else [*node.body]


def _defined_by(node: ast.AST) -> list[str]:
    if isinstance(node, ast.alias):
        return [bound_name(node)]
    name = node.name if isinstance(node, (*_CAPTURES, Function, ast.ClassDef)) else None
    return [name] if name else []


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def bound(*nodes: ast.AST) -> set[str]:
    """The names that this code may bind in the scope where it stands."""
    found, pending = set(), list(nodes)
    while pending:
        node = pending.pop()
        if type(node) is ast.Name:
            if type(node.ctx) is not ast.Load:
                found.add(node.id)
            continue
        found.update(_defined_by(node))
        if type(node) not in _SCOPES and type(node) is not ast.comprehension:
            pending += children(node)
    return found


def reads(node: ast.AST) -> list[str]:
    """The variables from outside that this code mentions, in order, with repeats."""
    if type(node) is ast.Name:
        return [node.id] if type(node.ctx) is ast.Load else []
    found = [name for child in children(node) for name in reads(child)]
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        return [node.target.id, *found]
    if isinstance(node, Comprehension):
        own = bound(*(generator.target for generator in node.generators))
        return [*reads(node.generators[0].iter), *(name for name in found if name not in own)]
    if isinstance(node, Function | ast.Lambda):
        own = {arg.arg for arg in parameters(node.args)} | bound(*_body(node))
        own -= declared_elsewhere(node)
        return [*reads(node.args), *(name for name in found if name not in own)]
    return found


def declared_elsewhere(node: ast.AST) -> set[str]:
    """The names that this code, or a function in it, declares global or nonlocal."""
    declarations = (part for part in walk(node) if isinstance(part, ast.Global | ast.Nonlocal))
    return {name for declaration in declarations for name in declaration.names}
