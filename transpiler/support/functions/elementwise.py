"""Elementwise functions whose MindSpore namesakes lose digits, dtypes or special cases."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import ops

from .arguments import as_floating, is_integral

__all__ = [
    "bitwise_not",
    "clamp",
    "divide",
    "expm1",
    "fmax",
    "fmin",
    "fmod",
    "log1p",
    "log2",
    "log10",
    "nan_to_num",
    "round_to",
    "shift_left",
    "shift_right",
    "xlog1py",
    "xlogy",
]

# Below this, log1p(x) and expm1(x) equal x in float32.
_NEGLIGIBLE = 1e-8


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


def round_to(x: ms.Tensor, decimals: int = 0) -> ms.Tensor:
    if decimals < 0:
        return ops.round(x / 10**-decimals) * 10**-decimals
    return ops.round(x * 10**decimals) / 10**decimals if decimals else ops.round(x)


def clamp(x: ms.Tensor, min: Any = None, max: Any = None) -> ms.Tensor:
    """Each bound may be a number, or a tensor that is larger than `x`."""
    if min is not None:
        x = ops.clamp(_broadcast_with(x, min), min=min)
    if max is not None:
        x = ops.clamp(_broadcast_with(x, max), max=max)
    return x


def _broadcast_with(x: ms.Tensor, bound: Any) -> ms.Tensor:
    return x + ops.zeros_like(bound) if isinstance(bound, ms.Tensor) and bound.ndim else x


def divide(a: Any, b: Any, rounding_mode: str | None = None) -> ms.Tensor:
    if rounding_mode is None:
        return a / b
    if rounding_mode == "floor":
        return a // b
    if rounding_mode != "trunc":
        raise ValueError(f"rounding_mode must be None, 'floor' or 'trunc', not {rounding_mode}")
    if (is_integral(a) or isinstance(a, int)) and (is_integral(b) or isinstance(b, int)):
        # A float quotient would be wrong for large integers.
        return (a - fmod(a, b)) // b
    return ops.trunc(a / b)


def fmod(a: Any, b: Any) -> ms.Tensor:
    """The remainder with the sign of `a`, exact for large values too."""
    modulus = abs(b)
    if not isinstance(a, ms.Tensor):
        return -(-a % modulus) if a < 0 else a % modulus
    if a.dtype == ms.uint8:
        return a % modulus
    return ops.where(a < 0, -(-a % modulus), a % modulus)


def fmax(a: ms.Tensor, b: ms.Tensor) -> ms.Tensor:
    return ops.where((a >= b) | ops.isnan(b), a, b)


def fmin(a: ms.Tensor, b: ms.Tensor) -> ms.Tensor:
    return ops.where((a <= b) | ops.isnan(b), a, b)


def nan_to_num(x: ms.Tensor, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> ms.Tensor:
    """As `ops.nan_to_num`, which takes no integers and does not list GPU."""
    if is_integral(x):
        return x
    largest = _largest_finite(x.dtype)
    x = ops.where(ops.isnan(x), 0.0 if nan is None else nan, x)
    x = ops.where(x == math.inf, largest if posinf is None else posinf, x)
    return ops.where(x == -math.inf, -largest if neginf is None else neginf, x)


@ms.constexpr
def _largest_finite(dtype: Any) -> ms.Tensor:
    limits = {ms.float16: 65504.0, ms.bfloat16: 3.3895313892515355e38, ms.float32: 3.4028234663e38}
    return ms.tensor(limits.get(dtype, 1.7976931348623157e308), dtype)


def xlogy(x: Any, y: Any) -> ms.Tensor:
    """`x * log(y)`, and 0 wherever x is 0."""
    x, y = _as_tensors(x, y)
    return x * ops.log(ops.where((x == 0) & (y <= 0), 1, y))


def xlog1py(x: Any, y: Any) -> ms.Tensor:
    """`x * log1p(y)`, and 0 wherever x is 0."""
    x, y = _as_tensors(x, y)
    return x * log1p(ops.where((x == 0) & (y <= -1), 0, y))


def _as_tensors(x: Any, y: Any) -> tuple[ms.Tensor, ms.Tensor]:
    x, y = as_floating(x), as_floating(y)
    if not isinstance(x, ms.Tensor):
        return ops.zeros_like(y) + x, y
    return x, y if isinstance(y, ms.Tensor) else ops.zeros_like(x) + y


def bitwise_not(x: ms.Tensor) -> ms.Tensor:
    """MindSpore's `~` is a logical not for every dtype."""
    return ~x if x.dtype == ms.bool_ else ops.invert(x)


def shift_left(x: Any, bits: Any) -> ms.Tensor:
    x, bits = _in_common(x, bits)
    return ops.bitwise_left_shift(x, bits)


def shift_right(x: Any, bits: Any) -> ms.Tensor:
    x, bits = _in_common(x, bits)
    return ops.bitwise_right_shift(x, bits)


def _in_common(a: Any, b: Any) -> tuple[ms.Tensor, ms.Tensor]:
    """Both operands as tensors of one shape and dtype."""
    zeros = ops.zeros_like(a + b)
    return zeros + a, zeros + b
