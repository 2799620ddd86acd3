"""A graph knows no memory layouts, so it takes those of its draws from one uncompiled call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core.user_code import user_place
from . import recipes

NEEDS_REHEARSAL = "a graph cannot tell how PyTorch would store a tensor"
ROW_BY_ROW = (
    f"{NEEDS_REHEARSAL}, and draws dropout masks and noise row by row; if their input was "
    "transposed, the numbers land on other elements than in PyTorch, so compare the two in "
    "PyNative mode"
)


class Script:
    """The draws of one call, in their order."""

    being_written: Script | None = None
    being_compiled: Script | None = None

    def __init__(self) -> None:
        self.draws: list[tuple[Any, ...]] = []
        self.taken = 0
        self.is_written = False
        self.place = user_place()

    def note(self, shape: Any, order: Any, given: Sequence[Any]) -> None:
        """A recipe's flags say how its tensor is stored."""
        flags = {n: value for n, value in enumerate(given) if isinstance(value, bool)}
        self.draws.append((tuple(shape), order, flags))

    def follow(self, recipe: Any, shape: Any, order: Any, given: Sequence[Any]) -> tuple[Any, Any]:
        """The order and the parameters of the graph's next draw."""
        if not self.draws:
            return order, given
        noted_shape, noted_order, flags = self.draws[self.taken % len(self.draws)]
        self.taken += 1
        if noted_shape != tuple(shape):  # The data has chosen another branch.
            self.place.warn(ROW_BY_ROW)
            self.draws = []
            return order, given
        if recipe is recipes.bernoulli and noted_order and np.ndim(given[0]):
            given = [np.transpose(given[0], noted_order)]
        return noted_order, [flags.get(n, value) for n, value in enumerate(given)]


_scripts: dict[Any, Script] = {}


def with_script(key: Any, graph: Callable[[], Any]) -> Callable[[], Any]:
    """If `graph` draws and `key` has not been rehearsed, it then fails with NEEDS_REHEARSAL."""

    def run() -> Any:
        Script.being_compiled = _scripts.get(key, Script())
        try:
            return graph()
        finally:
            Script.being_compiled = None

    return run


def rehearsed(key: Any, uncompiled: Callable[[], Any]) -> Callable[[], Any]:
    def run() -> Any:
        script = Script.being_written = _scripts[key] = Script()
        try:
            return uncompiled()
        finally:
            script.is_written, Script.being_written = True, None

    return run
