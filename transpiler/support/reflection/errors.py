"""PyTorch's exception classes, where MindSpore tells the cause by its message alone."""

from __future__ import annotations

import re
import sys

__all__ = ["out_of_memory_error"]

_NO_MEMORY = re.compile(r"memory (isn't|is not|not) enough|out of memory|alloc.* failed", re.I)


class OutOfMemoryError(RuntimeError):
    pass


def out_of_memory_error() -> type[BaseException]:
    """The class for an `except` clause, which Python asks for once an error is under way."""
    error = sys.exc_info()[1]
    is_one = isinstance(error, (RuntimeError, MemoryError)) and _NO_MEMORY.search(str(error))
    return type(error) if error is not None and is_one else OutOfMemoryError
