"""Taking floating-point numbers apart, and rounding them as a quantised model would."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, ops

__all__ = ["fake_quantize", "frexp"]


def frexp(x: Tensor) -> tuple[Tensor, Tensor]:
    """A mantissa whose size is at least 0.5 and under 1, and the power of two that gives `x`."""
    is_ordinary = ops.isfinite(x) & (x != 0)
    size = ops.where(is_ordinary, ops.abs(ops.stop_gradient(x)).double(), 0.5)
    guess = ops.floor(ops.log2(size))
    # The logarithm can round to the wrong side of a power of two.
    ratio = size / 2.0**guess
    exponent = guess + (ratio >= 1).double() + (ratio >= 2).double()
    return (x.double() / 2.0 ** (exponent - 1) / 2).astype(x.dtype), exponent.int()


def fake_quantize(
    x: Tensor, scale: Any, zero_point: Any, lowest: int, highest: int, axis: int | None = None
) -> Tensor:
    """`x` rounded to the integer grid. The gradient passes wherever `x` is within its range."""
    if axis is not None:
        shape = (-1,) + (1,) * (x.ndim - 1 - axis % x.ndim)
        scale, zero_point = scale.reshape(shape), zero_point.reshape(shape)
    levels = ops.round(x * (1 / scale)) + zero_point
    kept = ops.clamp(levels, lowest, highest)
    rounded = ops.stop_gradient((kept - zero_point) * scale).astype(x.dtype)
    return rounded + ops.where(kept == levels, x - ops.stop_gradient(x), 0)
