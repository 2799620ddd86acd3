"""Variances and running reductions, with PyTorch's results, dtypes and gradients."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.arguments import as_floating, is_integral
from ..core.dtypes import finfo, promote_types
from ..core.engine import first_order_only, takes_higher_derivatives
from ..tensors.axes import at_least_1d, element_count, narrowed, reduced_axes, widened
from ..tensors.empty_batches import constant_for, has_no_elements
from ..tensors.joining import cat
from ..tensors.shapes import narrow
from .complex_numbers import holds_complex, make_complex, multiply, squared_magnitude
from .extremes import clamp
from .linalg.products import matmul
from .not_a_number import nan_or_zero
from .sums import all_true, mean_of, total

__all__ = [
    "corrcoef",
    "cov",
    "cumprod",
    "cumsum",
    "diff",
    "equal",
    "logcumsumexp",
    "std",
    "std_mean",
    "var",
    "var_mean",
]


def equal(a: ms.Tensor, b: ms.Tensor) -> bool:
    """Whether two tensors have the same shape and the same elements."""
    return bool(all_true(a == b)) if a.shape == b.shape else False


def safe_root(x: ms.Tensor, degree: float = 2) -> ms.Tensor:
    """A root whose gradient at 0 is 0, as in PyTorch's norms and deviations, and not NaN."""
    is_zero = x == 0
    nonzero = ops.where(is_zero, 1, x)
    return ops.where(is_zero, 0, ops.sqrt(nonzero) if degree == 2 else nonzero ** (1 / degree))


def _mean(x: ms.Tensor, axes: tuple[int, ...]) -> ms.Tensor:
    if holds_complex(x):  # a complex mean has no gradient
        return make_complex(mean_of(ops.real(x), axes, True), mean_of(ops.imag(x), axes, True))
    return mean_of(x, axes, True)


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
    values = widened(x)
    mean = _mean(values, axes)
    squares = total(squared_magnitude(values - mean), axes, keepdim)
    # MindSpore's NaN / 0 is an infinity.
    variance = squares / (count - correction) if count > correction else squares * math.inf
    variance = (variance if count else squares * math.nan).astype(squares.dtype)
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


def cov(x: ms.Tensor, correction: int = 1, fweights: Any = None, aweights: Any = None) -> ms.Tensor:
    x = as_floating(x)
    if has_no_elements(x):
        rows = x.shape[0] if x.ndim == 2 else 1
        return constant_for((rows, rows), math.nan, x.dtype, x).squeeze()
    dtype = x.dtype if aweights is None else promote_types(x.dtype, aweights.dtype)
    found = ops.cov(x.astype(dtype), correction=correction, fweights=fweights, aweights=aweights)
    return found.astype(dtype)


def corrcoef(x: ms.Tensor) -> ms.Tensor:
    rows = as_floating(x).reshape(x.shape if x.ndim == 2 else (1, x.size))
    centred = rows - _mean(rows, (1,))
    unit = multiply(centred, ops.rsqrt(total(squared_magnitude(centred), 1, True)))
    if holds_complex(unit):
        return (unit @ unit.conj().T).squeeze()
    products = matmul(unit, unit.T)
    return clamp(products if rows.shape[1] else products * math.nan, -1, 1).squeeze()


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
    if has_no_elements(x):
        return factors
    if is_integral(factors):
        return ops.cumprod(factors, dim).reshape(x.shape)
    # MindSpore's gradient divides by each factor, so zeros are multiplied in separately.
    is_zero = factors == 0
    if takes_higher_derivatives() and is_zero.any():
        factors = first_order_only(factors, "a product with zeros")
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
    sums = sums + ops.cumsum(nan_or_zero(x), dim)
    return ops.where(ops.cumsum((~is_absent).int(), dim) == 0, -math.inf, sums)


def diff(
    x: ms.Tensor, n: int = 1, dim: int = -1, prepend: Any = None, append: Any = None
) -> ms.Tensor:
    if n == 0:
        return ops.deepcopy(x)
    x = cat([part for part in (prepend, x, append) if part is not None], dim)
    if n >= x.shape[dim] or has_no_elements(x):
        return narrow(x, dim, 0, max(x.shape[dim] - n, 0))
    x = x.swapaxes(dim, -1)
    for _ in range(n):
        x = x[..., 1:] != x[..., :-1] if x.dtype == ms.bool_ else x[..., 1:] - x[..., :-1]
    return x.swapaxes(dim, -1)
