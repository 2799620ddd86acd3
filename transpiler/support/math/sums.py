"""Sums, means and products over any number of elements. Over none, MindSpore's are unwritten."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.arguments import as_floating, is_integral
from ..tensors.axes import narrowed, reduced_axes, reduced_shape, widened
from ..tensors.empty_batches import constant_for, has_no_elements

__all__ = [
    "all_true",
    "any_true",
    "logsumexp",
    "mean_of",
    "nanmean",
    "nansum",
    "product_of",
    "sum_to_size",
    "total",
]


def total(x: ms.Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> ms.Tensor:
    """The sum. Integers and booleans add up in int64."""
    may_be_huge = x.dtype == ms.int64 and dtype is None
    if dtype is not None or is_integral(x):
        x = x.astype(ms.int64 if dtype is None else dtype)
    axes = reduced_axes(x, dim)
    if has_no_elements(x):
        return constant_for(reduced_shape(x, axes, keepdim), 0, x.dtype, x)
    if not ops.isconstant(x.shape):  # a graph that cannot tell whether a mask selected anything
        for axis in axes:
            x = ops.cat((x, ops.zeros(reduced_shape(x, (axis,), True), x.dtype)), axis)
    if may_be_huge:  # the kernel adds in float64, which holds either half exactly
        low = x & 0xFFFFFFFF
        return ops.sum(x - low, axes, keepdim) + ops.sum(low, axes, keepdim)
    return ops.sum(x, axes, keepdim, dtype=dtype)


def mean_of(x: ms.Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> ms.Tensor:
    """The mean, which is NaN for no elements."""
    if dtype is not None:
        x = x.astype(dtype)
    axes = reduced_axes(x, dim)
    if has_no_elements(x):
        return constant_for(reduced_shape(x, axes, keepdim), math.nan, x.dtype, x)
    if ops.isconstant(x.shape):
        return ops.mean(x, axes, keepdim)
    return total(x, axes, keepdim) / total(ops.ones_like(x), axes, keepdim)


def product_of(
    x: ms.Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> ms.Tensor:
    if dtype is not None or is_integral(x):
        x = x.astype(ms.int64 if dtype is None else dtype)
    axes = reduced_axes(x, dim)
    if has_no_elements(x):
        return constant_for(reduced_shape(x, axes, keepdim), 1, x.dtype, x)
    factors = x.int() if x.dtype == ms.bool_ else widened(x)
    if len(axes) == 1:  # this operator has higher derivatives
        return ops.prod(factors, axes[0], keepdim).astype(x.dtype)
    return ops.ReduceProd(keepdim)(factors, axes).astype(x.dtype)


def nansum(x: ms.Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> ms.Tensor:
    return total(x if is_integral(x) else ops.where(ops.isnan(x), 0, x), dim, keepdim, dtype)


def nanmean(x: ms.Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> ms.Tensor:
    sums = nansum(x, dim, keepdim, dtype)
    return sums / total(~ops.isnan(x), dim, keepdim).astype(sums.dtype)


def logsumexp(x: ms.Tensor, dim: Any, keepdim: bool = False) -> ms.Tensor:
    """`ops.logsumexp` gives NaN where the largest element is infinite, as in a masked row."""
    x = as_floating(x)
    axes = reduced_axes(x, dim)
    if has_no_elements(x):
        return constant_for(reduced_shape(x, axes, keepdim), -math.inf, x.dtype, x)
    largest = ops.amax(ops.stop_gradient(widened(x)), axes, True)
    shift = ops.where(ops.isfinite(largest), largest, 0)
    result = shift + ops.log(ops.sum(ops.exp(widened(x) - shift), axes, True))
    return narrowed(result, x).reshape(reduced_shape(x, axes, keepdim))


def any_true(x: ms.Tensor, dim: Any = None, keepdim: bool = False) -> ms.Tensor:
    """MindSpore's `any` gives wrong answers unless the tensor holds booleans and is not empty."""
    return _truth(ops.any, False, x, dim, keepdim)


def all_true(x: ms.Tensor, dim: Any = None, keepdim: bool = False) -> ms.Tensor:
    """MindSpore's `all` gives wrong answers unless the tensor holds booleans and is not empty."""
    return _truth(ops.all, True, x, dim, keepdim)


def _truth(reduce: Any, of_nothing: bool, x: ms.Tensor, dim: Any, keepdim: bool) -> ms.Tensor:
    axes = reduced_axes(x, dim)
    if has_no_elements(x):
        answer = ops.full(reduced_shape(x, axes, keepdim), of_nothing, dtype=ms.bool_)
    elif ops.isconstant(x.shape):
        answer = reduce(x.bool(), axes, keepdim)
    else:
        answer = (total(x.bool() != of_nothing, axes, keepdim) > 0) != of_nothing
    return answer.astype(ms.uint8) if x.dtype == ms.uint8 else answer


def sum_to_size(x: ms.Tensor, size: tuple[int, ...]) -> ms.Tensor:
    """The sum over the axes along which a tensor of `size` would broadcast to `x`."""
    if size and size == x.shape:
        return x
    extra = x.ndim - len(size)
    axes = [n for n in range(x.ndim) if n < extra or size[n - extra] != x.shape[n]]
    return (total(x, axes, True) if axes else total(x.expand_dims(0), 0)).reshape(size)
