"""Largest and smallest elements. A NaN counts as both, as it does in PyTorch."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.arguments import is_integral
from ..tensors.axes import as_numbers, reduced_axes, reduced_shape
from ..tensors.empty_batches import constant_for, has_no_elements
from ..tensors.promotion import promoted
from .not_a_number import keeping_nan, may_hold_nan, nan_or_zero, ranked

__all__ = [
    "amax",
    "amin",
    "argmax",
    "argmin",
    "clamp",
    "clip",
    "cummax",
    "cummin",
    "max_of",
    "maximum",
    "min_of",
    "minimum",
]


def maximum(a: Any, b: Any) -> ms.Tensor:
    a, b = promoted(a, b)
    return a | b if a.dtype == ms.bool_ else _of_pairs(ops.maximum, a, b)


def minimum(a: Any, b: Any) -> ms.Tensor:
    a, b = promoted(a, b)
    return a & b if a.dtype == ms.bool_ else _of_pairs(ops.minimum, a, b)


def _of_pairs(choose: Any, a: ms.Tensor, b: ms.Tensor) -> ms.Tensor:
    if has_no_elements(a) or has_no_elements(b):
        return a + b
    if a.dtype in (ms.uint8, ms.int8, ms.int16):
        return choose(a.int(), b.int()).astype(a.dtype)
    return keeping_nan(keeping_nan(choose(a, b), a), b)


def clip(x: ms.Tensor, min: float | None = None, max: float | None = None) -> ms.Tensor:
    """`clamp` for bounds that are numbers."""
    if min is not None and max is not None and min > max:
        min = max
    return keeping_nan(ops.clamp(x, min, max), ops.stop_gradient(x))


def clamp(x: ms.Tensor, min: Any = None, max: Any = None) -> ms.Tensor:
    """Each bound may be a number, or a tensor that is larger than `x`."""
    if x.dtype != ms.bool_ and True not in [isinstance(n, (ms.Tensor, bool)) for n in (min, max)]:
        # A graph cannot add up the float gradients that `ops.clamp` would give to integers.
        is_widened = is_integral(x) and (isinstance(min, float) or isinstance(max, float))
        return clip(x.float() if is_widened else x, min, max)
    if min is not None:
        x, min = promoted(x, min)
        x = x | min if x.dtype == ms.bool_ else _bounded(x, min, x < min)
    if max is not None:
        x, max = promoted(x, max)
        x = x & max if x.dtype == ms.bool_ else _bounded(x, max, x > max)
    return x


def _bounded(x: ms.Tensor, bound: ms.Tensor, is_beyond: ms.Tensor) -> ms.Tensor:
    return keeping_nan(ops.where(is_beyond, bound, x), bound)


def amax(x: ms.Tensor, dim: Any = None, keepdim: bool = False) -> ms.Tensor:
    return _over_axes(ops.amax, x, dim, keepdim)


def amin(x: ms.Tensor, dim: Any = None, keepdim: bool = False) -> ms.Tensor:
    return _over_axes(ops.amin, x, dim, keepdim)


def _over_axes(reduce: Any, x: ms.Tensor, dim: Any, keepdim: bool) -> ms.Tensor:
    axes = reduced_axes(x, dim)
    if has_no_elements(x):
        return _of_no_slices(x, axes, keepdim, x.dtype)
    numbers = as_numbers(x)
    result = reduce(numbers, axes, keepdim)
    if may_hold_nan(x):
        result = result + ops.sum(nan_or_zero(numbers), axes, keepdim)
    return result.astype(x.dtype)


def _of_no_slices(x: ms.Tensor, axes: tuple[int, ...], keepdim: bool, dtype: Any) -> ms.Tensor:
    if 0 in [x.shape[axis] for axis in axes]:
        raise ValueError(f"no largest or smallest element on an empty axis of shape {x.shape}")
    return constant_for(reduced_shape(x, axes, keepdim), 0, dtype, x)


def argmax(x: ms.Tensor, dim: int | None = None, keepdim: bool = False) -> ms.Tensor:
    return _place_of(True, x, dim, keepdim)


def argmin(x: ms.Tensor, dim: int | None = None, keepdim: bool = False) -> ms.Tensor:
    return _place_of(False, x, dim, keepdim)


def _place_of(is_largest: bool, x: ms.Tensor, dim: int | None, keepdim: bool) -> ms.Tensor:
    # Bundled only with: tied_to
    if has_no_elements(x):
        return _of_no_slices(x, reduced_axes(x, dim), keepdim, ms.int64)
    keys = ranked(x, is_largest) if may_hold_nan(x) else x
    find = ops.argmax if is_largest else ops.argmin
    if dim is None or x.ndim == 0:
        place = find(keys.reshape(-1), 0).long()
        return place.reshape((1,) * x.ndim) if keepdim else place
    return find(keys, dim, keepdim).long()


def max_of(x: ms.Tensor, dim: Any = None, keepdim: bool = False) -> Any:
    """The largest element, (values, indices) along `dim`, or the maximum with a second tensor."""
    if isinstance(dim, ms.Tensor):
        return maximum(x, dim)
    return amax(x) if dim is None else _with_places(True, x, dim, keepdim)


def min_of(x: ms.Tensor, dim: Any = None, keepdim: bool = False) -> Any:
    """The smallest element, (values, indices) along `dim`, or the minimum with a second tensor."""
    if isinstance(dim, ms.Tensor):
        return minimum(x, dim)
    return amin(x) if dim is None else _with_places(False, x, dim, keepdim)


def _with_places(
    is_largest: bool, x: ms.Tensor, dim: int, keepdim: bool
) -> tuple[ms.Tensor, ms.Tensor]:
    if has_no_elements(x):
        values = _of_no_slices(x, reduced_axes(x, dim), keepdim, x.dtype)
        return values, values.long()
    if x.ndim == 0:
        return ops.deepcopy(x), ops.zeros((), ms.int64)
    if may_hold_nan(x):
        places = _place_of(is_largest, x, dim, True)
        values = ops.gather_elements(x, dim, places)
        return (values, places) if keepdim else (values.squeeze(dim), places.squeeze(dim))
    values, places = (ops.max if is_largest else ops.min)(as_numbers(x), dim, keepdim)
    return values.astype(x.dtype), places


def cummax(x: ms.Tensor, dim: int) -> tuple[ms.Tensor, ms.Tensor]:
    return _running_extremes(ops.cummax, x, dim)


def cummin(x: ms.Tensor, dim: int) -> tuple[ms.Tensor, ms.Tensor]:
    return _running_extremes(ops.cummin, x, dim)


def _running_extremes(scan: Any, x: ms.Tensor, dim: int) -> tuple[ms.Tensor, ms.Tensor]:
    if x.ndim == 0 or 0 in x.shape:
        return ops.deepcopy(x), ops.zeros_like(x, dtype=ms.int64)
    indices = scan(ops.stop_gradient(as_numbers(x)), dim)[1].long()
    return ops.gather_elements(x, dim, indices), indices
