"""What an expression may be, as far as its own file shows. summary.py lists the clues."""

from __future__ import annotations

import ast
from functools import lru_cache

from ms_port.transpiler.flow.scopes import Scope, Scopes
from ms_port.transpiler.index.summary import ANYTHING, Hint, called_in
from ms_port.transpiler.kinds import IN_PLACE
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.model import IN_PLACE_ARGUMENT, MODULE
from ms_port.transpiler.rulebook.traits import Trait
from ms_port.transpiler.syntax import dotted, is_super_call, literal, parameters

_LITERALS: dict[type, str] = {
    ast.Tuple: "tuple",
    ast.List: "list",
    ast.ListComp: "list",
    ast.Dict: "dict",
    ast.DictComp: "dict",
    ast.JoinedStr: "str",
}
_CONSTANTS = {int: "int", float: "float", bool: "bool", str: "str", type(None): "none"}
_MOVED = "moved:"  # alone, for `model = model.to(device)` while `model` is worked out
NUMBERS = frozenset({"int", "float", "bool"})


class Clues:
    """For the expressions of one scope. A variable may be anything that is ever assigned to it."""

    def __init__(self, scope: Scope, scopes: Scopes, book: Rulebook, outer: Clues | None) -> None:
        self.scope, self._scopes, self._book, self._outer = scope, scopes, book, outer
        self._hints: dict[str, Hint] = {}
        self._resolving: str | None = None

    def is_self(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id == self.scope.self_name

    def callee(self, node: ast.Call) -> str | None:
        """A dotted name, `self.NAME` or `super.NAME`."""
        func = node.func
        if isinstance(func, ast.Attribute) and is_super_call(func.value):
            return f"super.{func.attr}"
        if isinstance(func, ast.Attribute) and self.is_self(func.value):
            return f"self.{func.attr}"
        name = dotted(func)
        return None if name and name.startswith(f"{self.scope.self_name}.") else name

    def of(self, node: ast.expr | None) -> Hint:
        if isinstance(node, ast.Name):
            return self.of_variable(node.id)
        if isinstance(node, ast.Constant):
            return clue(_CONSTANTS.get(type(node.value), "?"))
        if isinstance(node, ast.Call):
            found = self._of_call(node)
            return found | clue(IN_PLACE) if asks_for_in_place(node) else found
        if isinstance(node, ast.Lambda) and asks_for_in_place(node.body):
            return ANYTHING | clue(IN_PLACE)
        if isinstance(node, ast.Attribute) and self.is_self(node.value):
            return clue(f"attr:{self.scope.owner}:{node.attr}")
        if isinstance(node, ast.IfExp):
            return self.of(node.body) | self.of(node.orelse)
        if isinstance(node, ast.UnaryOp):
            return clue("bool") if isinstance(node.op, ast.Not) else self.of(node.operand)
        if isinstance(node, ast.BinOp):
            return self._of_arithmetic(node)
        return clue(_LITERALS.get(type(node), "?"))

    def _of_arithmetic(self, node: ast.BinOp) -> Hint:
        sides = self.of(node.left), self.of(node.right)
        both = sides[0] | sides[1]
        if isinstance(node.op, ast.Div) or "float" in both:
            return clue("float") if both <= NUMBERS else both - NUMBERS | {"float"}
        if any(side and all(map(self._is_tensor, side)) for side in sides):
            return clue("tensor")
        return both - {"int"} or both  # an int beside a sequence leaves its type as it is

    def _is_tensor(self, found: str) -> bool:
        return found == "tensor" or (found[:3] == "is:" and self._book.covers(found[3:]))

    def _of_call(self, node: ast.Call) -> Hint:
        callee = self.callee(node)
        if callee and callee.startswith("self."):
            return clue(f"is:{self.scope.owner}.{callee[5:]}")
        if isinstance(node.func, ast.Attribute) and self._moves(node.func):
            return _moved(self.of(node.func.value)) or clue(_MOVED)
        holder = self.scope.holder_of(callee.partition(".")[0]) if callee else None
        if callee and not (holder and holder.outer):
            return clue(f"is:{callee}")
        if isinstance(node.func, ast.Attribute):
            return clue(f"method:{node.func.attr}")
        return ANYTHING

    def _moves(self, method: ast.Attribute) -> bool:
        is_move = method.attr in self._book.members(Trait.MOVES)
        return (
            is_move and MODULE + method.attr in self._book.rules and not self.is_self(method.value)
        )

    def of_variable(self, name: str) -> Hint:
        if name not in self.scope.variables or self.scope.is_class:
            return self._outer.of_variable(name) if self._outer else ANYTHING
        if name not in self._hints:
            self._hints[name] = ANYTHING  # for assignments that read each other
            outer, self._resolving = self._resolving, name
            found = [*self._as_parameter(name), *map(self.of, self.assigned(name))]
            self._hints[name] = found[0] if len(found) == 1 else frozenset[str]().union(*found)
            if _MOVED in self._hints[name]:
                self._hints[name] = _moved(self._hints[name] - {_MOVED}) or ANYTHING
            self._resolving = outer
        elif name == self._resolving:
            return frozenset()  # `x = x * 2` adds nothing to what `x` may be
        return self._hints[name]

    def assigned(self, name: str) -> list[ast.expr | None]:
        """Each value that the variable gets, or None for one that is not written out."""
        values: list[ast.expr | None] = [None] * (name in self.scope.loop_variables)
        for store in self.scope.stores.get(name, ()):
            statement = self._scopes.parents[store]
            if isinstance(statement, ast.AugAssign):
                if name not in self.scope.parameters:
                    values.append(ast.BinOp(store, statement.op, statement.value))
            elif not isinstance(statement, ast.AnnAssign) or statement.value:
                values.append(self._scopes.value_of(store))
        return values

    def _as_parameter(self, name: str) -> list[Hint]:
        function = self.scope.node
        if name not in self.scope.parameters or isinstance(function, ast.Module | ast.ClassDef):
            return []
        if isinstance(function, ast.Lambda):
            return [ANYTHING]
        annotation = parameters(function.args)[self.scope.parameters.index(name)].annotation
        return [annotated(annotation) or clue(f"param:{self.scope.name}:{name}")]


def _moved(hint: Hint) -> Hint:
    """A model is still that model. Anything else may have changed, as a tensor's dtype does."""
    moved = ({_MOVED + called_in(each)} if called_in(each) else {each, "?"} for each in hint)
    return frozenset[str]().union(*moved)


@lru_cache(maxsize=10_000)
def clue(text: str) -> Hint:
    """Shared, since a large project repeats a few hints a million times."""
    return frozenset({text})


def asks_for_in_place(node: ast.AST) -> bool:
    """For `nn.ReLU(inplace=True)`, or a `partial` that builds such a layer."""
    keywords = node.keywords if isinstance(node, ast.Call) else ()
    return any(k.arg == IN_PLACE_ARGUMENT and literal(k.value) is not False for k in keywords)


def annotated(annotation: ast.expr | None) -> Hint | None:
    name = dotted(annotation) if annotation else None
    return clue(f"is:{name}") if name else None
