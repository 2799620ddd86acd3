"""Finds the signs, in one file's text, of data on which MindSpore's plain operators go wrong."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ms_port.transpiler.flow.scopes import Scope, Scopes
from ms_port.transpiler.rulebook.names import Names
from ms_port.transpiler.syntax import (
    NOT_LITERAL,
    dotted,
    is_changed_in_place,
    literal,
    walk,
)

EMPTY = "empty"  # a selection, or a length that the file shows can be 0
ANY_LENGTH = "any length"  # data whose length only the running program knows
UNBATCHED = "unbatched"  # a tensor of three axes that a script makes
HUGE = "huge"  # an integer whose square float64 cannot hold
NUMPY_INDICES = "numpy indices"
ITEM_ASSIGNMENTS = "item assignments"  # under a key that is no written-out text
RANGES = "ranges"  # a model is given a `range`, which it may index with
# Each of these three is followed by a function's name.
COUNTS = "makes as many as it is told: "
TOLD_ANYTHING = "is told any number: "
TOLD_ZERO = "is told 0: "
CHANGES = "changes in place: "  # an attribute follows, then a space and the function
ZERO = "zero"  # a 0 or an empty list among counts or data
COMPLEX = "complex"
NAN, INFINITY = "nan", "inf"  # the file spells one, or tests for it
ROWS = "rows"  # a tensor is reshaped to (1, -1)


def signs_in(scopes: Scopes, names: Names) -> set[str]:
    """The signs above, and the keys of `names.unusual_dtypes` and `names.unusual_features`."""
    found: set[str] = set()
    members: set[str] = set()
    variables: set[str] = set()
    for scope in scopes.top.with_inner():
        found.update(_ScopeSigns(scope, scopes, names).read(members, variables))
    found.update(key for key, words in names.unusual_dtypes.items() if members.intersection(words))
    used = members | variables
    found.update(key for key, words in names.unusual_features.items() if used.intersection(words))
    if not members.isdisjoint(names.huge_members):
        found.add(HUGE)
    found.update(key for key, words in names.non_finite.items() if members.intersection(words))
    if not members.isdisjoint(names.complex_members):
        found.add(COMPLEX)
    return found


def counting_functions(signs: set[str]) -> set[str]:
    return {sign.removeprefix(COUNTS) for sign in signs if sign.startswith(COUNTS)}


def looks_like_mask(node: ast.AST | None, names: Names) -> bool:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Invert):
        return True
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd | ast.BitOr):
        return True
    word = getattr(node, "id", None) or getattr(node, "attr", "")
    return isinstance(node, ast.Compare) or bool(names.mask_like.search(word))


class _ScopeSigns:
    def __init__(self, scope: Scope, scopes: Scopes, names: Names) -> None:
        self.scope, self.scopes, self.names = scope, scopes, names
        self.is_constructor = scope.name.endswith(".__init__")

    def read(self, members: set[str], variables: set[str]) -> Iterator[str]:
        parents, data = self.scopes.parents, self.names.data_member
        for node in self.scope.nodes:
            if type(node) is ast.Attribute:
                members.add(node.attr)
                if not self.is_constructor and is_changed_in_place(node, parents, data):
                    yield f"{CHANGES}{node.attr} {self.scope.name}"
            elif type(node) is ast.Name:
                variables.add(node.id)
            elif type(node) is ast.Call:
                yield from self._call(node)
            elif type(node) is ast.Subscript and type(node.ctx) is ast.Load:
                yield from self._subscript(node)
            elif type(node) is ast.Subscript and not isinstance(literal(node.slice), str):
                yield ITEM_ASSIGNMENTS
            elif type(node) is ast.Constant:
                if node.value in (NAN, INFINITY, "-inf"):
                    yield str(node.value).lstrip("-")
                elif type(node.value) is int and node.value >= 2**31:
                    yield HUGE
            elif type(node) is ast.BinOp:
                if isinstance(node.op, ast.Pow | ast.LShift) and _is_huge_power(node):
                    yield HUGE
            elif type(node) in (ast.List, ast.Tuple) and self._offers_nothing(node):
                yield ZERO

    def _offers_nothing(self, node: ast.AST) -> bool:
        """The `(2, 0, 3)` of a loop or a table of counts, or the `[]` among other data."""
        items, above = getattr(node, "elts", []), self.scopes.parents[node]
        if not items:
            return isinstance(node, ast.List) and isinstance(above, ast.List | ast.Dict)
        name = dotted(above.targets[0]) if isinstance(above, ast.Assign) else None
        is_listed = isinstance(above, ast.For | ast.comprehension) or self.names.count_like.search(
            name or ""
        )
        values = [getattr(item, "value", None) for item in items] if is_listed else []
        return 0 in values and any(values) and all(type(value) is int for value in values)

    def _subscript(self, node: ast.Subscript) -> Iterator[str]:
        for entry in node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]:
            if isinstance(entry, ast.Slice):
                if entry.upper and not entry.lower:
                    yield from self._length(entry.upper)
            elif any(looks_like_mask(value, self.names) for value in self._values(entry)):
                yield EMPTY

    def _call(self, node: ast.Call) -> Iterator[str]:
        names, given = self.names, node.args
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        above = self.scopes.parents[node]
        if name in names.selecting_calls or (name in names.selecting_if_alone and len(given) == 1):
            yield EMPTY
        if name in names.reshaping_calls and list(map(literal, given)) == [1, -1]:
            yield ROWS
        if name in names.counting_calls and _is_compared_with_zero(above):
            yield EMPTY
        if name in names.index_makers and (dotted(node.func) or "").startswith(("np.", "numpy.")):
            yield NUMPY_INDICES
        if names.module_like.search(name) and any(map(self._is_range, given)):
            yield RANGES
        if name in names.sized_calls and given:
            yield from self._sizes(name, given)
        elif name in names.converting_calls:
            if literal(given[0]) in ([], (), 0) and name[0].isupper() if given else True:
                yield EMPTY
            elif isinstance(given[0], ast.List | ast.Tuple):
                yield from [EMPTY] * (not given[0].elts)
            elif not (self.is_constructor or _has_fixed_length(given[0])):
                yield EMPTY if getattr(above, "attr", "") in names.reshaping_calls else ANY_LENGTH
        elif (
            name in self.scopes.top.definitions
            or (dotted(node.func) or "").partition(".")[0] in self.scopes.top.definitions
        ):
            values = [*given, *(keyword.value for keyword in node.keywords)]
            if not all(map(self._is_settled, values)):
                yield TOLD_ANYTHING + name
            written = [(type(value), value) for value in map(literal, values)]
            yield from [TOLD_ZERO + name] * ((int, 0) in written)
            yield from [ZERO] * ((list, []) in written and isinstance(node.func, ast.Name))

    def _is_range(self, node: ast.expr) -> bool:
        return any(
            isinstance(v, ast.Call) and dotted(v.func) == "range" for v in self._values(node)
        )

    def _sizes(self, name: str, given: list[ast.expr]) -> Iterator[str]:
        first = given[-1] if name in self.names.size_comes_last else given[0]
        if name in self.names.size_comes_last and not isinstance(first, ast.Tuple | ast.List):
            yield from [ZERO] * (literal(given[0]) == 0)  # it draws a count
            return
        if isinstance(first, ast.Tuple | ast.List):
            given = first.elts
        elif name in self.names.size_comes_second:
            given = given[:2][-1:]
        for size in given:
            yield from self._length(size)
        if len(given) == 3 and literal(given[0]) in (1, 2, 3, 4) and not self.scope.owner:
            yield UNBATCHED

    def _length(self, size: ast.expr) -> Iterator[str]:
        if literal(size) == 0:
            yield EMPTY
        elif isinstance(size, ast.Name | ast.Call | ast.Subscript):
            if not (self.is_constructor or self._is_settled(size)):
                is_told = getattr(size, "id", "") in self.scope.parameters and not self.scope.owner
                yield COUNTS + self.scope.name if is_told else ANY_LENGTH

    def _is_settled(self, size: ast.expr) -> bool:
        values = self._values(size)
        return all(map(self._is_no_new_length, values[1:] or values))

    def _is_no_new_length(self, value: ast.AST | None) -> bool:
        """A number that is written out, a setting, or the size of another tensor."""
        if value is None:
            return False
        if isinstance(value, ast.Attribute | ast.JoinedStr) or literal(value) not in (
            NOT_LITERAL,
            0,
        ):
            return True
        return any(getattr(part, "attr", "") in self.names.size_members for part in walk(value))

    def _values(self, node: ast.expr) -> list[ast.AST | None]:
        """The expression, and what a variable is given. None stands for what is not written out."""
        holder = self.scope.holder_of(node.id) if isinstance(node, ast.Name) else None
        if holder is None or not isinstance(node, ast.Name):
            return [node]
        stores = holder.stores.get(node.id, [])[:8]
        return [node, *map(self._assigned, stores)] if stores else [node, None]

    def _assigned(self, store: ast.expr) -> ast.AST | None:
        statement = self.scopes.parents.get(self.scopes.parents[store])
        unpacked = statement.value if isinstance(statement, ast.Assign) else None
        return self.scopes.value_of(store) or unpacked


def _is_compared_with_zero(node: ast.AST) -> bool:
    if isinstance(node, ast.Compare):
        return literal(node.comparators[0]) == 0
    return isinstance(node, ast.If | ast.IfExp | ast.UnaryOp)


def _is_huge_power(node: ast.BinOp) -> bool:
    base, exponent = literal(node.left), literal(node.right)
    if type(base) is not int or type(exponent) is not int:
        return False
    return bool(exponent >= (10 if base >= 10 else 31))


def _has_fixed_length(data: ast.expr) -> bool:
    """Data that is written out, or a comprehension over a range that is."""
    if isinstance(data, ast.ListComp) and not data.generators[0].ifs:
        source = data.generators[0].iter
        return isinstance(source, ast.Call) and all(
            literal(a) is not NOT_LITERAL for a in source.args or [source]
        )
    return literal(data) is not NOT_LITERAL
