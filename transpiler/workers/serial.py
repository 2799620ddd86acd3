"""Works through files in this process."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Shared = TypeVar("Shared")
Result = TypeVar("Result")


def in_turn(
    work: Callable[[Shared, str], Result], shared: Shared, paths: Sequence[str]
) -> Iterator[Result]:
    """A file's many small objects die together. Freed at once, they leave memory in good order."""
    for count, path in enumerate(paths):
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            if count:
                gc.collect(0)
            result = work(shared, path)
        finally:
            if was_collecting:
                gc.enable()
        yield result
