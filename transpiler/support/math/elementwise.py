"""Elementwise functions whose MindSpore namesakes lose digits, dtypes or special cases."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.arguments import as_floating, is_integral
from ..core.dtypes import finfo, iinfo
from ..core.engine import compiling, takes_higher_derivatives
from ..tensors.promotion import promoted, promoted_to_floats
from ..tensors.shapes import broadcast_tensors
from .not_a_number import keeping_nan
from .operators import floor_divide, remainder

__all__ = [
    "bitwise_not",
    "divide",
    "erfinv",
    "expm1",
    "fmax",
    "fmin",
    "fmod",
    "lerp",
    "log1p",
    "log2",
    "log10",
    "nan_to_num",
    "nextafter",
    "round_to",
    "rounded",
    "shift_left",
    "shift_right",
    "xlog1py",
    "xlogy",
]

# Below this, log1p(x) and expm1(x) equal x in float32.
_NEGLIGIBLE = 1e-8
_NEWTON_STEPS = 6
_HALF_ROOT_PI = math.sqrt(math.pi) / 2


def log1p(x: ms.Tensor) -> ms.Tensor:
    """`ops.log1p` adds the 1 first, which rounds small values away in float32."""
    x = as_floating(x)
    return ops.where(ops.abs(x) < _NEGLIGIBLE, x, ops.log1p(x.double()).astype(x.dtype))


def expm1(x: ms.Tensor) -> ms.Tensor:
    """`ops.expm1` subtracts the 1 last, which rounds small values away in float32."""
    x = as_floating(x)
    return ops.where(ops.abs(x) < _NEGLIGIBLE, x, ops.expm1(x.double()).astype(x.dtype))


def log2(x: ms.Tensor) -> ms.Tensor:
    """Exact at powers of two. In float32, `ops.log2(8)` is just under 3."""
    return ops.log2(x.double()).astype(as_floating(x).dtype)


def log10(x: ms.Tensor) -> ms.Tensor:
    """Exact at powers of ten, as `log2` is at powers of two."""
    return ops.log10(x.double()).astype(as_floating(x).dtype)


def erfinv(x: ms.Tensor) -> ms.Tensor:
    """`ops.erfinv` is 2% off at 0.999, and worse beyond, so its answer is only a first guess."""
    x = as_floating(x)
    if not compiling() and x.dtype == ms.float32 and not x._requires_grad:
        return _erfinv_on_host(x)
    inside = ops.where(ops.abs(x) < 1, x, 0).double()
    sign = ops.where(inside < 0, -1, ops.ones_like(inside))
    log_tail = ops.log(1 - inside * sign)
    root = ops.erfinv(inside * sign)
    # Newton's method on log(erfc), which is nearly quadratic. The last step carries the gradient.
    # Each one before it that does so too doubles the number of derivatives that are right.
    for step in range(_NEWTON_STEPS):
        if step == 0 or not takes_higher_derivatives():
            root = ops.stop_gradient(root)
        tail = ops.erfc(root)
        root = root + (ops.log(tail) - log_tail) * tail * ops.exp(root**2) * _HALF_ROOT_PI
    edge = ops.where(ops.abs(x) == 1, ops.stop_gradient(x) * math.inf, math.nan)
    return ops.where(ops.abs(x) < 1, (root * sign).astype(x.dtype), edge)


def _erfinv_on_host(x: ms.Tensor) -> ms.Tensor:
    """Many times faster, for the libraries that draw all their first weights through it."""
    from scipy import special

    return ms.Tensor(special.erfinv(x.asnumpy()), ms.float32)


def rounded(direction: Any, x: ms.Tensor) -> ms.Tensor:
    """`ops.floor` or `ops.ceil`, neither of which takes integers."""
    return ops.deepcopy(x) if is_integral(x) else direction(x)


def round_to(x: ms.Tensor, decimals: int = 0) -> ms.Tensor:
    if decimals < 0:
        return ops.round(x / 10**-decimals) * 10**-decimals
    return ops.round(x * 10**decimals) / 10**decimals if decimals else ops.round(x)


def divide(a: Any, b: Any, rounding_mode: str | None = None) -> ms.Tensor:
    if rounding_mode is None:
        if isinstance(a, ms.Tensor) and isinstance(b, ms.Tensor):
            a, b = promoted_to_floats(a, b)
        # MindSpore's NaN / 0 is an infinity.
        return keeping_nan(a / b, a) if isinstance(a, ms.Tensor) else a / b
    if rounding_mode not in ("floor", "trunc"):
        raise ValueError(f"rounding_mode must be None, 'floor' or 'trunc', not {rounding_mode}")
    a, b = promoted(a, b)
    if rounding_mode == "floor":
        return floor_divide(a, b)
    # A float quotient would be wrong for large integers.
    return floor_divide(a - fmod(a, b), b) if is_integral(a) else ops.trunc(a / b)


def fmod(a: Any, b: Any) -> ms.Tensor:
    """The remainder with the sign of `a`, exact for large values too."""
    a, b = promoted(a, b)
    if a.dtype == ms.uint8:
        return a % b
    modulus = ops.abs(b)
    return ops.where(a < 0, -remainder(-a, modulus), remainder(a, modulus))


def fmax(a: ms.Tensor, b: ms.Tensor) -> ms.Tensor:
    a, b = promoted(a, b)
    return ops.where((a >= b) | ops.isnan(b), a, b)


def fmin(a: ms.Tensor, b: ms.Tensor) -> ms.Tensor:
    a, b = promoted(a, b)
    return ops.where((a <= b) | ops.isnan(b), a, b)


def nan_to_num(x: ms.Tensor, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> ms.Tensor:
    """As `ops.nan_to_num`, which takes no integers and does not list GPU."""
    if is_integral(x):
        return ops.deepcopy(x)
    largest = ops.full((), finfo(x.dtype).max, dtype=x.dtype)
    x = ops.where(ops.isnan(x), 0.0 if nan is None else nan, x)
    x = ops.where(x == math.inf, largest if posinf is None else posinf, x)
    return ops.where(x == -math.inf, -largest if neginf is None else neginf, x)


def nextafter(x: ms.Tensor, target: ms.Tensor) -> ms.Tensor:
    """`ops.nextafter` takes a float64 step, which a narrower dtype rounds away."""
    if x.dtype == ms.float64:
        return ops.nextafter(*broadcast_tensors(x, target.double()))
    limits = finfo(x.dtype)
    # Just over half the gap to either neighbour, so that the sum rounds to that neighbour.
    step = ops.clamp(ops.abs(x).double(), min=limits.tiny) * (limits.eps * 0.501)
    moved = (x.double() + ops.stop_gradient(ops.sign(target - x) * step)).astype(x.dtype)
    from_infinity = ops.where(target == x, x, ops.sign(x) * limits.max)
    return keeping_nan(ops.where(ops.isinf(x), from_infinity, moved), target)


def xlogy(x: Any, y: Any) -> ms.Tensor:
    """`x * log(y)`, and 0 wherever x is 0."""
    x, y = promoted_to_floats(x, y)
    return x * ops.log(ops.where((x == 0) & (y <= 0), 1, y))


def xlog1py(x: Any, y: Any) -> ms.Tensor:
    """`x * log1p(y)`, and 0 wherever x is 0."""
    x, y = promoted_to_floats(x, y)
    return x * log1p(ops.where((x == 0) & (y <= -1), 0, y))


def bitwise_not(x: Any) -> Any:
    """MindSpore's `~` is a logical not for every dtype."""
    return ops.invert(x) if isinstance(x, ms.Tensor) and x.dtype != ms.bool_ else ~x


def shift_left(x: Any, bits: Any) -> Any:
    if not (isinstance(x, ms.Tensor) or isinstance(bits, ms.Tensor)):
        return x << bits
    x, bits, is_too_far = _shift_operands(x, bits)
    return ops.where(is_too_far, ops.zeros_like(x), ops.bitwise_left_shift(x, bits))


def shift_right(x: Any, bits: Any) -> Any:
    if not (isinstance(x, ms.Tensor) or isinstance(bits, ms.Tensor)):
        return x >> bits
    x, bits, is_too_far = _shift_operands(x, bits)
    signs = ops.zeros_like(x) - (x < 0).astype(x.dtype)
    return ops.where(is_too_far, signs, ops.bitwise_right_shift(x, bits))


def _shift_operands(x: Any, bits: Any) -> tuple[ms.Tensor, ms.Tensor, ms.Tensor]:
    """Both in one shape and dtype, and where every bit leaves: MindSpore wraps such a count."""
    x, bits = promoted(x, bits)
    zeros = ops.zeros_like(x + bits)
    return zeros + x, zeros + bits, (bits < 0) | (bits >= iinfo(x.dtype).bits)


def lerp(start: ms.Tensor, end: ms.Tensor, weight: Any) -> ms.Tensor:
    """The kernel takes no float64."""
    if start.dtype != ms.float64:
        return ops.lerp(start, end, 1.0 * weight)
    share = weight if isinstance(weight, ms.Tensor) else ms.Tensor(weight, ms.float64)
    return start + (end - start) * share
