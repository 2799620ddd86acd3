"""Decides a rule's conditions from the source alone: true, false, or None for "cannot tell"."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ms_port.transpiler import kinds
from ms_port.transpiler.kinds import Kind, Sort, Type
from ms_port.transpiler.rulebook.binding import Bound
from ms_port.transpiler.syntax import NOT_LITERAL, dotted, is_original, literal, walk

_CLASSES = {
    "int": {Kind.INT, Kind.BOOL},
    "float": {Kind.FLOAT},
    "bool": {Kind.BOOL},
    "str": {Kind.STR},
    "tuple": {Kind.TUPLE},
    "list": {Kind.LIST},
    "dict": {Kind.DICT},
    "Tensor": {Kind.TENSOR},
    "Device": {Kind.DEVICE, Kind.STR},
    "Dtype": {Kind.DTYPE},
}
OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, group: item in group,
    ast.NotIn: lambda item, group: item not in group,
}
_NEVER_A_STRING = kinds.NUMBERS | kinds.SEQUENCES | {Kind.TENSOR}
HAZARD_TESTS = (
    *("alike", "batched", "modest", "never_empty", "plain_power", "scalar", "seen"),
    *("never_zero", "plain_numbers", "real", "seldom_empty"),
    *("is_looped_over", "no_sign_of", "sets_a_new_weight", "unseeded"),
)
_MISSING = ast.Name("...", ast.Load())  # stands for an argument that `**kwargs` may give


@dataclass
class Conditions:
    bound: Bound
    source_type: Callable[[ast.expr], Type]
    shows: Callable[..., bool] = lambda *_: False  # answers the HAZARD_TESTS

    def holds(self, node: ast.expr) -> bool | None:
        if isinstance(node, ast.BoolOp):
            decisive = isinstance(node.op, ast.Or)
            answers = [self.holds(value) for value in node.values]
            return decisive if decisive in answers else None if None in answers else not decisive
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            answer = self.holds(node.operand)
            return None if answer is None else not answer
        if isinstance(node, ast.Compare):
            operands = [node.left, *node.comparators]
            answers = list(map(self._compare, operands, node.ops, node.comparators))
            return False if False in answers else None if None in answers else True
        if isinstance(node, ast.Call) and (test := _TESTS.get(dotted(node.func) or "")):
            return test(self, *node.args)
        if isinstance(node, ast.Call) and dotted(node.func) in HAZARD_TESTS:
            return self.shows(dotted(node.func), *map(self.argument, node.args))
        value = self.value_of(node)
        return None if value is NOT_LITERAL else bool(value)

    def argument(self, node: ast.expr) -> ast.expr:
        """What a parameter, or an item of one that is written out, stands for."""
        if is_original(node):
            return node
        if isinstance(node, ast.Name) and node.id in self.bound.signature.names:
            return self.bound.value(node.id) or _MISSING
        if isinstance(node, ast.Subscript):
            items, index = self._items(node.value), literal(node.slice)
            if items and isinstance(index, int) and -len(items) <= index < len(items):
                return items[index]
        return node

    def type_of(self, node: ast.expr) -> Type:
        node = self.argument(node)
        if is_original(node):
            return self.source_type(node)
        if isinstance(node, ast.Tuple):
            return kinds.sequence(Kind.TUPLE, map(self.type_of, node.elts))
        value = literal(node)
        return self.source_type(node) if value is NOT_LITERAL else kinds.of_constant(value)

    def value_of(self, node: ast.expr) -> Any:
        node = self.argument(node)
        value = literal(node)
        if value is not NOT_LITERAL or is_original(node):
            return value
        if isinstance(node, ast.Call) and dotted(node.func) == "len":
            items = self._items(node.args[0])
            return NOT_LITERAL if items is None else len(items)
        if isinstance(node, ast.Call) and dotted(node.func) == "named":
            named = self.type_of(node.args[0])
            return named.name if named.kind is Kind.NAME else None
        if isinstance(node, ast.BinOp):
            return _apply(node.op, self.value_of(node.left), self.value_of(node.right))
        if isinstance(node, ast.Tuple):
            values = tuple(self.value_of(item) for item in node.elts)
            return NOT_LITERAL if NOT_LITERAL in values else values
        return NOT_LITERAL

    def _is_selected(self, node: ast.expr) -> bool:
        return any(map(self._selects, walk(self.argument(node))))

    def _selects(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Subscript):
            return isinstance(node, ast.expr) and kinds.may_be(self.source_type(node), "masked")
        indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        return any(self.source_type(index).kind in kinds.TENSOR_LIKE for index in indices)

    def _items(self, node: ast.expr) -> list[ast.expr] | None:
        node = self.argument(node)
        if isinstance(node, ast.Tuple | ast.List):
            return None if any(isinstance(i, ast.Starred) for i in node.elts) else node.elts
        return None

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> bool | None:
        wanted = self.value_of(right)
        answer = _apply(op, self.value_of(left), wanted)
        if answer is not NOT_LITERAL:
            return bool(answer)
        if isinstance(op, ast.Is | ast.IsNot | ast.Eq | ast.NotEq):
            actual = self.type_of(left)
            decided = actual.kind not in kinds.UNDECIDED | {Kind.NONE} and not actual.optional
            if (wanted is None and (decided or _is_computed(self.argument(left)))) or (
                isinstance(wanted, str) and actual.kind in _NEVER_A_STRING
            ):
                return isinstance(op, ast.IsNot | ast.NotEq)
        return None

    def _is_instance(self, subject: ast.expr, classes: ast.expr) -> bool | None:
        listed = classes.elts if isinstance(classes, ast.Tuple) else [classes]
        names = [(dotted(name) or "").removeprefix("ms.") for name in listed]
        if names == ["Shape"]:
            # Shapes are plain tuples in a port, so only the source can tell.
            return self.type_of(subject).sort is Sort.SHAPE
        if not all(name in _CLASSES for name in names):
            return None
        accepted = set().union(*(_CLASSES[name] for name in names))
        actual = self.type_of(subject)
        if actual.kind is Kind.OBJECT and kinds.is_number(actual):
            possible = set(kinds.NUMBERS)
        elif actual.kind in kinds.UNDECIDED | {Kind.OBJECT, Kind.NAME}:
            is_device = (dotted(self.argument(subject)) or "").lower().endswith("device")
            return ("Device" in names) if is_device else None
        else:
            possible = {actual.kind}
        if not possible & accepted:
            return False
        return True if possible <= accepted and not actual.optional else None


_TESTS: dict[str, Callable[..., bool | None]] = {
    "isinstance": Conditions._is_instance,
    "selected": Conditions._is_selected,
    "positional": lambda c, p: dotted(p) not in c.bound.keywords and not c.bound.dynamic,
    # Most tensors hold floats, and MindSpore raises where one does not.
    "integral": lambda c, p: kinds.is_integral(c.type_of(p)),
    "boolean": lambda c, p: kinds.is_boolean(c.type_of(p)) or None,
    "complex": lambda c, p: kinds.is_complex(c.type_of(p)),
    "contiguous": lambda c, p: c.type_of(p).sort is Sort.CONTIGUOUS,
    "displayed": lambda c, p: isinstance(c.argument(p), ast.Tuple),
    "indexed": lambda c, p: isinstance(c.argument(p), ast.Subscript),
    "may_be": lambda c, p, what: kinds.may_be(c.type_of(p), str(literal(what))),
    "mixed": lambda c, p: _has_unusual_dtype(c.type_of(p)),
    "partly_weights": lambda c, p: len({item.state for item in c.type_of(p).items}) > 1,
    "new_parameter": lambda c, p: c.type_of(p).state and isinstance(c.argument(p), ast.Call),
    "short": lambda c, p: c.type_of(p).dtype == "short",
    "nonnegative": lambda c, p: _is_nonnegative(c.argument(p)),
    "literal": lambda c, p: _is_real(c.value_of(p)),
}
CONDITION_NAMES = frozenset({*_TESTS, *HAZARD_TESTS, "named", "Tensor", "Device", "Dtype", "Shape"})


def _has_unusual_dtype(tensors: Type) -> bool:
    families = {item.dtype for item in tensors.items if item.kind is Kind.TENSOR}
    return bool(families - {"", "float"}) and len(set(tensors.items)) > 1


def _is_real(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_real, value))
    return isinstance(value, int | float)


def _is_nonnegative(node: ast.expr) -> bool:
    if isinstance(node, ast.Tuple | ast.List):
        return all(map(_is_nonnegative, node.elts))
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Mult | ast.FloorDiv):
        return _is_nonnegative(node.left) and _is_nonnegative(node.right)
    if isinstance(node, ast.Call) and dotted(node.func) == "max":
        return any(map(_is_nonnegative, node.args))
    return isinstance(node, ast.Constant) and isinstance(node.value, int | float)


def _is_computed(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare | ast.Tuple | ast.List)


def _apply(op: ast.AST, left: object, right: object) -> object:
    if left is NOT_LITERAL or right is NOT_LITERAL or type(op) not in OPERATORS:
        return NOT_LITERAL
    try:
        return OPERATORS[type(op)](left, right)
    except (TypeError, ZeroDivisionError):
        return NOT_LITERAL
