"""Facts about dtypes: their limits, and which one two of them combine to."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np

__all__ = ["finfo", "iinfo", "is_floating_dtype", "promote_types", "set_default_dtype"]


@ms.jit_class
class FloatLimits:
    """Python floats, since NumPy's would change the dtype of what they meet."""

    def __init__(self, bits: int, fraction_bits: int) -> None:
        largest_exponent = 2 ** (bits - fraction_bits - 2) - 1
        self.bits = bits
        self.eps = 2.0**-fraction_bits
        self.max = (2 - self.eps) * 2.0**largest_exponent
        self.min = -self.max
        self.tiny = self.smallest_normal = 2.0 ** (1 - largest_exponent)
        self.resolution = 10.0 ** -int(-np.log10(self.eps))


@ms.jit_class
class IntegerLimits:
    def __init__(self, dtype: Any) -> None:
        limits = np.iinfo(ms.Tensor(0, dtype).asnumpy().dtype)
        self.bits, self.min, self.max = limits.bits, int(limits.min), int(limits.max)


@ms.constexpr
def finfo(dtype: Any = ms.float32) -> FloatLimits:
    layouts = {
        ms.float16: (16, 10),
        ms.bfloat16: (16, 7),
        ms.float32: (32, 23),
        ms.float64: (64, 52),
        ms.complex64: (32, 23),
        ms.complex128: (64, 52),
    }
    if str(dtype).startswith("Float8E"):
        limits = FloatLimits(8, 2 if "M2" in str(dtype) else 3)
        if "FN" in str(dtype):  # It spends no exponent on infinity.
            limits.min, limits.max = -448.0, 448.0
        return limits
    if hasattr(dtype, "unported_name"):  # Libraries ask at import.
        return dtype  # type: ignore[no-any-return]
    if dtype not in layouts:
        raise TypeError(f"finfo takes a floating-point dtype, not {dtype}; use iinfo")
    return FloatLimits(*layouts[dtype])


@ms.constexpr
def iinfo(dtype: Any) -> IntegerLimits:
    return IntegerLimits(dtype)


def is_floating_dtype(dtype: Any) -> bool:
    return dtype in (ms.float16, ms.bfloat16, ms.float32, ms.float64)


@ms.constexpr
def promote_types(first: Any, second: Any) -> Any:
    """The dtype of a result that has operands of these two."""
    order = [ms.bool_, ms.uint8, ms.int8, ms.int16, ms.int32, ms.int64]
    order += [ms.float16, ms.bfloat16, ms.float32, ms.float64, ms.complex64, ms.complex128]
    if first == second:
        return first
    lower, higher = sorted((first, second), key=order.index)
    neither_holds_the_other = {
        (ms.uint8, ms.int8): ms.int16,
        (ms.float16, ms.bfloat16): ms.float32,
        (ms.float64, ms.complex64): ms.complex128,
    }
    return neither_holds_the_other.get((lower, higher), higher)


def set_default_dtype(dtype: Any) -> None:
    """Accepts float32, as a dtype, a tensor type or its name: MindSpore has no other default."""
    if getattr(dtype, "dtype", dtype) != ms.float32 and not str(dtype).endswith(".FloatTensor"):
        raise NotImplementedError(
            f"MindSpore's default dtype is always float32; pass dtype={dtype} where it is needed"
        )
