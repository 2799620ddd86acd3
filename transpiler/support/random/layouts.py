"""The order of a tensor's elements in memory, which is the order in which PyTorch fills it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from mindspore import Tensor

from ..core.engine import compiling

__all__ = ["contiguous", "in_format", "is_contiguous", "matrices_may_be_transposed"]


def strides_of(tensor: Tensor) -> tuple[int, ...]:
    return tuple(tensor.stride())


def contiguous(input: Tensor) -> Tensor:
    return input.contiguous()


def stored_in(tensor: Tensor, order: tuple[int, ...] | None) -> Tensor:
    """It counts as having its axes in this order in memory, where layouts are followed."""
    return tensor


def order_of(tensor: Tensor) -> tuple[int, ...] | None:
    """Its axes from slowest to fastest, or None if that is their own order."""
    order = memory_order(tensor.shape, strides_of(tensor))
    return None if order == tuple(range(tensor.ndim)) else order


def is_packed(tensor: Tensor) -> bool:
    """Whether it is stored row by row, without gaps."""
    last = sum((size - 1) * step for size, step in zip(tensor.shape, strides_of(tensor)))
    return last == tensor.size - 1 and order_of(tensor) is None


def memory_order(shape: Sequence[int], *strides: Sequence[int]) -> tuple[int, ...]:
    """The axes from slowest to fastest. Of several operands, the first that can tell decides."""

    def compare(first: int, second: int) -> int:
        steps = (own[first] - own[second] for own in strides if own[first] and own[second])
        return -next(filter(None, steps), 0)

    long_axes = [axis for axis, size in enumerate(shape) if size > 1]
    ordered = iter(sorted(long_axes, key=functools.cmp_to_key(compare)))
    return tuple(next(ordered) if size > 1 else axis for axis, size in enumerate(shape))


def arranged(values: Any, shape: Sequence[int], order: Sequence[int] | None) -> Any:
    """A flat array, read as the memory of a tensor whose axes are in that order."""
    if order is None:
        return np.reshape(values, shape)
    return np.reshape(values, [shape[axis] for axis in order]).transpose(np.argsort(order))


def in_format(value: Any, memory_format: str) -> Any:
    """A tensor or a model that PyTorch was asked to store in this format."""
    return value


def is_contiguous(input: Tensor, memory_format: Any = None) -> bool:
    rank = {"channels_last": 4, "channels_last_3d": 5}.get(memory_format)
    if compiling():  # It would ask Python, and lose the gradient of what is returned beside it.
        return rank is None
    if rank is None:
        return bool(input.is_contiguous())
    return input.ndim == rank and bool(input.permute(0, *range(2, rank), 1).is_contiguous())


def matrices_may_be_transposed() -> None:
    """A port has this if its graphs reorder axes, so that even a matrix may be stored so."""
