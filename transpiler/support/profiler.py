"""A profiler that only times its block, so that profiled programs run. It says what to use."""

from __future__ import annotations

import enum
import json
import os
import time
from collections.abc import Callable
from typing import Any

import mindspore as ms

_ADVICE = "Operators are not timed in a port: use mindspore.profiler.profile for that."


class ProfilerActivity(enum.Enum):
    CPU = 0
    XPU = 1
    CUDA = 2
    NPU = 3


class Events(list[Any]):
    """No operator has an entry."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.self_cpu_time_total = seconds * 1e6

    def table(self, *args: Any, **options: Any) -> str:
        return f"Total time: {self.self_cpu_time_total / 1e3:.3f} ms. {_ADVICE}"

    def __str__(self) -> str:
        return self.table()


class profile:
    def __init__(
        self, *args: Any, on_trace_ready: Callable[[profile], Any] | None = None, **options: Any
    ) -> None:
        self.on_trace_ready = on_trace_ready
        self.step_num = 0
        self._started: float | None = None
        self._seconds = 0.0

    def start(self) -> None:
        self._started = time.perf_counter()

    def step(self) -> None:
        self.step_num += 1

    def stop(self) -> None:
        ms.runtime.synchronize()
        self._seconds, self._started = self._elapsed(), None
        if self.on_trace_ready is not None:
            self.on_trace_ready(self)

    def key_averages(self, *args: Any, **options: Any) -> Events:
        return Events(self._elapsed())

    events = key_averages

    def table(self, *args: Any, **options: Any) -> str:
        return self.key_averages().table()

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        block = {"name": _ADVICE, "ph": "X", "ts": 0, "dur": self._elapsed() * 1e6, "pid": 0}
        with open(path, "w") as file:
            json.dump({"traceEvents": [block]}, file)

    def _elapsed(self) -> float:
        return self._seconds if self._started is None else time.perf_counter() - self._started

    def __enter__(self) -> profile:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def __str__(self) -> str:
        return self.table()


def schedule(**steps: int) -> dict[str, int]:
    """The whole block is timed, whatever this says."""
    return steps


def trace_handler(dir_name: str, *args: Any, **options: Any) -> Callable[[profile], None]:
    def write(profiler: profile) -> None:
        os.makedirs(dir_name, exist_ok=True)
        profiler.export_chrome_trace(os.path.join(dir_name, f"{os.getpid()}.pt.trace.json"))

    return write
