"""Logs where PyTorch's generator stood at each draw, so that the port can draw the same numbers."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ...store import Array, Store
from ..marks import NO_MARK, mark_of
from ..schema import Anchor

_MOST_STATES = 8  # in a step; from each, the port's generator goes on as PyTorch's did
_LAYERS = os.path.dirname(torch.nn.modules.__file__)


class DrawLog:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._building = NO_MARK, NO_MARK  # before and after the latest layers drew their weights

    def clear(self) -> None:
        """For a new step."""
        self.rows: list[tuple[int, int, int]] = []
        self.anchors: list[Anchor] = []
        self._states = 0

    def around(self, draw: Callable[[], Any]) -> Any:
        state = _state()
        result = draw()
        before, after = _mark(state), _mark(_state())
        if before == after:
            return result
        if _is_for_a_layer():
            self._building = self._building[0] if self._building[1] == before else before, after
            return result
        tensor = result[0] if isinstance(result, tuple) else result
        axes = sorted(range(tensor.ndim), key=lambda axis: -tensor.stride(axis))
        order = [] if tensor.is_contiguous() else axes
        self.add(tensor.numel(), state, list(tensor.shape), order)
        return result

    def add(self, count: int, state: Array | None, shape: list[int], order: list[int]) -> None:
        state = _state() if state is None else state
        mark = _mark(state)
        since = self._building[0] if self._building[1] == mark else NO_MARK
        is_kept = since != NO_MARK or count < 0 or self._states < _MOST_STATES
        self._states += is_kept
        if is_kept or order:
            stored = self.store.put(state) if is_kept else None
            self.anchors.append(
                {"position": len(self.rows), "state": stored, "shape": shape, "order": order}
            )
        self.rows.append((mark, since, count))


def _state() -> Array:
    state: Array = torch.get_rng_state().numpy()
    return state


def _mark(state: Array) -> int:
    left = int(state[8:12].view(np.int32)[0])
    return mark_of(state[24 : 24 + 624 * 8].view(np.uint64), 625 - left)


def _is_for_a_layer() -> bool:
    """MindSpore's own layers take their weights from elsewhere, so a port may skip these draws."""
    frame: Any = sys._getframe()
    while frame := frame.f_back:
        if frame.f_code.co_name == "__init__" and frame.f_code.co_filename.startswith(_LAYERS):
            return True
    return False
