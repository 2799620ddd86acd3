"""New tensors, with the dtype that PyTorch infers from the values."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import ops

from ..core.arguments import INTEGRAL_DTYPES
from .joining import stack

__all__ = ["arange", "as_tensor", "full", "inclusive_range", "linspace", "tensor"]


def tensor(data: Any, dtype: Any = None) -> ms.Tensor:
    """A copy of `data`, outside the gradient computation."""
    return _copied(data, dtype)


# A graph cannot recurse into a function that has defaults.
def _copied(data: Any, dtype: Any) -> ms.Tensor:
    if isinstance(data, ms.Tensor):
        return ops.stop_gradient(ops.deepcopy(as_tensor(data, dtype)))
    if isinstance(data, (bool, int, float)):
        if ops.isconstant(data):
            return ms.tensor(data, dtype)
        # `ms.tensor` of a number that a graph computes would spoil the gradients around it.
        kind = (
            ms.bool_
            if isinstance(data, bool)
            else ms.int64
            if isinstance(data, int)
            else ms.float32
        )
        return ops.scalar_to_tensor(data, kind if dtype is None else dtype)
    if isinstance(data, (list, tuple)) and (_holds_tensors(data) or not ops.isconstant(data)):
        rows = []
        for item in data:
            # A tensor inside a list counts as a number, whatever its rank.
            rows.append(_copied(item.reshape(()) if isinstance(item, ms.Tensor) else item, dtype))
        return stack(rows)
    return _from_host(data, dtype)


def _holds_tensors(data: Any) -> bool:
    if isinstance(data, (list, tuple)):
        return True in [_holds_tensors(item) for item in data]
    return isinstance(data, ms.Tensor)


@ms.constexpr(reuse_result=False)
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
    are_whole = isinstance(start, int) and isinstance(end, int) and isinstance(step, int)
    if are_whole or dtype == ms.int64:  # for int64, PyTorch drops the fractions first
        return ops.arange(int(start), int(end), int(step), dtype=dtype)
    return _stepped(start, end, step, False, dtype)


def inclusive_range(start: Any, end: Any, step: Any = 1, dtype: Any = None) -> ms.Tensor:
    return _stepped(_number(start), _number(end), _number(step), True, dtype)


def linspace(start: Any, end: Any, steps: Any, dtype: Any = None, base: Any = None) -> ms.Tensor:
    """Ends exactly on `end`, which `ops.linspace` can miss. With a `base`, these are exponents."""
    start, end, steps = _number(start), _number(end), _number(steps)
    if ops.isconstant((start, end, steps)):
        return _spaced(start, end, steps, base, dtype)
    values = ops.linspace(tensor(start, ms.float32), tensor(end, ms.float32), steps)
    return as_tensor(values if base is None else base**values, dtype)


# A graph would do this arithmetic in single precision.
@ms.constexpr(reuse_result=False)
def _stepped(start: float, end: float, step: float, inclusive: bool, dtype: Any) -> ms.Tensor:
    steps = (end - start) / step
    count = math.floor(steps) + 1 if inclusive else math.ceil(steps)
    return ms.Tensor(start + step * np.arange(count), ms.float32 if dtype is None else dtype)


@ms.constexpr(reuse_result=False)
def _spaced(start: float, end: float, count: int, base: float | None, dtype: Any) -> ms.Tensor:
    if dtype in INTEGRAL_DTYPES:  # PyTorch drops the ends' fractions first
        start, end = int(start), int(end)
    values = np.linspace(start, end, count) + (0 * (end - start) if count > 1 else 0)
    return ms.Tensor(
        values if base is None else base**values, ms.float32 if dtype is None else dtype
    )
