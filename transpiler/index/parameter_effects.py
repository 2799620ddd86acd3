"""Which of its arguments a function changes in place, returns, or hands to another function."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from functools import cached_property

from ms_port.transpiler.flow.scopes import Scope, bound
from ms_port.transpiler.flow.walker import Flow, bound_targets
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.model import IN_PLACE_ARGUMENT, OUTPUT_ARGUMENT
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import Function, ScopeNode, dotted, is_in_place_name, literal, walk

Aliases = dict[str, str]  # each variable, and the parameter whose memory it may hold


class ParameterEffects(Flow[Aliases]):
    def __init__(self, scope: Scope, book: Rulebook, imports: Mapping[str, str]) -> None:
        super().__init__({name: name for name in scope.parameters if name != scope.self_name})
        self._book, self._imports = book, imports
        self.mutated: set[str] = set()
        self.returned: set[str] = set()
        self.handed_on: dict[ast.expr, str] = {}
        assert isinstance(scope.node, Function)
        self._function = scope.node
        self.run(scope.node.body if self.state else [])

    def join(self, states: list[Aliases]) -> Aliases:
        return {name: parameter for state in states for name, parameter in state.items()}

    def copy(self, state: Aliases) -> Aliases:
        return dict(state)

    def header(self, node: ast.AST) -> None:
        for part in walk(node) if self.state else ():
            if type(part) is ast.Call:
                self._call(part)

    def bind(self, binder: ast.AST) -> None:
        for name in bound(*bound_targets(binder)):
            self.state.pop(name, None)

    def step(self, statement: ast.stmt) -> None:
        if isinstance(statement, ScopeNode):
            return
        self.header(statement)
        if isinstance(statement, ast.Assign):
            source = self._parameter(statement.value)
            source = None if source and self._selects_a_copy(statement.value) else source
            for target in statement.targets:
                if isinstance(target, ast.Subscript):
                    self._note(self.mutated, target)
                elif isinstance(target, ast.Name) and source:
                    self.state[target.id] = source
                else:
                    self.bind(target)
        elif isinstance(statement, ast.AugAssign):
            self._note(self.mutated, statement.target)
        elif isinstance(statement, ast.Return) and statement.value:
            self._note(self.returned, statement.value)

    def _selects_a_copy(self, node: ast.expr) -> bool:
        """As `x[y > 0]` does. A variable that is assigned items is no number, and no key."""
        index = node.slice if isinstance(node, ast.Subscript) else None
        return isinstance(index, ast.Compare) or (
            isinstance(index, ast.Name) and index.id in self._given_items
        )

    @cached_property
    def _given_items(self) -> set[str | None]:
        items = (part for part in walk(self._function) if isinstance(part, ast.Subscript))
        return {dotted(item.value) for item in items if isinstance(item.ctx, ast.Store)}

    def _call(self, node: ast.Call) -> None:
        for argument in (*node.args, *(keyword.value for keyword in node.keywords)):
            if source := self._parameter(argument):
                self.handed_on[argument] = source
        member = getattr(node.func, "attr", "")
        if is_in_place_name(member) and member not in self._book.members(Trait.ASKS_FOR_GRADIENTS):
            self._note(self.mutated, self._subject(node))
        for keyword in node.keywords:
            if keyword.arg == OUTPUT_ARGUMENT:
                self._note(self.mutated, keyword.value)
            elif keyword.arg == IN_PLACE_ARGUMENT and literal(keyword.value) is not False:
                self._note(self.mutated, next(iter(node.args), None))

    def _subject(self, call: ast.Call) -> ast.expr | None:
        """The first argument of one of torch's functions, or else the receiver."""
        assert isinstance(call.func, ast.Attribute)
        first = (dotted(call.func.value) or "").partition(".")[0]
        if first not in self.state and self._book.covers(self._imports.get(first, first)):
            return next(iter(call.args), None)
        return call.func.value

    def _note(self, found: set[str], node: ast.expr | None) -> None:
        if source := self._parameter(node):
            found.add(source)

    def _parameter(self, node: ast.expr | None) -> str | None:
        sharing = self._book.sharing_members
        while not isinstance(node, ast.Name):
            if isinstance(node, ast.Subscript) or getattr(node, "attr", None) in sharing:
                node = node.value  # type: ignore[union-attr]
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
                if not (node.func.attr in sharing or is_in_place_name(node.func.attr)):
                    return None
                node = self._subject(node)
            else:
                return None
        return self.state.get(node.id)
