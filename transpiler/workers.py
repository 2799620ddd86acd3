"""Spreads work on files over processes."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

Shared = TypeVar("Shared")
Result = TypeVar("Result")

_FILES_PER_WORKER = 8  # below this, starting a process costs more than it saves
_shared: Any = None


def map_files(
    work: Callable[[Shared, str], Result], shared: Shared, paths: Sequence[str], jobs: int | None
) -> Iterator[Result]:
    """`work(shared, path)` for each path, in order. `shared` goes to each process once."""
    count = min(jobs or os.cpu_count() or 1, len(paths) // _FILES_PER_WORKER)
    if count < 2:
        yield from (work(shared, path) for path in paths)
        return
    with ProcessPoolExecutor(count, initializer=_start, initargs=(work, shared)) as pool:
        yield from pool.map(_run, paths, chunksize=4)


def _start(work: Callable[[Any, str], Any], shared: Any) -> None:
    global _shared
    _shared = work, shared
    # Syntax trees are many small objects that die together; scanning them often is wasted.
    gc.freeze()
    gc.set_threshold(200_000, 10, 10)


def _run(path: str) -> Any:
    work, shared = _shared
    return work(shared, path)
