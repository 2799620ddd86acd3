"""Functions of two operands that give floats, for operands of any two dtypes."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.arguments import is_integral
from ..tensors.axes import narrowed, widened
from ..tensors.promotion import promoted, promoted_to_floats

__all__ = ["atan2", "copysign", "gcd", "hypot", "lcm", "ldexp", "logaddexp", "signbit"]


def signbit(x: ms.Tensor) -> ms.Tensor:
    """`ops.signbit` misses -0.0, which shows in the sign of its reciprocal."""
    return (
        x.long() < 0
        if is_integral(x)
        else (x < 0) | (ops.reciprocal(ops.stop_gradient(widened(x))) < 0)
    )


def atan2(y: ms.Tensor, x: ms.Tensor) -> ms.Tensor:
    """At the origin the gradient of `ops.atan2` is NaN, where PyTorch's is 0."""
    y, x = promoted_to_floats(y, x)
    origin = (x == 0) & (y == 0)
    ahead = ops.where(signbit(x), -1, ops.ones_like(x))
    rise, run = ops.where(origin, ops.stop_gradient(y), y), ops.where(origin, ahead, x)
    return narrowed(ops.atan2(widened(rise), widened(run)), y)


def copysign(size: Any, sign: Any) -> ms.Tensor:
    size, sign = promoted_to_floats(size, sign)
    return ops.where(signbit(sign), -ops.abs(size), ops.abs(size))


def gcd(a: ms.Tensor, b: ms.Tensor) -> ms.Tensor:
    a, b = promoted(a, b)
    return ops.gcd(a.long(), b.long()).astype(a.dtype)


def lcm(a: ms.Tensor, b: ms.Tensor) -> ms.Tensor:
    a, b = promoted(a, b)
    return ops.lcm(a.long(), b.long()).astype(a.dtype)


def hypot(a: ms.Tensor, b: ms.Tensor) -> ms.Tensor:
    a, b = promoted_to_floats(a, b)
    return narrowed(ops.hypot(widened(a), widened(b)), a)


def ldexp(x: ms.Tensor, exponent: ms.Tensor) -> ms.Tensor:
    x, exponent = promoted_to_floats(x, exponent)
    return narrowed(widened(x) * 2.0 ** widened(exponent), x)


def logaddexp(a: ms.Tensor, b: ms.Tensor) -> ms.Tensor:
    """`ops.logaddexp` gives NaN for two infinities of one sign, as log-probabilities often are."""
    a, b = promoted_to_floats(a, b)
    first, second = widened(a), widened(b)
    larger = ops.stop_gradient(ops.where(first > second, first, second))
    shift = ops.where(ops.isinf(larger), 0, larger)
    return narrowed(shift + ops.log(ops.exp(first - shift) + ops.exp(second - shift)), a)
