"""The dtype and the device of a new tensor for which the program names none."""

from __future__ import annotations

import threading
from typing import Any

import mindspore as ms


class Defaults:
    dtype: Any = ms.float32


class DefaultDevices(threading.local):
    """The one that was set, then those of the `with` blocks that this thread is in."""

    def __init__(self) -> None:
        self.stack: list[Any] = [None]


DEFAULT_DEVICES = DefaultDevices()
