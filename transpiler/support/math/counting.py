"""Distinct values, bins and counts."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import ops

from ..tensors.axes import as_numbers
from .not_a_number import is_on_host, may_hold_nan
from .ordering import sort
from .sums import any_true
from .undefined import warn_if_half, warn_unless_finite

__all__ = ["bincount", "histc", "isin", "searchsorted", "unique", "unique_consecutive"]


def searchsorted(
    sequence: ms.Tensor,
    values: Any,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: ms.Tensor | None = None,
) -> ms.Tensor:
    """As `ops.searchsorted`, where `values` may also be a number or have another dtype."""
    if sorter is not None:
        sequence = ops.gather_elements(sequence, -1, sorter)
    values = ops.stop_gradient(as_numbers(ops.zeros((), sequence.dtype) + values))
    sequence = ops.stop_gradient(sequence).astype(values.dtype)
    positions = ops.searchsorted(sequence, values, right=right or side == "right")
    return positions.int() if out_int32 else positions


def _requested(
    results: tuple[ms.Tensor, ms.Tensor, ms.Tensor], return_inverse: bool, return_counts: bool
) -> Any:
    values, inverse, counts = results
    if return_inverse:
        return (values, inverse, counts) if return_counts else (values, inverse)
    return (values, counts) if return_counts else values


def unique(
    x: ms.Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """The distinct elements in ascending order, or the distinct slices along `dim`."""
    if dim is not None:
        warn_unless_finite("the slices of unique", x)
    if dim is not None or 0 in x.shape or (is_on_host(x) and may_hold_nan(x)):
        return _requested(_unique_on_host(x, dim), return_inverse, return_counts)
    numbers = ops.stop_gradient(as_numbers(x))
    ordered = sort(numbers.reshape(-1))[0]
    values = ops.unique(ordered)[0]
    if not (return_inverse or return_counts):
        return values.astype(x.dtype)
    counts = ops.searchsorted(ordered, values, right=True) - ops.searchsorted(ordered, values)
    results = values.astype(x.dtype), ops.searchsorted(values, numbers), counts
    return _requested(results, return_inverse, return_counts)


def _unique_on_host(x: ms.Tensor, dim: int | None) -> tuple[ms.Tensor, ms.Tensor, ms.Tensor]:
    values, inverse, counts = np.unique(x.asnumpy(), False, True, True, dim, equal_nan=False)
    inverse = inverse.reshape(x.shape) if dim is None else inverse
    return ms.Tensor(values), ms.Tensor(inverse), ms.Tensor(counts)


def unique_consecutive(
    x: ms.Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    if dim is not None and x.shape[dim] == 0:
        nothing = ops.zeros(0, ms.int64)
        return _requested((x, nothing, nothing), return_inverse, return_counts)
    values, inverse, counts = ops.unique_consecutive(as_numbers(x), True, True, dim)
    results = values.astype(x.dtype), inverse.long(), counts.long()
    return _requested(results, return_inverse, return_counts)


def bincount(x: ms.Tensor, weights: ms.Tensor | None = None, minlength: int = 0) -> ms.Tensor:
    """Counts are int64. Those of `ops.bincount` are float32, which stops counting at 2**24."""
    if weights is None or x.shape[0] == 0:
        weights = ops.ones_like(x, dtype=ms.int64)
    elif weights.dtype != ms.float32:
        weights = weights.double()
    if x.shape[0] == 0:
        return ops.zeros(minlength, weights.dtype)
    bins = x.long()
    return ops.unsorted_segment_sum(weights, bins, ops.clamp(bins.max() + 1, min=minlength))


def histc(x: ms.Tensor, bins: int = 100, min: float = 0, max: float = 0) -> ms.Tensor:
    """As `ops.histc`, which refuses float64 and counts garbage for an empty tensor."""
    if 0 in x.shape:
        return ops.zeros(bins, x.dtype)
    warn_if_half("histc", x)
    values = ops.stop_gradient(x).float()
    values = ops.where(ops.isnan(values), float("inf"), values) if min < max else values
    return ops.histc(values, bins, float(min), float(max)).astype(x.dtype)


def isin(elements: Any, test_elements: Any, invert: bool = False) -> ms.Tensor:
    if isinstance(elements, ms.Tensor) and isinstance(test_elements, ms.Tensor):
        found = any_true(elements.expand_dims(-1) == test_elements.reshape(-1), -1)
    elif isinstance(elements, ms.Tensor):
        found = elements == test_elements
    else:
        found = any_true(test_elements == elements)
    return ~found if invert else found
