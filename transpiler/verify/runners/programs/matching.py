"""Finds a recorded model among the other side's modules, which edits may have renamed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..members import fits, resolve
from .schema import Model, Slot
from .variables import Variables
from .weights import tensor_at


def best_match(
    model: Model, slots: Sequence[Slot], modules: Sequence[Any], variables: Variables
) -> Any:
    """Of equally good ones the first, as the models were recorded in the order of their making."""
    named = resolve(variables.names, model["label"])

    def merit(module: Any) -> tuple[bool, float, bool]:
        tensors = [(tensor_at(module, x, x["paths"][0]), x["shape"]) for x in slots]
        found = sum(1 + fits(x.shape, shape) for x, shape in tensors if x is not None)
        share = found / (2 * len(slots) or 1)
        is_alike = type(module).__name__ == model["kind"]
        return module is named and (is_alike or share > 0), share, is_alike

    best = max(modules, key=merit, default=None)
    if best is None:
        return None
    is_named, share, is_alike = merit(best)
    return best if is_named or share > (0.25 if is_alike else 0.75) else None
