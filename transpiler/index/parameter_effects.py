"""Which of its arguments a function changes in place, returns, or hands to another function."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from ms_port.transpiler.syntax import (
    Function,
    Scope,
    blocks,
    is_in_place_name,
    literal,
    parameters,
    takes_self,
)

# Calls whose result may share memory with their receiver.
_SHARING_METHODS = frozenset(
    "view view_as reshape flatten squeeze unsqueeze t transpose permute narrow select "
    "detach contiguous float to".split()
)


class ParameterEffects:
    def __init__(self, function: Function, calls: Mapping[ast.stmt, list[ast.Call]]) -> None:
        """`calls` are those of each statement, apart from the blocks in it."""
        self._calls = calls
        self.mutated: set[str] = set()
        self.returned: set[str] = set()
        self.handed_on: dict[ast.expr, str] = {}
        names = [arg.arg for arg in parameters(function.args)]
        if takes_self(function) and names[0] == "self":
            names.pop(0)
        self._block(function.body, {name: name for name in names})

    def _block(self, body: list[ast.stmt], aliases: dict[str, str]) -> None:
        """`aliases` maps each variable to the parameter whose memory it may hold."""
        for statement in body:
            if not aliases:
                return
            if not isinstance(statement, Scope):
                self._statement(statement, aliases)

    def _statement(self, statement: ast.stmt, aliases: dict[str, str]) -> None:
        for call in self._calls.get(statement, ()):
            self._call(call, aliases)
        if isinstance(statement, ast.Assign):
            source = _parameter(statement.value, aliases)
            for target in statement.targets:
                if isinstance(target, ast.Subscript):
                    self._note(self.mutated, target, aliases)
                elif isinstance(target, ast.Name) and source:
                    aliases[target.id] = source
                else:
                    for name in getattr(target, "elts", [target]):
                        aliases.pop(getattr(name, "id", ""), None)
        elif isinstance(statement, ast.AugAssign):
            self._note(self.mutated, statement.target, aliases)
        elif isinstance(statement, ast.Return) and statement.value:
            self._note(self.returned, statement.value, aliases)
        branches = [(block, dict(aliases)) for block in blocks(statement)]
        for block, state in branches:
            self._block(block, state)
        if isinstance(statement, ast.With) or (isinstance(statement, ast.If) and statement.orelse):
            aliases.clear()  # one of the blocks always runs
        for _, state in branches:
            aliases.update(state)

    def _call(self, node: ast.Call, aliases: dict[str, str]) -> None:
        arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
        for argument in arguments:
            if source := _parameter(argument, aliases):
                self.handed_on[argument] = source
        if isinstance(node.func, ast.Attribute) and is_in_place_name(node.func.attr):
            if node.func.attr != "requires_grad_":
                is_method = _parameter(node.func.value, aliases) or not node.args
                is_function = getattr(node.func.value, "id", "") in ("torch", "F", "init")
                if is_method or is_function:
                    target = node.func.value if is_method else node.args[0]
                    self._note(self.mutated, target, aliases)
        for keyword in node.keywords:
            if keyword.arg == "out":
                self._note(self.mutated, keyword.value, aliases)
            elif keyword.arg == "inplace" and node.args and literal(keyword.value) is not False:
                self._note(self.mutated, node.args[0], aliases)

    @staticmethod
    def _note(found: set[str], node: ast.expr, aliases: dict[str, str]) -> None:
        if source := _parameter(node, aliases):
            found.add(source)


def _parameter(node: ast.expr, aliases: dict[str, str]) -> str | None:
    while not isinstance(node, ast.Name):
        if isinstance(node, ast.Subscript) or (
            isinstance(node, ast.Attribute) and node.attr in ("data", "T")
        ):
            node = node.value
        elif (
            isinstance(node, ast.Call)
            and isinstance(node.func, ast.Attribute)
            and (node.func.attr in _SHARING_METHODS or is_in_place_name(node.func.attr))
        ):
            node = node.func.value
        else:
            return None
    return aliases.get(node.id)
