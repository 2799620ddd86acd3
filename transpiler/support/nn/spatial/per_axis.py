"""Arguments that give one value for all spatial axes, or one for each."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any

from mindspore import Tensor

__all__ = ["ntuple", "to_tuple"]


def to_tuple(value: Any, length: int) -> tuple[Any, ...]:
    """A sequence as a tuple, or anything else repeated `length` times."""
    if isinstance(value, (tuple, list, str)) or (hasattr(value, "ndim") and value.ndim > 0):
        return tuple(value)
    return (value,) * length


def ntuple(length: int) -> Callable[[Any], tuple[Any, ...]]:
    def convert(value: Any) -> tuple[Any, ...]:
        return to_tuple(value, length)

    return convert


def axis_sizes(value: Any, rank: int) -> tuple[Any, ...]:
    """One Python int (or None) for each of `rank` axes: MindSpore refuses NumPy's integers."""
    sizes = tuple(
        int(size) if isinstance(size, (numbers.Integral, Tensor)) else size
        for size in to_tuple(value, rank)
    )
    if len(sizes) not in (1, rank):
        raise ValueError(f"expected one size or {rank}, got {value}")
    return sizes * rank if len(sizes) == 1 else sizes


def channel_shape(ndim: int) -> tuple[int, ...]:
    """The shape in which one value for each channel broadcasts over a batch of rank `ndim`."""
    return (-1,) + (1,) * (ndim - 2)
