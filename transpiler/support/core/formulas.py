"""Counts that Python works out in double precision, and a graph would in float32."""

from __future__ import annotations

import ast
import functools
import math
from collections.abc import Iterator
from typing import Any

from mindspore import Tensor, ops

__all__ = ["in_double"]

Steps = tuple[Any, ...]  # in postfix order: a value's position, a number in a tuple, or a name


def in_double(formula: str, *values: Any) -> Any:
    """A formula such as `int(a * (1 - b))`, in which a, b and so on stand for the values."""
    if True in [isinstance(value, Tensor) for value in values] or not ops.isconstant(values):
        return _evaluate(_steps(formula), values)
    return _evaluate_in_python(formula, values)


@ops.constexpr
def _evaluate_in_python(formula: str, values: tuple[Any, ...]) -> Any:
    return _evaluate(_parsed(formula), values)


@ops.constexpr
def _steps(formula: str) -> Steps:
    return _parsed(formula)


@functools.cache
def _parsed(formula: str) -> Steps:
    return tuple(_postfix(ast.parse(formula, mode="eval").body))


def _postfix(node: Any) -> Iterator[Any]:
    if isinstance(node, ast.BinOp):
        yield from (*_postfix(node.left), *_postfix(node.right), type(node.op).__name__)
    elif isinstance(node, ast.Call):
        yield from (*_postfix(node.args[0]), node.func.id)  # type: ignore[attr-defined]
    else:
        yield ord(node.id) - ord("a") if isinstance(node, ast.Name) else (node.value,)


def _evaluate(steps: Steps, values: tuple[Any, ...]) -> Any:
    stack: tuple[Any, ...] = ()
    for step in steps:
        if isinstance(step, int):
            stack = stack + (values[step],)
        elif isinstance(step, tuple):
            stack = stack + step
        elif step in ("int", "round", "ceil", "floor"):
            stack = stack[:-1] + (_whole(step, stack[-1]),)
        else:
            stack = stack[:-2] + (_operated(step, stack[-2], stack[-1]),)
    return stack[0]


def _whole(function: str, x: Any) -> int:
    if function == "ceil":
        return math.ceil(x)  # type: ignore[no-any-return]
    if function == "floor":
        return math.floor(x)  # type: ignore[no-any-return]
    return int(round(x) if function == "round" else x)


def _operated(operator: str, a: Any, b: Any) -> Any:
    if operator == "Add":
        return a + b
    if operator == "Sub":
        return a - b
    if operator == "Mult":
        return a * b
    if operator == "Pow":
        return a**b
    return a / b if operator == "Div" else a // b
