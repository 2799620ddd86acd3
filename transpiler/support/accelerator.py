"""Queries and housekeeping for the accelerator that MindSpore runs on, be it Ascend or a GPU.

Without one, they report that there is none and do nothing.
"""

from __future__ import annotations

import os
import time
from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace
from typing import Any

import mindspore as ms

from .core.devices import Device, accelerator_available, current_device
from .random import seeds


def _target() -> str:
    return str(ms.get_current_device().device_target)


def device_count() -> int:
    if not accelerator_available():
        return 0
    return int(getattr(ms.device_context, _target().lower()).device_count())


def device_or_none(check_available: bool = False) -> Device | None:
    return Device("cuda") if accelerator_available() else None


@ms.constexpr(reuse_result=False)
def device_index() -> int:
    """-1 on the CPU."""
    return int(current_device().index) if accelerator_available() else -1


def device_name(device: Any = None) -> str:
    return _target()


def set_device(device: Device | str | int) -> None:
    """MindSpore raises an error if the device changes after the first operation."""
    index = Device(device).index
    if accelerator_available() and index is not None and index >= 0:
        os.environ["DEVICE_ID"] = str(index)  # so that joining a job chooses no other
        if index != device_index():
            ms.set_device(_target(), index)


def on_device(device: Any) -> AbstractContextManager[None]:
    """A port has one device and one stream, so there is nothing to switch."""
    return nullcontext()


def manual_seed(seed: int) -> None:
    if accelerator_available():
        seeds.seed_operators(int(seed))


def synchronize(device: Any = None) -> None:
    ms.runtime.synchronize()


def empty_cache() -> None:
    if accelerator_available():
        ms.runtime.empty_cache()


def memory_allocated(device: Any = None) -> int:
    return int(ms.runtime.memory_allocated()) if accelerator_available() else 0


def max_memory_allocated(device: Any = None) -> int:
    return int(ms.runtime.max_memory_allocated()) if accelerator_available() else 0


def memory_reserved(device: Any = None) -> int:
    return int(ms.runtime.memory_reserved()) if accelerator_available() else 0


def max_memory_reserved(device: Any = None) -> int:
    return int(ms.runtime.max_memory_reserved()) if accelerator_available() else 0


def reset_peak_memory_stats(device: Any = None) -> None:
    if accelerator_available():
        ms.runtime.reset_peak_memory_stats()


def supports_bfloat16(including_emulation: bool = True) -> bool:
    """False, since MindSpore has no query for it and not every accelerator does."""
    return False


class Stream:
    """Stands for the one stream, on which work is already in order."""

    def __init__(self, device: Any = None, priority: int = 0) -> None:
        self.device = current_device()

    def wait_stream(self, stream: Stream) -> None:
        """The other stream is this one."""

    def synchronize(self) -> None:
        synchronize()


class Event:
    """A point in time, taken once the device has finished all earlier work."""

    def __init__(
        self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> None:
        self._seconds: float | None = None

    def record(self, stream: Any = None) -> None:
        synchronize()
        self._seconds = time.perf_counter()

    def synchronize(self) -> None:
        """`record` has already waited."""

    def elapsed_time(self, end_event: Event) -> float:
        """In milliseconds."""
        if self._seconds is None or end_event._seconds is None:
            raise RuntimeError("record both events before asking for the time between them")
        return (end_event._seconds - self._seconds) * 1000


def is_ascend() -> bool:
    return _target() == "Ascend"


def properties(device: Any = None) -> SimpleNamespace:
    """An NPU has no compute capability. With 0, programs choose their most careful path."""
    if not accelerator_available():
        raise RuntimeError("MindSpore runs this process on the CPU, and has no accelerator")
    found = ms.hal.get_device_properties(device_index())
    numbers = ("total_memory", "major", "minor", "multi_processor_count")
    return SimpleNamespace(name=found.name, **{key: getattr(found, key, 0) for key in numbers})


def capability(device: Any = None) -> tuple[int, int]:
    found = properties(device)
    return found.major, found.minor


def free_and_total_memory(device: Any = None) -> tuple[int, int]:
    """What other processes hold counts as free."""
    total = properties(device).total_memory
    return total - memory_reserved(), total


def memory_summary(device: Any = None, abbreviated: bool = False) -> str:
    return str(ms.runtime.memory_summary()) if accelerator_available() else ""
