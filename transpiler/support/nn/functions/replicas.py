"""The steps of running a model on several devices. Here they all are the one device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from mindspore import Tensor, ops

__all__ = ["add_parts", "apply_each", "gather_parts", "scatter_parts"]


def scatter_parts(value: Any, count: int, dim: int = 0) -> Sequence[Any]:
    """Up to `count` values like this one, each with a part of every tensor in it."""
    if isinstance(value, Tensor):
        return tuple(ops.chunk(value, count, dim))
    if isinstance(value, dict) and value:
        return [type(value)(items) for items in scatter_parts(list(value.items()), count, dim)]
    if isinstance(value, (list, tuple)) and value:
        parts = zip(*(scatter_parts(item, count, dim) for item in value))
        return [_like(value, items) for items in parts]
    return [value] * count


def gather_parts(parts: Sequence[Any], dim: int = 0) -> Any:
    """One value like each of these, with their tensors joined."""
    first = parts[0]
    if isinstance(first, Tensor):
        return ops.cat(list(parts), dim) if first.ndim else ops.stack(list(parts))
    if isinstance(first, dict):
        return type(first)((key, gather_parts([p[key] for p in parts], dim)) for key in first)
    return first if first is None else _like(first, [gather_parts(p, dim) for p in zip(*parts)])


def add_parts(parts: Sequence[Tensor], count: int) -> tuple[Tensor, ...]:
    """Each device gives `count` tensors in turn. The result has the sum for each."""
    return tuple([ops.addn(list(parts[first::count])) for first in range(count)])


def apply_each(
    modules: Sequence[Callable[..., Any]], inputs: Sequence[Any], options: Any = None
) -> list[Any]:
    return [
        module(*(given if isinstance(given, (list, tuple)) else (given,)), **named)
        for module, given, named in zip(modules, inputs, options or [{}] * len(modules))
    ]


def _like(sequence: Any, items: Sequence[Any]) -> Any:
    return type(sequence)(*items) if hasattr(sequence, "_fields") else type(sequence)(items)
