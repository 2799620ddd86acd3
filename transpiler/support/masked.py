"""Reductions and normalisations over the elements that a mask selects."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from .core.arguments import as_floating, is_integral
from .core.dtypes import iinfo
from .math import extremes, norms, ordering, reductions, sums
from .nn.functions import activations


def _filled(x: Tensor, mask: Tensor | None, value: float, dtype: Any = None) -> Tensor:
    """`x` with `value` outside the mask. For integers, infinity stands for their limit."""
    if dtype is not None:
        x = x.astype(dtype)
    if mask is None:
        return x
    if x.dtype == ms.bool_:
        return x | ~mask if value > 0 else x & mask
    if is_integral(x) and abs(value) == math.inf:
        return ops.where(mask, x, _limit(x.dtype, value > 0))
    return ops.where(mask, x, ops.full((), value, dtype=x.dtype))


@ms.constexpr(reuse_result=False)
def _limit(dtype: Any, is_largest: bool) -> Tensor:
    """A graph would overflow on the way to the limit of int64."""
    return Tensor(iinfo(dtype).max if is_largest else iinfo(dtype).min, dtype)


def _count(x: Tensor, dim: Any, keepdim: bool, mask: Tensor | None) -> Tensor:
    return sum(ops.ones_like(x), dim, keepdim, mask=mask)


def sum(
    x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None, mask: Any = None
) -> Tensor:
    return sums.total(_filled(x, mask, 0, dtype), dim, keepdim, dtype)


def prod(
    x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None, mask: Any = None
) -> Tensor:
    return sums.product_of(_filled(x, mask, 1, dtype), dim, keepdim, dtype)


def cumsum(x: Tensor, dim: int, dtype: Any = None, mask: Any = None) -> Tensor:
    return reductions.cumsum(_filled(x, mask, 0), dim, x.dtype if dtype is None else dtype)


def cumprod(x: Tensor, dim: int, dtype: Any = None, mask: Any = None) -> Tensor:
    return reductions.cumprod(_filled(x, mask, 1), dim, x.dtype if dtype is None else dtype)


def amax(
    x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None, mask: Any = None
) -> Tensor:
    return extremes.amax(_filled(x, mask, -math.inf, dtype), dim, keepdim)


def amin(
    x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None, mask: Any = None
) -> Tensor:
    return extremes.amin(_filled(x, mask, math.inf, dtype), dim, keepdim)


def argmax(
    x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None, mask: Any = None
) -> Tensor:
    """PyTorch gives these places in the dtype of the input, even a floating one."""
    x = _filled(x, mask, -math.inf)
    return extremes.argmax(x, dim, keepdim).astype(x.dtype if dtype is None else dtype)


def argmin(
    x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None, mask: Any = None
) -> Tensor:
    x = _filled(x, mask, math.inf)
    return extremes.argmin(x, dim, keepdim).astype(x.dtype if dtype is None else dtype)


def mean(
    x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None, mask: Any = None
) -> Tensor:
    total = sum(x, dim, keepdim, dtype, mask)
    return total / _count(x, dim, keepdim, mask).astype(total.dtype)


def median(
    x: Tensor, dim: int = -1, keepdim: bool = False, dtype: Any = None, mask: Any = None
) -> Tensor:
    if x.ndim == 0:
        return _filled(x, mask, math.nan, dtype)
    result = ordering.nanmedian(_filled(x.double(), mask, math.nan), dim, keepdim)[0]
    return result.astype(x.dtype if dtype is None else dtype)


def var(
    x: Tensor,
    dim: Any = None,
    unbiased: bool | None = None,
    correction: float | None = None,
    keepdim: bool = False,
    dtype: Any = None,
    mask: Any = None,
) -> Tensor:
    if correction is None:
        correction = 1 if unbiased is None or unbiased else 0
    wide = as_floating(x if dtype is None else x.astype(dtype))
    deviations = _filled(wide - mean(wide, dim, True, mask=mask), mask, 0)
    freedom = ops.clamp(_count(wide, dim, keepdim, mask) - correction, min=0)
    return sum(deviations * deviations, dim, keepdim) / freedom


def std(
    x: Tensor,
    dim: Any = None,
    unbiased: bool | None = None,
    correction: float | None = None,
    keepdim: bool = False,
    dtype: Any = None,
    mask: Any = None,
) -> Tensor:
    return ops.sqrt(var(x, dim, unbiased, correction, keepdim, dtype, mask))


def norm(
    x: Tensor,
    ord: float = 2.0,
    dim: Any = None,
    keepdim: bool = False,
    dtype: Any = None,
    mask: Any = None,
) -> Tensor:
    if ord == -math.inf:
        return amin(ops.abs(x), dim, keepdim, dtype, mask)
    if ord == math.inf:
        return amax(_filled(ops.abs(x), mask, 0), dim, keepdim, dtype)
    return norms.vector_norm(_filled(x, mask, 0, dtype), ord, dim, keepdim)


def normalize(
    x: Tensor, ord: float, dim: int, eps: float = 1e-12, dtype: Any = None, mask: Any = None
) -> Tensor:
    return _filled(x, mask, 0, dtype) / extremes.clamp(
        norm(x, ord, dim, True, dtype, mask), min=eps
    )


def logsumexp(
    x: Tensor, dim: Any = None, keepdim: bool = False, dtype: Any = None, mask: Any = None
) -> Tensor:
    result = sums.logsumexp(_filled(as_floating(x), mask, -math.inf), dim, keepdim)
    return result.astype(x.dtype if dtype is None else dtype)


def logaddexp(
    x: Tensor, other: Tensor, dtype: Any = None, input_mask: Any = None, other_mask: Any = None
) -> Tensor:
    first, second = _filled(x, input_mask, -math.inf), _filled(other, other_mask, -math.inf)
    pair = (first + ops.zeros_like(second), second + ops.zeros_like(first))
    return logsumexp(ops.stack(pair), 0, dtype=x.dtype if dtype is None else dtype)


def softmax(x: Tensor, dim: int, dtype: Any = None, mask: Any = None) -> Tensor:
    return activations.softmax(_filled(x, mask, -math.inf, dtype), dim)


def softmin(x: Tensor, dim: int, dtype: Any = None, mask: Any = None) -> Tensor:
    return softmax(-x, dim, dtype, mask)


def log_softmax(x: Tensor, dim: int, dtype: Any = None, mask: Any = None) -> Tensor:
    return activations.log_softmax(_filled(x, mask, -math.inf, dtype), dim)
