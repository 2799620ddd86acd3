"""Devices. MindSpore runs a whole process on one, and "cuda" stands for any accelerator."""

from __future__ import annotations

import os
from typing import Any

import mindspore as ms
from mindspore import ops

from .defaults import DEFAULT_DEVICES

__all__ = [
    "CPU_INSTRUCTIONS",
    "Device",
    "accelerator_available",
    "current_device",
    "is_device",
    "parse_move",
    "to",
]

# With AVX-512, MindSpore's convolutions on a CPU take up to 60 times as long.
CPU_INSTRUCTIONS = os.environ.setdefault("ONEDNN_MAX_CPU_ISA", "AVX2")


@ms.jit_class
class Device:
    """The name of a device. It places nothing: `mindspore.set_device` does that."""

    def __init__(self, type: Device | str | int, index: int | None = None) -> None:
        kind, _, number = (f"cuda:{type}" if isinstance(type, int) else str(type)).partition(":")
        self.type = kind
        self.index = int(number) if number else index

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type={self.type!r}{index})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __enter__(self) -> Device:
        # Bundled only with: means_meta, get_default_device
        DEFAULT_DEVICES.stack.append(self)
        return self

    def __exit__(self, *error: object) -> None:
        """But for the meta device, the block ran on the one device that there is."""
        # Bundled only with: means_meta, get_default_device
        DEFAULT_DEVICES.stack.pop()


def parse_move(*args: Any, **kwargs: Any) -> tuple[Device | None, Any, bool, Any]:
    """The device, dtype, `non_blocking` and memory format that the arguments of `to` ask for."""
    device, dtype = kwargs.get("device"), kwargs.get("dtype")
    flags = [kwargs.get("non_blocking", False)]
    for given in args:
        if isinstance(given, ms.Tensor):
            device, dtype = current_device(), given.dtype
        elif isinstance(given, bool):
            flags.append(given)
        elif is_device(given):
            device = given
        elif given is not None:
            dtype = given
    return None if device is None else Device(device), dtype, flags[-1], kwargs.get("memory_format")


def is_device(value: Any) -> bool:
    return isinstance(value, (Device, str, int)) and not isinstance(value, bool)


@ms.constexpr(reuse_result=False)
def accelerator_available() -> bool:
    """Whether MindSpore runs this process on Ascend or on a GPU."""
    return bool(ms.get_current_device().device_target != "CPU")


if not accelerator_available():  # Handing each kernel to another thread costs more than it saves.
    ms.runtime.launch_blocking()


@ms.constexpr(reuse_result=False)
def current_device() -> Device:
    if accelerator_available():
        return Device("cuda", ms.get_current_device().device_id)
    return Device("cpu")


def to(input: ms.Tensor, target: Any = None, dtype: Any = None, copy: bool = False) -> ms.Tensor:
    """What a move to a device, a dtype or another tensor leaves to do: the cast and the copy."""
    if isinstance(target, ms.Tensor):
        dtype = target.dtype
    elif isinstance(target, ms.Type):
        dtype = target
    if isinstance(dtype, ms.Type) and dtype != input.dtype:  # else it stays the same object
        input = input.to(dtype)
    return ops.deepcopy(input) if copy else input
