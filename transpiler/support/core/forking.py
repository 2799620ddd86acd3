"""Keeps a fork from copying a lock that one of MindSpore's threads holds."""

from __future__ import annotations

import contextlib
import functools
import os
import time
from pathlib import Path

_POOL_THREADS = ("(ActorThread", "(KernelThread")
_MOST_SECONDS = 10  # another thread of the program may keep the pool busy for ever


@functools.cache
def fork_only_at_rest() -> None:
    """The pool's threads spin after each kernel, and take a lock as they go to sleep.

    A child that is forked just then waits for that lock at its first kernel.
    """
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_wait_for_rest)


def _wait_for_rest() -> None:
    deadline = time.monotonic() + _MOST_SECONDS
    while pool_is_awake() and time.monotonic() < deadline:
        time.sleep(0.005)


def pool_is_awake() -> bool:
    for status in Path("/proc/self/task").glob("*/stat"):
        with contextlib.suppress(OSError):  # the thread has ended
            _, name, state = status.read_text(errors="replace").split()[:3]
            if name.startswith(_POOL_THREADS) and state != "S":
                return True
    return False
