"""Functions that list positions in a tensor, or choose elements by their positions."""

from __future__ import annotations

import itertools
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ..math.operators import floor_divide, remainder
from .axes import element_count
from .scatter import put
from .shapes import as_strided
from .subscripts import get_item

__all__ = ["combinations", "nonzero_static", "slice_along", "strided_scatter", "unravel_index"]


def unravel_index(indices: Tensor, shape: Any) -> tuple[Tensor, ...]:
    sizes = (shape,) if isinstance(shape, int) else tuple(shape)
    strides = [element_count(sizes[axis + 1 :]) for axis in range(len(sizes))]
    return tuple(
        [
            remainder(floor_divide(indices.long(), stride), size)
            for stride, size in zip(strides, sizes)
        ]
    )


def nonzero_static(x: Tensor, size: int, fill_value: int = -1) -> Tensor:
    """The first `size` rows of `nonzero`, filled up with `fill_value`."""
    if x.size == 0 or x.ndim == 0 or size == 0:
        return ops.zeros((size, x.ndim), ms.int64) + fill_value
    seen = ops.cumsum((x != 0).reshape(-1).long(), 0)
    places = ops.searchsorted(seen, ops.arange(size) + 1)
    rows = ops.stack(unravel_index(places, x.shape), -1)
    return ops.where((places < x.size).expand_dims(-1), rows, fill_value)


@ms.constexpr
def _choices(length: int, count: int, with_replacement: bool) -> Tensor | None:
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    choices = list(choose(range(length), count))
    return ms.tensor(choices, ms.int64) if choices else None


def combinations(x: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    if r == 0:
        return ops.zeros(0, x.dtype)
    choices = _choices(x.shape[0], r, with_replacement)
    return ops.zeros((0, r), x.dtype) if choices is None else ops.gather(x, choices, 0)


def slice_along(
    x: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Tensor:
    # Exported programs spell "to the end" as the largest int64.
    end = None if end is None or end >= x.shape[dim] else end
    return get_item(x.swapaxes(dim, 0), slice(start, end, step)).swapaxes(dim, 0)


def strided_scatter(
    x: Tensor, source: Tensor, size: Any, stride: Any, offset: int | None = None
) -> Tensor:
    """`x` with `source` at the elements that `as_strided` would pick."""
    return put(x, as_strided(ops.arange(x.size), size, stride, offset), source)
