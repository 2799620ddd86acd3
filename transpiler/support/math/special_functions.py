"""Special functions that MindSpore lacks, or that differ from PyTorch's at their edges."""

from __future__ import annotations

import math
from typing import Any

from mindspore import Tensor, ops

from ..core.arguments import as_floating
from ..tensors.promotion import promoted_to_floats
from .elementwise import erfinv
from .undefined import warn_unless_finite

__all__ = [
    "airy_ai",
    "bessel",
    "erfcx",
    "log_ndtr",
    "ndtri",
    "orthogonal_polynomial",
    "spherical_bessel_j0",
    "zeta",
]

_ROOT_PI = math.sqrt(math.pi)
_ERFC_LIMIT = 25.0  # a little further on, erfc underflows
_AIRY_SERIES_LIMIT = 6.0  # where the series and the expansion both have about eight digits
# The series nearly cancel, and MindSpore rounds a Python float to float32: so these are integers.
_AIRY_UNIT = 10**15
_AIRY_AT_ZERO = round(_AIRY_UNIT * 3 ** (-2 / 3) / math.gamma(2 / 3))
_AIRY_SLOPE_AT_ZERO = -round(_AIRY_UNIT * 3 ** (-1 / 3) / math.gamma(1 / 3))

# Degree 1 is `slope * x + offset`.
_FIRST_DEGREES = {
    "chebyshev_t": (1, 0),
    "chebyshev_u": (2, 0),
    "chebyshev_v": (2, -1),
    "chebyshev_w": (2, 1),
    "hermite_h": (2, 0),
    "hermite_he": (1, 0),
    "laguerre": (-1, 1),
    "legendre": (1, 0),
}


def erfcx(x: Tensor) -> Tensor:
    """`exp(x * x) * erfc(x)`, also where the factors overflow and underflow."""
    wide = x.double()
    is_far = wide > _ERFC_LIMIT
    near, far = ops.where(is_far, 0, wide), ops.where(is_far, wide, _ERFC_LIMIT)
    series = ops.ones_like(far)
    for odd in (11, 9, 7, 5, 3, 1):
        series = 1 - odd * series / (2 * far * far)
    result = ops.where(is_far, series / (far * _ROOT_PI), ops.exp(near * near) * ops.erfc(near))
    return result.astype(as_floating(x).dtype)


def log_ndtr(x: Tensor) -> Tensor:
    """The logarithm of the standard normal distribution function."""
    scaled = x.double() / math.sqrt(2)
    is_low = scaled < 0
    low, high = ops.where(is_low, scaled, 0), ops.where(is_low, 0, scaled)
    tail = ops.erfc(high) / 2
    upper = ops.where(tail < 1e-8, -tail, ops.log(1 - tail))
    result = ops.where(is_low, ops.log(erfcx(-low) / 2) - low * low, upper)
    return result.astype(as_floating(x).dtype)


def ndtri(p: Tensor) -> Tensor:
    """The quantiles of the standard normal distribution."""
    return (math.sqrt(2) * erfinv(2 * p.double() - 1)).astype(as_floating(p).dtype)


def bessel(
    kernel: Any, x: Tensor, second_kind: bool = False, at_zero: float | None = None
) -> Tensor:
    """A constant, as in PyTorch. A function of the second kind is NaN below 0."""
    x = ops.stop_gradient(as_floating(x))
    result = kernel(x) if at_zero is None else ops.where(x == 0, at_zero, kernel(x))
    return ops.where(x < 0, math.nan, result) if second_kind else result


def spherical_bessel_j0(x: Tensor) -> Tensor:
    wide = ops.stop_gradient(x).double()
    result = ops.where(wide == 0, 1, ops.where(ops.isinf(wide), 0, ops.sin(wide) / wide))
    return result.astype(as_floating(x).dtype)


def zeta(x: Any, q: Any) -> Tensor:
    """Hurwitz's zeta function."""
    x, q, dtype = _wide_operands(x, q)
    if x.size == 0:
        return x.astype(dtype)
    warn_unless_finite("zeta", x, q)
    is_pole = (x == 1) | ((x > 1) & (q <= 0) & (q == ops.floor(q)))
    return ops.where(is_pole, math.inf, ops.zeta(x, q)).astype(dtype)


def _wide_operands(a: Any, b: Any) -> tuple[Tensor, Tensor, Any]:
    """Tensors or numbers as float64 tensors of one shape, and the dtype of their result."""
    a, b = promoted_to_floats(a, b)
    zeros = ops.zeros_like(a + b).double()
    return zeros + a, zeros + b, a.dtype


def airy_ai(x: Tensor) -> Tensor:
    wide = ops.stop_gradient(x).double()
    is_near = ops.abs(wide) <= _AIRY_SERIES_LIMIT
    result = ops.where(is_near, _airy_series(wide), _airy_expansion(wide))
    return ops.where(ops.isinf(wide), math.nan, result).astype(as_floating(x).dtype)


def _airy_series(x: Tensor) -> Tensor:
    cube = x * x * x
    even, odd = ops.ones_like(x), ops.ones_like(x)
    for power in range(72, 0, -3):
        even = 1 + even * cube / (power * (power - 1))
        odd = 1 + odd * cube / (power * (power + 1))
    return (_AIRY_AT_ZERO * even + _AIRY_SLOPE_AT_ZERO * x * odd) / _AIRY_UNIT


def _airy_expansion(x: Tensor) -> Tensor:
    """For large arguments: a decay on the right, and an oscillation on the left."""
    size = ops.abs(x)
    phase = 2 * size * ops.sqrt(size) / 3
    term, decay, wave = ops.ones_like(x), ops.zeros_like(x), ops.zeros_like(x)
    for k in range(12):
        decay = decay + (-term if k % 2 else term)
        wave = wave + term * ops.cos(phase - math.pi * (2 * k + 1) / 4)
        term = term * ((6 * k + 1) * (6 * k + 5)) / (72 * (k + 1) * phase)
    return ops.where(x > 0, ops.exp(-phase) * decay / 2, wave) / (_ROOT_PI * size**0.25)


def orthogonal_polynomial(family: str, x: Any, n: Any, shifted: bool = False) -> Tensor:
    """The polynomial of degree `n`, which may differ by element. It has no gradient in PyTorch.

    A `shifted` polynomial has the interval from 0 to 1 in place of that from -1 to 1.
    """
    x, n, dtype = _wide_operands(x, n)
    x, degrees = ops.stop_gradient(2 * x - 1 if shifted else x), ops.stop_gradient(n).long()
    slope, offset = _FIRST_DEGREES[family]
    before, current = ops.ones_like(x), slope * x + offset
    result, k = (degrees == 0).astype(x.dtype), ops.ones((), x.dtype)
    highest = degrees.max() if x.size else 0
    while k <= highest:
        result = ops.where(degrees == k, current, result)
        before, current, k = current, _next_degree(family, x, k, current, before), k + 1
    return ops.stop_gradient(result).astype(dtype)


def _next_degree(family: str, x: Tensor, k: Tensor, current: Tensor, before: Tensor) -> Tensor:
    if family == "hermite_h":
        return 2 * (x * current - k * before)
    if family == "hermite_he":
        return x * current - k * before
    if family == "laguerre":
        return ((2 * k + 1 - x) * current - k * before) / (k + 1)
    if family == "legendre":
        return ((2 * k + 1) * x * current - k * before) / (k + 1)
    return 2 * x * current - before
