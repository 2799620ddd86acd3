"""Tests and conversions for arguments whose type only the running program knows."""

from __future__ import annotations

from typing import Any

import mindspore as ms

__all__ = ["as_floating", "as_shape", "is_dtype", "is_integral"]

INTEGRAL_DTYPES = (ms.bool_, ms.uint8, ms.int8, ms.int16, ms.int32, ms.int64)


def is_dtype(value: Any) -> bool:
    return isinstance(value, ms.Type)


def is_integral(value: Any) -> bool:
    """Whether `value` is a tensor of integers or booleans, or a sequence that holds one."""
    if isinstance(value, (list, tuple)):
        return True in [is_integral(item) for item in value]
    return isinstance(value, ms.Tensor) and value.dtype in INTEGRAL_DTYPES


def as_floating(value: Any) -> Any:
    """A tensor of integers or booleans as float32, and anything else as it is."""
    if isinstance(value, ms.Tensor) and value.dtype in INTEGRAL_DTYPES:
        return value.astype(ms.float32)
    return value


def as_shape(*sizes: Any) -> tuple[Any, ...]:
    """One tuple, whether the sizes came as `2, 3`, `(2, 3)` or `[2, 3]`."""
    if len(sizes) == 1 and isinstance(sizes[0], (list, tuple)):
        return tuple(sizes[0])
    return sizes
