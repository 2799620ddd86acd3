"""Sorting and order statistics. Indices are int64, where MindSpore's are int32."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import ops

from ..tensors.axes import as_numbers, at_least_1d, reduced_axes, reduced_shape
from ..tensors.empty_batches import constant_for, has_no_elements
from .extremes import max_of
from .not_a_number import may_hold_nan, ranked
from .sums import total
from .undefined import warn_unless_finite

__all__ = ["kthvalue", "median", "mode", "nanmedian", "nanquantile", "quantile", "sort", "topk"]


def sort(x: ms.Tensor, dim: int = -1, descending: bool = False) -> tuple[ms.Tensor, ms.Tensor]:
    if x.ndim == 0 or 0 in x.shape:
        return x, ops.zeros_like(x, dtype=ms.int64)
    if x.dtype == ms.float64 or may_hold_nan(x):
        keys = _places_in_order(ranked(x), dim) if x.dtype == ms.float64 else ranked(x)
        indices = _sorted(keys, dim, descending)[1].long()
        return ops.gather_elements(x, dim, indices), indices
    values, indices = _sorted(as_numbers(x), dim, descending)
    return values.astype(x.dtype), indices.long()


def _places_in_order(x: ms.Tensor, dim: int) -> ms.Tensor:
    """Integers that sort as `x` does. `ops.sort` would round float64 to float32."""
    rows = x.swapaxes(dim, -1).contiguous()
    return ops.searchsorted(ops.topk(rows, rows.shape[-1], largest=False)[0], rows).swapaxes(
        dim, -1
    )


def _sorted(x: ms.Tensor, dim: int, descending: bool) -> Any:
    """Ascend sorts only along the last axis."""
    if dim in (-1, x.ndim - 1):
        return ops.sort(x, -1, bool(descending))
    values, indices = ops.sort(x.swapaxes(dim, -1), -1, bool(descending))
    return values.swapaxes(dim, -1).contiguous(), indices.swapaxes(dim, -1).contiguous()


def topk(x: ms.Tensor, k: Any, dim: int = -1, largest: bool = True) -> tuple[ms.Tensor, ms.Tensor]:
    k = int(k)
    if x.ndim == 0:
        return sort(x)
    if k == 0 or 0 in x.shape:
        return sort(x.swapaxes(dim, 0)[:k].swapaxes(dim, 0))
    dim = dim + x.ndim if dim < 0 else dim
    if may_hold_nan(x):
        indices = ops.topk(ranked(x), k, dim, bool(largest))[1].long()
        return ops.gather_elements(x, dim, indices), indices
    values, indices = ops.topk(as_numbers(x), k, dim, bool(largest))
    return values.astype(x.dtype), indices.long()


def _select(x: ms.Tensor, dim: int, positions: ms.Tensor, keepdim: bool) -> ms.Tensor:
    """One element of each slice along `dim`."""
    selected = ops.gather_elements(x, dim, positions)
    return selected if keepdim else selected.squeeze(dim)


def kthvalue(
    x: ms.Tensor, k: Any, dim: int = -1, keepdim: bool = False
) -> tuple[ms.Tensor, ms.Tensor]:
    values, indices = sort(at_least_1d(x), dim)
    if not 1 <= k <= values.shape[dim]:
        raise IndexError("k is out of range for this dimension")
    positions = ops.full(
        reduced_shape(values, reduced_axes(values, dim), True), k - 1, dtype=ms.int64
    )
    keepdim = keepdim and x.ndim > 0
    return _select(values, dim, positions, keepdim), _select(indices, dim, positions, keepdim)


def median(x: ms.Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The lower median of all elements, or (values, indices) along `dim`."""
    return _middle(x, dim, keepdim, False)


def nanmedian(x: ms.Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    return _middle(x, dim, keepdim, True)


def _middle(x: ms.Tensor, dim: int | None, keepdim: bool, skips_nan: bool) -> Any:
    if dim is None and has_no_elements(x):
        return constant_for((), math.nan, ms.float32, x).astype(x.dtype)
    axis, keepdim = 0 if dim is None else dim, keepdim and x.ndim > 0
    rows = x.reshape(-1) if dim is None else at_least_1d(x)
    values, indices, count = _sort_without_nan(rows, axis)
    positions = ops.clamp(count - 1, min=0) // 2
    if not skips_nan:  # the first NaN comes straight after the numbers
        positions = ops.where(count < rows.shape[axis], count, positions)
    middle = _select(values, axis, positions, keepdim)
    return middle if dim is None else (middle, _select(indices, axis, positions, keepdim))


def _sort_without_nan(x: ms.Tensor, dim: int) -> tuple[ms.Tensor, ms.Tensor, ms.Tensor]:
    """The values and indices in order, and how many numbers come before the NaNs."""
    values, indices = sort(x, dim)
    return values, indices, total(x == x, dim, True)


def mode(x: ms.Tensor, dim: int = -1, keepdim: bool = False) -> Any:
    """The smallest of the most frequent values, and the last place where it occurs."""
    warn_unless_finite("mode", x)
    values, indices = sort(at_least_1d(x), dim)
    if has_no_elements(x):
        return max_of(x, dim, keepdim)
    rows = ranked(values) if may_hold_nan(x) else ops.stop_gradient(as_numbers(values))
    rows = rows.swapaxes(dim, -1)
    ends = ops.searchsorted(rows, rows, right=True)
    runs = ops.where((values == values).swapaxes(dim, -1), ends - ops.searchsorted(rows, rows), 1)
    longest = ops.argmax(runs, -1, True)
    positions = (ops.gather_elements(ends, -1, longest) - 1).swapaxes(dim, -1)
    keepdim = keepdim and x.ndim > 0
    return _select(values, dim, positions, keepdim), _select(indices, dim, positions, keepdim)


def nanquantile(
    x: ms.Tensor,
    q: Any,
    dim: int | None = None,
    keepdim: bool = False,
    interpolation: str = "linear",
) -> ms.Tensor:
    if x.ndim == 0:
        dim = None
    rows = x.reshape(-1) if dim is None else ops.movedim(x, dim, -1)
    values, _, count = _sort_without_nan(rows, -1)
    last = ops.clamp(count - 1, min=0)
    levels = q if isinstance(q, ms.Tensor) else ops.ones((), x.dtype) * q
    result = _interpolate(values, last.astype(x.dtype) * levels.reshape(-1), interpolation)
    result = ops.movedim(result, -1, 0)
    if keepdim and dim is None:
        result = result.reshape((-1,) + (1,) * x.ndim)
    elif keepdim and dim is not None:
        result = result.expand_dims(dim if dim < 0 else dim + 1)
    return result if levels.ndim else result[0]


def _interpolate(rows: ms.Tensor, ranks: ms.Tensor, interpolation: str) -> ms.Tensor:
    if interpolation == "nearest":
        return ops.gather_elements(rows, -1, ops.round(ranks).long())
    below = ops.gather_elements(rows, -1, ops.floor(ranks).long())
    above = ops.gather_elements(rows, -1, ops.ceil(ranks).long())
    if interpolation in ("lower", "higher"):
        return below if interpolation == "lower" else above
    if interpolation not in ("linear", "midpoint"):
        raise ValueError(f"unknown interpolation {interpolation}")
    weight = 0.5 if interpolation == "midpoint" else ranks - ops.floor(ranks)
    return below + (above - below) * weight


def quantile(
    x: ms.Tensor,
    q: Any,
    dim: int | None = None,
    keepdim: bool = False,
    interpolation: str = "linear",
) -> ms.Tensor:
    result = nanquantile(x, q, dim, keepdim, interpolation)
    return ops.where(total(ops.isnan(x), dim, keepdim) > 0, math.nan, result)
