"""New tensors, with the dtype that PyTorch infers from the values."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import ops

from .joining import stack

__all__ = ["arange", "as_tensor", "full", "inclusive_range", "linspace", "tensor"]


def tensor(data: Any, dtype: Any = None) -> ms.Tensor:
    """A copy of `data`, outside the gradient computation."""
    if isinstance(data, ms.Tensor):
        return ops.stop_gradient(ops.deepcopy(as_tensor(data, dtype)))
    if isinstance(data, (list, tuple)) and _holds_tensors(data):
        # A tensor inside a list counts as a number, whatever its rank.
        rows = [tensor(row, dtype) for row in data]
        rows = [
            row.reshape(()) if isinstance(item, ms.Tensor) else row for item, row in zip(data, rows)
        ]
        return stack(rows)
    if isinstance(data, (bool, int, float)) and dtype is not None:
        return ms.tensor(data, dtype)
    return _from_host(data, dtype)


def _holds_tensors(data: Any) -> bool:
    if isinstance(data, (list, tuple)):
        return True in [_holds_tensors(item) for item in data]
    return isinstance(data, ms.Tensor)


@ms.constexpr(reuse_result=False, check=False)
def _from_host(data: Any, dtype: Any) -> ms.Tensor:
    array = np.array(data)
    if dtype is None and not _holds_doubles(data):
        narrower = {"float64": ms.float32, "complex128": ms.complex64}
        dtype = narrower.get(array.dtype.name)
    return ms.Tensor(array, dtype)


def _holds_doubles(data: Any) -> bool:
    """Python's floats become float32, while NumPy's keep their width."""
    if hasattr(data, "dtype"):
        return data.dtype in (np.float64, np.complex128)
    return hasattr(data, "__len__") and any(_holds_doubles(item) for item in data)


def as_tensor(data: Any, dtype: Any = None) -> ms.Tensor:
    """`data` as a tensor. A tensor or an array of the right dtype is not copied."""
    if isinstance(data, np.ndarray):
        data = ms.from_numpy(data)
    if isinstance(data, ms.Tensor):
        return data if dtype is None or dtype == data.dtype else data.astype(dtype)
    return tensor(data, dtype)


def full(size: Any, fill_value: Any, dtype: Any = None) -> ms.Tensor:
    value = as_tensor(fill_value, dtype)
    return ops.full(tuple(size), value, dtype=value.dtype)


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, (ms.Tensor, np.generic)) else value


def arange(start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None) -> ms.Tensor:
    """Counts the steps in double precision, where `ops.arange` can come up one short."""
    if end is None:
        start, end = 0, start
    start, end, step = _number(start), _number(end), _number(step)
    if isinstance(start, int) and isinstance(end, int) and isinstance(step, int):
        return ops.arange(start, end, step, dtype=dtype)
    return _steps(start, end, step, ms.float32 if dtype is None else dtype)


@ms.constexpr(reuse_result=False)
def _steps(start: float, end: float, step: float, dtype: Any) -> ms.Tensor:
    return ms.Tensor(start + step * np.arange(math.ceil((end - start) / step)), dtype)


@ms.constexpr(reuse_result=False)
def inclusive_range(start: float, end: float, step: float = 1, dtype: Any = None) -> ms.Tensor:
    values = start + step * np.arange(math.floor((end - start) / step) + 1)
    return ms.Tensor(values, ms.float32 if dtype is None else dtype)


@ms.constexpr(reuse_result=False, check=False)
def linspace(start: Any, end: Any, steps: int, dtype: Any = None, base: Any = None) -> ms.Tensor:
    """Evenly spaced values, rounded once to `dtype`. With a `base`, they are its exponents."""
    values = np.linspace(_number(start), _number(end), _number(steps))
    if base is not None:
        values = base**values
    return ms.Tensor(values, ms.float32 if dtype is None else dtype)
