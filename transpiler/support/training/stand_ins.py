"""What is left of annotations that change memory use or diagnostics, and no result."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import mindspore as ms

__all__ = ["plain_block", "run_in_sequence", "unchanged"]


@ms.jit_class
class plain_block:
    """A context manager and decorator that does nothing, in a graph too."""

    def __init__(self, label: str = "") -> None:
        self.label = label

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        return None

    def __call__(self, function: Any) -> Any:
        return function


def unchanged(function: Any = None, **_options: Any) -> Any:
    """A decorator, with or without options, that returns its function."""
    return unchanged if function is None else function


def run_in_sequence(functions: Iterable[Callable[[Any], Any]], value: Any) -> Any:
    # Not mindspore.recompute: on the CPU its second run draws other dropout masks.
    for function in functions:
        value = function(value)
    return value
