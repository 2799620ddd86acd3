"""Functions of two operands that give floats, for operands of any two dtypes."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

from ..tensors.axes import narrowed, widened
from ..tensors.promotion import promoted_to_floats

__all__ = ["copysign", "hypot", "ldexp", "logaddexp"]


def copysign(size: Any, sign: Any) -> ms.Tensor:
    size, sign = promoted_to_floats(size, sign)
    return ops.where(sign < 0, -ops.abs(size), ops.abs(size))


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
