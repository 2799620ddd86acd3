"""Cells whose `__getattr__` passes unknown names on to a model that they wrap."""

from __future__ import annotations

import functools
from typing import Any

from .naming import reserved_names

__all__ = ["guard_forwarding"]


def guard_forwarding(cls: Any) -> None:
    """MindSpore asks a cell for names of its own, even before the wrapped model is set."""
    forward = vars(cls).get("__getattr__")
    if forward is None:
        return

    @functools.wraps(forward)
    def guarded(self: Any, name: str) -> Any:
        if name in reserved_names():
            return super(cls, self).__getattr__(name)
        return forward(self, name)

    cls.__getattr__ = guarded
