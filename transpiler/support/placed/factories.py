"""New tensors that follow the defaults. On the meta device they take no memory and draw nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ..core.arguments import as_shape
from ..core.bfloat16 import prepare_for
from ..core.engine import compiling
from ..random import sampling
from ..tensors import creation
from .defaults import dtype_or_default, get_default_dtype, means_meta
from .meta import MetaTensor, meta_tensor


def zeros(size: Any, dtype: Any = None, device: Any = None) -> Tensor:
    dtype = dtype_or_default(dtype)
    return meta_tensor(size, dtype) if means_meta(device) else ops.zeros(size, dtype)


def ones(size: Any, dtype: Any = None, device: Any = None) -> Tensor:
    dtype = dtype_or_default(dtype)
    return meta_tensor(size, dtype) if means_meta(device) else ops.ones(size, dtype)


def full(size: Any, fill_value: Any, dtype: Any = None, device: Any = None) -> Tensor:
    dtype = _dtype_for((fill_value,), dtype)
    if means_meta(device):
        return meta_tensor(size, creation.as_tensor(fill_value, dtype).dtype)
    return creation.full(size, fill_value, dtype)


def eye(n: int, m: int | None = None, dtype: Any = None, device: Any = None) -> Tensor:
    dtype, m = dtype_or_default(dtype), n if m is None else m
    return meta_tensor((n, m), dtype) if means_meta(device) else ops.eye(n, m, dtype)


def arange(
    start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None, device: Any = None
) -> Tensor:
    return _on(device, creation.arange(start, end, step, _dtype_for((start, end, step), dtype)))


def linspace(
    start: Any, end: Any, steps: Any, dtype: Any = None, base: Any = None, device: Any = None
) -> Tensor:
    return _on(device, creation.linspace(start, end, steps, dtype_or_default(dtype), base))


def tensor(data: Any, dtype: Any = None, device: Any = None) -> Tensor:
    return _on(device, creation.tensor(data, _dtype_for(data, dtype)))


def as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Tensor:
    return _on(device, creation.as_tensor(data, _dtype_for(data, dtype)))


def rand(size: Any, dtype: Any = None, generator: Any = None, device: Any = None) -> Tensor:
    dtype = dtype_or_default(dtype)
    return meta_tensor(size, dtype) if means_meta(device) else sampling.rand(size, dtype, generator)


def randn(size: Any, dtype: Any = None, generator: Any = None, device: Any = None) -> Tensor:
    dtype = dtype_or_default(dtype)
    if means_meta(device):
        return meta_tensor(size, dtype)
    return sampling.randn(size, dtype, generator)


def randint(
    low: Any = 0,
    high: Any = None,
    size: Any = None,
    dtype: Any = None,
    generator: Any = None,
    device: Any = None,
) -> Tensor:
    if means_meta(device):
        return meta_tensor(as_shape(high if size is None else size), dtype or ms.int64)
    return sampling.randint(low, high, size, dtype, generator)


def randperm(n: int, dtype: Any = None, generator: Any = None, device: Any = None) -> Tensor:
    if means_meta(device):
        return meta_tensor((n,), dtype or ms.int64)
    return sampling.randperm(n, dtype, generator)


def normal(
    mean: Any = 0.0,
    std: Any = 1.0,
    size: Any = None,
    dtype: Any = None,
    generator: Any = None,
    device: Any = None,
) -> Tensor:
    if size is None and (is_meta(mean) or is_meta(std)):
        return mean + std
    if size is not None and device is not None and means_meta(device):  # never the default one
        return meta_tensor(size, dtype_or_default(dtype))
    return sampling.normal(mean, std, size, dtype_or_default(dtype), generator)


def like(
    function: Callable[..., Tensor], input: Tensor, *args: Any, device: Any = None, **options: Any
) -> Tensor:
    """What a function such as `zeros_like` gives, on `device` or else on that of `input`."""
    if means_meta(_device_for(input, device)):
        return meta_tensor(input.shape, options.get("dtype") or input.dtype)
    model = ops.zeros(input.shape, input.dtype) if is_meta(input) else input
    return function(model, *args, **options)


def new(
    function: Callable[..., Tensor],
    input: Tensor,
    *args: Any,
    dtype: Any = None,
    device: Any = None,
) -> Tensor:
    """What a function such as `zeros` gives, if `input` has the default dtype and device."""
    return function(*args, input.dtype if dtype is None else dtype, _device_for(input, device))


def _device_for(input: Tensor, device: Any) -> Any:
    if device is not None:
        return device
    return "meta" if is_meta(input) else "cpu"


def is_meta(value: Any) -> bool:
    return False if compiling() else isinstance(value, Tensor) and value.is_meta


def _on(device: Any, values: Tensor) -> Tensor:
    if not compiling():
        prepare_for(values.dtype)
    return MetaTensor(values) if means_meta(device) else values


def _dtype_for(data: Any, dtype: Any) -> Any:
    """Python's floats take the default dtype. Otherwise None leaves the choice to the data."""
    if dtype is None and get_default_dtype() != ms.float32 and _holds_floats(data):
        return get_default_dtype()
    return dtype


def _holds_floats(data: Any) -> bool:
    if isinstance(data, (list, tuple)):
        return len(data) == 0 or True in [_holds_floats(item) for item in data]
    return isinstance(data, float) and not hasattr(data, "dtype")
