"""A weight or buffer that both sides keep equal, and how large ones stay out of the recording.

Of a large tensor only a sample trains: after each step both sides put its other elements back.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..members import find_tensor
from ..nested_values import is_tensor
from ..store import Array
from .schema import Slot
from .sketches import size_of
from .variables import items_of

SAMPLE_SIZE = 1024
_STRIDE = 2_147_483_647  # a prime, so that a sample falls evenly along every axis
# Rounding moves a weight by a share of its own size, however small the update.
_SHARE_OF_WEIGHT = 1e-3
_TINY = 1e-20


@dataclass(eq=False)
class Weight:
    name: str
    slot: Slot
    holder: Any  # a model, an optimizer's list of weights, or a container
    values: Array  # flat, as they were when the step began

    def tensor(self) -> Any:
        """Found anew each time, since a program may put another in its place."""
        return tensor_at(self.holder, self.slot, self.slot["paths"][0])

    def part(self, flat: Array) -> Array:
        """The elements that are stored."""
        return flat[sample_of(flat.size)] if self.slot["is_sampled"] else flat

    def with_part(self, flat: Array, part: Array) -> Array:
        if not self.slot["is_sampled"]:
            return part
        flat = flat.copy()
        flat[sample_of(flat.size)] = part
        return flat


def tensor_at(holder: Any, slot: Slot, path: str) -> Any:
    if slot["holder"] == "model":
        found = find_tensor(holder, path)
    else:
        found = next((x for key, x in items_of(holder) if str(key) == path), None)
    # A lazy layer's weights have no values until its first call.
    is_unset = "Uninitialized" in type(found).__name__ or getattr(found, "is_meta", False) is True
    return found if is_tensor(found) and not is_unset else None


@functools.cache
def sample_of(size: int) -> Array:
    return np.arange(min(size, SAMPLE_SIZE), dtype=np.int64) * _STRIDE % max(size, 1)


def refilled(part: Array, size: int) -> Array:
    """Stands in for a large random tensor, with values from its own sample."""
    flat: Array = part[np.random.RandomState(0).randint(0, len(part), size, np.int16)]
    flat[sample_of(size)] = part
    return flat


def has_moved(before: Array, after: Array) -> bool:
    return not np.array_equal(before.view(np.uint8), after.view(np.uint8))


def change(before: Array, after: Array) -> Array:
    """What is not finite counts as still, if it is the same on both occasions."""
    with np.errstate(all="ignore"):
        moved = after.astype(np.result_type(after, np.float64)) - before
    return np.where((after == before) | ((after != after) & (before != before)), 0, moved)


def scale_of_change(before: Array, after: Array) -> float:
    moved, size = (size_of(x[np.isfinite(x)]) for x in (change(before, after), after))
    return max(moved + _SHARE_OF_WEIGHT * size, _TINY)
