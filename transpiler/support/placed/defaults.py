"""Reading and setting the default dtype and the default device."""

from __future__ import annotations

from typing import Any

import mindspore as ms

from ..core.defaults import DEFAULT_DEVICES, Defaults
from ..core.devices import Device, current_device
from ..core.dtypes import is_floating_dtype
from ..core.engine import compiling
from ..core.float64 import keep_digits_for
from ..tensors.tensor_types import DTYPES_BY_NAME, TensorType


def get_default_dtype() -> Any:
    return _dtype_when_compiled() if compiling() else Defaults.dtype


@ms.constexpr(reuse_result=False)
def _dtype_when_compiled() -> Any:
    return Defaults.dtype


def set_default_dtype(dtype: Any) -> None:
    """Takes a dtype, a tensor type such as `DoubleTensor`, or the name of one."""
    if isinstance(dtype, str):
        dtype = DTYPES_BY_NAME[dtype.rpartition(".")[2]]
    elif isinstance(dtype, TensorType):
        dtype = dtype.dtype
    if not is_floating_dtype(dtype):
        raise TypeError(f"only a floating-point dtype can be the default, not {dtype}")
    Defaults.dtype = dtype
    keep_digits_for(dtype)


def dtype_or_default(dtype: Any) -> Any:
    return get_default_dtype() if dtype is None else dtype


def get_default_device() -> Device:
    device = None if compiling() else DEFAULT_DEVICES.stack[-1]
    return current_device() if device is None else device  # type: ignore[no-any-return]


def set_default_device(device: Any) -> None:
    DEFAULT_DEVICES.stack[0] = None if device is None else Device(device)


def means_meta(device: Any) -> bool:
    """None means the default device. All that a graph makes has values."""
    if compiling():
        return False
    return is_meta_device(DEFAULT_DEVICES.stack[-1] if device is None else device)


def is_meta_device(device: Any) -> bool:
    return (device.type if isinstance(device, Device) else device) == "meta"
