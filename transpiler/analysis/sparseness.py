"""Which expressions may be sparse tensors, in a project that has any."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Hashable, Sequence
from enum import IntEnum
from functools import cached_property

from ms_port.transpiler import kinds
from ms_port.transpiler.analysis.facts import Facts, Use
from ms_port.transpiler.kinds import Kind
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import literal


class Chance(IntEnum):
    NONE = 0
    POSSIBLE = 1  # it comes from out of sight
    LIKELY = 2  # by its name, or on some path
    SURE = 3


class Sparseness:
    def __init__(self, facts: Facts) -> None:
        self._facts, self._names = facts, facts.context.book.names
        self._known: dict[Hashable, Chance] = {}

    def of(self, node: ast.expr) -> Chance:
        facts = self._facts
        if use := facts.uses.get(node):
            return self._of_result(use)
        if facts.type_of(node).kind in kinds.NUMBERS | {Kind.ARRAY, Kind.NONE, Kind.STR}:
            return Chance.NONE
        if isinstance(node, ast.Name):
            return self._of_variable(node)
        if isinstance(node, ast.Attribute):
            return self._of_any(node.attr, node.attr, [*self._given.get(node.attr, ()), None])
        if isinstance(node, ast.Subscript):
            return min(self.of(node.value), Chance.LIKELY)
        if isinstance(node, ast.UnaryOp):
            return self.of(node.operand)
        if isinstance(node, ast.BinOp):
            sides = self.of(node.left), self.of(node.right)
            if isinstance(node.op, ast.Div | ast.Pow):
                return sides[0]
            return max(sides) if isinstance(node.op, ast.Mult) else min(sides)
        if isinstance(node, ast.Call):
            return self._of_call(node)
        return Chance.POSSIBLE

    def _of_result(self, use: Use) -> Chance:
        is_opaque = use.match is not None and use.match.returns == "unknown"
        if use.member in self._names.keeps_sparse and use.subject is not None:
            return self.of(use.subject)
        if use.has(Trait.MAKES_SPARSE):
            return Chance.SURE
        if use.member in self._names.sparse_readers:
            return Chance.NONE
        if use.match and f"sparse {use.match.rule.name}" in self._facts.context.book.idiom:
            operands = use.match.bound.arguments.values()
            if not is_opaque:  # a product is sparse if both of its factors are
                return min(map(self.of, operands), default=Chance.NONE)
        return Chance.POSSIBLE if is_opaque else Chance.NONE

    def _of_variable(self, name: ast.Name) -> Chance:
        scopes = self._facts.scopes
        scope = scopes[self._facts.scope_of(name)].holder_of(name.id)
        if scope is None:
            return self._by_name(name.id)
        values = [scopes.value_of(store) for store in scope.stores.get(name.id, ())]
        is_given = name.id in scope.parameters or not values
        return self._of_any((scope.node, name.id), name.id, values + [None] * is_given)

    def _of_call(self, call: ast.Call) -> Chance:
        if call not in self._facts.callees:
            is_layer = self._facts.type_of(call.func).kind is Kind.MODULE
            return Chance.NONE if is_layer else Chance.POSSIBLE
        function = self._facts.callees[call]
        return self._of_any(
            function, function.rpartition(":")[2], self._given.get(function, [None])
        )

    def _of_any(self, key: Hashable, name: str, values: Sequence[ast.expr | None]) -> Chance:
        """Of something that may have any of these values. None is one that is out of sight."""
        if key not in self._known:
            self._known[key] = Chance.POSSIBLE  # for what is made from itself
            found = {Chance.POSSIBLE if value is None else self.of(value) for value in values}
            if Chance.POSSIBLE in found:
                found.add(self._by_name(name))
            self._known[key] = min(max(found), Chance.LIKELY) if len(found) > 1 else max(found)
        return self._known[key]

    def _by_name(self, name: str) -> Chance:
        return Chance.LIKELY if self._names.sparse_like.search(name) else Chance.POSSIBLE

    @cached_property
    def _given(self) -> dict[str, list[ast.expr | None]]:
        """What this file's functions return, and what it stores in attributes of each name."""
        facts, given = self._facts, defaultdict(list)
        for store in facts.all(ast.Attribute):
            if isinstance(store.ctx, ast.Store):
                given[store.attr].append(facts.scopes.value_of(store))
        for call in facts.all(ast.Call):
            if getattr(call.func, "attr", "") in self._names.storing_methods and call.args[1:]:
                given[str(literal(call.args[0]))].append(call.args[1])
        for result in facts.all(ast.Return):
            given[facts.names.get(facts.scope_of(result), "")].append(result.value)
        return dict(given)
