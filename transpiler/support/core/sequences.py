"""What Python has and the graph compiler lacks, or compiles without a gradient."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from mindspore import Tensor, ops

from .engine import compiling

__all__ = [
    "chained",
    "inserted",
    "int_product",
    "is_callable",
    "larger",
    "mapped",
    "merged",
    "partial",
    "quotient_and_remainder",
    "reduce",
    "smaller",
    "without",
]


def chained(groups: Iterable[Iterable[Any]]) -> list[Any]:
    """The items of every group in turn: a comprehension with two `for` clauses."""
    items: list[Any] = []
    for group in groups:
        items = items + list(group)
    return items


@ops.constexpr
def _in_double_precision(a: float, b: float) -> int:
    return int(a * b)


def int_product(a: Any, b: Any) -> int:
    """`int(a * b)`, as Python computes it."""
    if isinstance(a, Tensor) or isinstance(b, Tensor) or not ops.isconstant((a, b)):
        return int(a * b)
    return int(_in_double_precision(a, b))


def quotient_and_remainder(a: Any, b: Any) -> tuple[Any, Any]:
    return a // b, a % b


def larger(a: Any, b: Any) -> Any:
    a, b = _of_one_type(a, b)
    return b if b > a else a


def smaller(a: Any, b: Any) -> Any:
    a, b = _of_one_type(a, b)
    return b if b < a else a


def _of_one_type(a: Any, b: Any) -> tuple[Any, Any]:
    """A graph cannot choose between an int and a float."""
    if compiling() and (isinstance(a, float) or isinstance(b, float)):
        return float(a), float(b)
    return a, b


def inserted(items: list[Any], position: int, item: Any) -> list[Any]:
    return items[:position] + [item] + items[position:]


def merged(*mappings: dict[Any, Any]) -> dict[Any, Any]:
    result = {}
    for mapping in mappings:
        for key, value in mapping.items():
            result[key] = value
    return result


def without(mapping: dict[Any, Any], key: Any) -> dict[Any, Any]:
    return {other: value for other, value in mapping.items() if other != key}


def reduce(function: Callable[[Any, Any], Any], items: Iterable[Any], *initial: Any) -> Any:
    values = list(initial) + list(items)
    result = values[0]
    for value in values[1:]:
        result = function(result, value)
    return result


def partial(function: Callable[..., Any], *first: Any, **fixed: Any) -> Callable[..., Any]:
    def bound(*args: Any, **kwargs: Any) -> Any:
        keywords = {name: value for name, value in fixed.items() if name not in kwargs}
        return function(*first, *args, **keywords, **kwargs)

    return bound


def mapped(function: Callable[..., Any], *sequences: Iterable[Any]) -> list[Any]:
    return [function(*items) for items in zip(*sequences)]


def is_callable(value: Any) -> bool:
    if not compiling():
        return callable(value)
    if value is None or isinstance(value, (Tensor, bool, int, float, str, tuple, list, dict)):
        return False
    return _is_callable(value)  # type: ignore[no-any-return]


@ops.constexpr(check=False)
def _is_callable(value: Any) -> bool:
    """A graph's own functions arrive as None."""
    return value is None or callable(value)
