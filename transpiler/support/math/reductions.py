"""Reductions and running reductions, with PyTorch's results, dtypes and gradients."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.arguments import as_floating, is_integral
from ..core.dtypes import finfo
from ..tensors.axes import as_numbers, at_least_1d, element_count, narrowed, reduced_axes, widened
from ..tensors.joining import cat
from ..tensors.shapes import narrow
from .complex_numbers import holds_complex, make_complex, multiply, squared_magnitude

__all__ = [
    "all_true",
    "any_true",
    "corrcoef",
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "diff",
    "equal",
    "logcumsumexp",
    "max_of",
    "min_of",
    "std",
    "std_mean",
    "total",
    "var",
    "var_mean",
]


def max_of(x: ms.Tensor, dim: Any = None, keepdim: bool = False) -> Any:
    """The largest element, (values, indices) along `dim`, or the maximum with a second tensor."""
    if isinstance(dim, ms.Tensor):
        return ops.maximum(x, dim)
    if dim is None:
        return as_numbers(x).max().astype(x.dtype)
    values, indices = ops.max(as_numbers(x), dim, keepdim)
    return values.astype(x.dtype), indices


def min_of(x: ms.Tensor, dim: Any = None, keepdim: bool = False) -> Any:
    """The smallest element, (values, indices) along `dim`, or the minimum with a second tensor."""
    if isinstance(dim, ms.Tensor):
        return ops.minimum(x, dim)
    if dim is None:
        return as_numbers(x).min().astype(x.dtype)
    values, indices = ops.min(as_numbers(x), dim, keepdim)
    return values.astype(x.dtype), indices


def total(x: ms.Tensor) -> ms.Tensor:
    """The sum of all elements. For an empty tensor, MindSpore's is uninitialised memory."""
    return ops.cat((x.reshape(-1), ops.zeros(1, x.dtype))).sum()


def _never_empty(x: ms.Tensor, axes: tuple[int, ...], stand_in: Any) -> ms.Tensor:
    """`x`, or if it is empty, `stand_in` in a shape whose reduction over `axes` has the same."""
    if 0 not in x.shape:
        return x
    shape = tuple([1 if axis in axes else x.shape[axis] for axis in range(x.ndim)])
    return ops.full(shape, stand_in, dtype=x.dtype)


def sum_over(x: ms.Tensor, axes: tuple[int, ...], keepdim: bool = False) -> ms.Tensor:
    """A sum that is 0 for no elements."""
    return ops.sum(_never_empty(x, axes, 0), axes, keepdim)


def any_true(x: ms.Tensor, dim: Any = None, keepdim: bool = False) -> ms.Tensor:
    """MindSpore's `any` gives wrong answers unless the tensor holds booleans and is not empty."""
    axes = reduced_axes(x, dim)
    return _as_truth(ops.any(_never_empty(x.bool(), axes, False), axes, keepdim), x)


def all_true(x: ms.Tensor, dim: Any = None, keepdim: bool = False) -> ms.Tensor:
    """MindSpore's `all` gives wrong answers unless the tensor holds booleans and is not empty."""
    axes = reduced_axes(x, dim)
    return _as_truth(ops.all(_never_empty(x.bool(), axes, True), axes, keepdim), x)


def _as_truth(answer: ms.Tensor, x: ms.Tensor) -> ms.Tensor:
    return answer.astype(ms.uint8) if x.dtype == ms.uint8 else answer


def equal(a: ms.Tensor, b: ms.Tensor) -> bool:
    """Whether two tensors have the same shape and the same elements."""
    return bool((a == b).all()) if a.shape == b.shape else False


def safe_root(x: ms.Tensor, degree: float = 2) -> ms.Tensor:
    """A root whose gradient at 0 is 0, as in PyTorch's norms and deviations, and not NaN."""
    is_zero = x == 0
    nonzero = ops.where(is_zero, 1, x)
    return ops.where(is_zero, 0, ops.sqrt(nonzero) if degree == 2 else nonzero ** (1 / degree))


def _mean(x: ms.Tensor, axes: tuple[int, ...]) -> ms.Tensor:
    if holds_complex(x):  # a complex mean has no gradient
        return make_complex(ops.mean(ops.real(x), axes, True), ops.mean(ops.imag(x), axes, True))
    return ops.mean(x, axes, True)


def var_mean(
    x: ms.Tensor,
    dim: Any = None,
    unbiased: bool = True,
    keepdim: bool = False,
    correction: float | None = None,
) -> tuple[ms.Tensor, ms.Tensor]:
    """`ops.var_mean` squares a deviation, so its gradient is NaN wherever a slice is constant."""
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    if correction is None:
        correction = 1 if unbiased else 0
    axes = reduced_axes(x, dim)
    count = element_count([x.shape[axis] for axis in axes])
    values = _never_empty(widened(x), axes, math.nan)
    mean = _mean(values, axes)
    squares = ops.sum(squared_magnitude(values - mean), axes, keepdim)
    # MindSpore's NaN / 0 is an infinity.
    variance = squares / (count - correction) if count > correction else squares * math.inf
    variance = variance.astype(squares.dtype)
    return narrowed(variance, x), narrowed(mean, x).reshape(variance.shape)


def std_mean(
    x: ms.Tensor,
    dim: Any = None,
    unbiased: bool = True,
    keepdim: bool = False,
    correction: float | None = None,
) -> tuple[ms.Tensor, ms.Tensor]:
    variance, mean = var_mean(widened(x), dim, unbiased, keepdim, correction)
    return narrowed(safe_root(variance), x), narrowed(mean, x)


def var(
    x: ms.Tensor,
    dim: Any = None,
    unbiased: bool = True,
    keepdim: bool = False,
    correction: float | None = None,
) -> ms.Tensor:
    return var_mean(x, dim, unbiased, keepdim, correction)[0]


def std(
    x: ms.Tensor,
    dim: Any = None,
    unbiased: bool = True,
    keepdim: bool = False,
    correction: float | None = None,
) -> ms.Tensor:
    return std_mean(x, dim, unbiased, keepdim, correction)[0]


def corrcoef(x: ms.Tensor) -> ms.Tensor:
    rows = as_floating(x).reshape(-1, x.shape[-1])
    centred = rows - _mean(rows, (1,))
    unit = multiply(centred, ops.rsqrt(ops.sum(squared_magnitude(centred), 1, True)))
    if holds_complex(unit):
        return (unit @ unit.conj().T).squeeze()
    return ops.clamp(unit @ unit.T, -1, 1).squeeze()


def _accumulator(x: ms.Tensor, dtype: Any) -> ms.Tensor:
    if dtype is not None:
        return at_least_1d(x).astype(dtype)
    return at_least_1d(x.long() if is_integral(x) else x)


def cumsum(x: ms.Tensor, dim: int, dtype: Any = None) -> ms.Tensor:
    """Integers and booleans add up in int64."""
    terms = _accumulator(x, dtype)
    return terms if 0 in x.shape else ops.cumsum(terms, dim).reshape(x.shape)


def cumprod(x: ms.Tensor, dim: int, dtype: Any = None) -> ms.Tensor:
    factors = _accumulator(x, dtype)
    if is_integral(factors) or 0 in x.shape:
        return ops.cumprod(factors, dim).reshape(x.shape)
    # MindSpore's gradient divides by each factor, so zeros are multiplied in separately.
    is_zero = factors == 0
    zeros_seen = ops.cumsum(is_zero.int(), dim)
    first_zero = ops.cumsum(ops.where(is_zero, factors, 0), dim)
    zeros = ops.where(zeros_seen == 0, 1, ops.where(zeros_seen == 1, first_zero, 0))
    return (ops.cumprod(ops.where(is_zero, 1, factors), dim) * zeros).reshape(x.shape)


def logcumsumexp(x: ms.Tensor, dim: int) -> ms.Tensor:
    """`ops.logcumsumexp` gives NaN for -inf after -inf, and counts each such term as 1 later."""
    if x.ndim == 0 or 0 in x.shape:
        return ops.deepcopy(x)
    is_absent = x == -math.inf
    sums = ops.logcumsumexp(ops.where(is_absent, finfo(x.dtype).min, x), dim)
    return ops.where(ops.cumsum((~is_absent).int(), dim) == 0, -math.inf, sums)


def cummax(x: ms.Tensor, dim: int) -> tuple[ms.Tensor, ms.Tensor]:
    return _running_extremes(ops.cummax, x, dim)


def cummin(x: ms.Tensor, dim: int) -> tuple[ms.Tensor, ms.Tensor]:
    return _running_extremes(ops.cummin, x, dim)


def _running_extremes(scan: Any, x: ms.Tensor, dim: int) -> tuple[ms.Tensor, ms.Tensor]:
    if x.ndim == 0 or 0 in x.shape:
        return ops.deepcopy(x), ops.zeros_like(x, dtype=ms.int64)
    indices = scan(ops.stop_gradient(as_numbers(x)), dim)[1].long()
    return ops.gather_elements(x, dim, indices), indices


def diff(
    x: ms.Tensor, n: int = 1, dim: int = -1, prepend: Any = None, append: Any = None
) -> ms.Tensor:
    if n == 0:
        return ops.deepcopy(x)
    x = cat([part for part in (prepend, x, append) if part is not None], dim)
    if n >= x.shape[dim]:
        return narrow(x, dim, 0, 0)
    x = x.swapaxes(dim, -1)
    for _ in range(n):
        x = x[..., 1:] != x[..., :-1] if x.dtype == ms.bool_ else x[..., 1:] - x[..., :-1]
    return x.swapaxes(dim, -1)
