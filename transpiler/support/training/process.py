"""Settings of the whole process, which an entry script chooses with one call."""

from __future__ import annotations

import mindspore as ms

from ..core.engine import Graphs
from .falling_back import or_pynative
from .tape import start_tape

__all__ = ["set_up"]


def set_up(tape: bool = False) -> None:
    """Prepare the process for training, and start the tape if the program calls `backward`."""
    if ms.get_context("device_target") == "CPU":  # It may have been chosen since the import.
        ms.runtime.launch_blocking()
    Graphs.first_run = None if tape else or_pynative
    # Bundled only with: start_tape, backward, grad
    if tape:
        start_tape()
