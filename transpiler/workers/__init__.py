"""Spreads work on files over processes."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Sequence

from ms_port.transpiler.workers.serial import Result, Shared, in_turn

_FILES_PER_WORKER = 8  # below this, starting a process costs more than it saves


def map_files(
    work: Callable[[Shared, str], Result], shared: Shared, paths: Sequence[str], jobs: int | None
) -> Iterator[Result]:
    """`work(shared, path)` for each path, in order. `shared` goes to each process once.

    The files of a worker that dies are tried once more.
    """
    count = min(jobs or _cores(), len(paths) // _FILES_PER_WORKER)
    if count < 2:
        return in_turn(work, shared, paths)
    from ms_port.transpiler.workers.pool import in_processes  # slow to import

    return in_processes(work, shared, paths, count)


def _cores() -> int:
    """In a container or a batch job, that is often far fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
