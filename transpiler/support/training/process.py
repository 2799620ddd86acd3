"""Settings of the whole process, which an entry script chooses with one call."""

from __future__ import annotations

import mindspore as ms

__all__ = ["set_up"]


def set_up() -> None:
    """Launch CPU kernels one by one: handing each to another thread costs more than it saves."""
    if ms.get_context("device_target") == "CPU":
        ms.runtime.launch_blocking()
