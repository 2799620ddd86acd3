"""Python's operators with PyTorch's results, for operands on which MindSpore's differ.

There a 0-d tensor widens a tensor with axes, uint8 times int64 reads the wrong memory, and integers
are divided and raised to powers in float64. Anything but tensors gets Python's own operator.
"""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import ops

from ..core.arguments import is_integral
from ..core.engine import compiling
from ..tensors.creation import as_tensor
from ..tensors.promotion import alike, promoted

__all__ = [
    "array_operand",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "eq",
    "floor_divide",
    "ge",
    "gt",
    "le",
    "lt",
    "ne",
    "operand_for",
    "power",
    "remainder",
    "subtract",
    "where",
]


def subtract(a: Any, b: Any) -> Any:
    a, b = alike(a, b)
    return a - b


def floor_divide(a: Any, b: Any) -> Any:
    a, b = alike(a, b)
    quotient = a // b
    if not isinstance(quotient, ms.Tensor):
        return quotient
    if quotient.dtype != ms.int64:
        return quotient if is_integral(quotient) else _by_infinity(a, b, quotient, -1, quotient)
    # Each step divides what the last one left over, which is small enough to be exact.
    quotient = quotient + (a - quotient * b) // b
    rest = a - quotient * b
    return quotient - ((rest != 0) & ((rest < 0) != (b < 0))).long()


def remainder(a: Any, b: Any) -> Any:
    a, b = alike(a, b)
    result = a % b
    if not isinstance(result, ms.Tensor):
        return result
    if result.dtype != ms.int64:
        return result if is_integral(result) else _by_infinity(a, b, result, b, a)
    return a - floor_divide(a, b) * b


def _by_infinity(a: Any, b: Any, result: ms.Tensor, if_opposed: Any, otherwise: Any) -> ms.Tensor:
    """`result`, except where a finite number is divided by an infinity, or an infinity by any."""
    zeros = ops.zeros_like(result)
    a, b = zeros + a, zeros + b
    special = ops.where(a * b < 0, zeros + if_opposed, zeros + otherwise)
    return ops.where(
        ops.isinf(a) & (b != 0), math.nan, ops.where(ops.isinf(b) & (a == a), special, result)
    )


def power(base: Any, exponent: Any) -> Any:
    """Also, 0 to the power 0 has a gradient of 0 here, and of NaN in MindSpore."""
    if not isinstance(base, ms.Tensor) and not isinstance(exponent, ms.Tensor):
        return base**exponent
    if isinstance(exponent, (int, float)) and exponent != 0 and not is_integral(base):
        return base**exponent
    base, exponent = promoted(base, exponent)
    if is_integral(base):
        return _whole_power(base.long(), exponent.long()).astype(base.dtype)
    is_zero = base == 0
    # A base of 0 gives its exponent no gradient, and gets none itself from an exponent of 0.
    exponent = ops.where(is_zero & (exponent >= 0), ops.stop_gradient(exponent), exponent)
    return ops.pow(ops.where(is_zero & (exponent == 0), 1, base), exponent)


def _whole_power(base: ms.Tensor, exponent: ms.Tensor) -> ms.Tensor:
    """By repeated squaring. Past 63 only the powers of 0, 1 and -1 fit in the result."""
    result, square = ops.ones_like(base + exponent), base
    for bit in range(6):
        result = ops.where((exponent & 2**bit) != 0, result * square, result)
        square = square * square
    vanishes = ((exponent < 0) & (ops.abs(base) != 1)) | ((exponent > 0) & (base == 0))
    return ops.where(vanishes, 0, result)


def bitwise_and(a: Any, b: Any) -> Any:
    a, b = alike(a, b)
    return a & b


def bitwise_or(a: Any, b: Any) -> Any:
    a, b = alike(a, b)
    return a | b


def bitwise_xor(a: Any, b: Any) -> Any:
    a, b = alike(a, b)
    return a ^ b


def _comparable(a: Any, b: Any) -> tuple[Any, Any]:
    return alike(a, b) if compiling() else alike(operand_for(a, b), operand_for(b, a))


def eq(a: Any, b: Any) -> Any:
    if not compiling() and (isinstance(a, ms.Tensor) or isinstance(b, ms.Tensor)):
        a, b = [as_tensor(x) if isinstance(x, np.ndarray) else x for x in (a, b)]
    a, b = _comparable(a, b)
    return a == b


def ne(a: Any, b: Any) -> Any:
    a, b = _comparable(a, b)
    return a != b


def lt(a: Any, b: Any) -> Any:
    a, b = _comparable(a, b)
    return a < b


def le(a: Any, b: Any) -> Any:
    a, b = _comparable(a, b)
    return a <= b


def gt(a: Any, b: Any) -> Any:
    a, b = _comparable(a, b)
    return a > b


def ge(a: Any, b: Any) -> Any:
    a, b = _comparable(a, b)
    return a >= b


def where(condition: ms.Tensor, a: Any, b: Any) -> ms.Tensor:
    a, b = promoted(a, b)
    return ops.where(condition.bool(), a, b)


def operand_for(value: Any, other: Any) -> Any:
    """A NumPy scalar is unequal to any tensor, and on its left turns that into an array."""
    return value.item() if isinstance(value, np.generic) and isinstance(other, ms.Tensor) else value


def array_operand(value: Any) -> Any:
    """PyTorch takes an array on the right of a tensor, and MindSpore does not."""
    if not isinstance(value, np.ndarray):
        return value
    return as_tensor(value) if value.ndim else value.item()
