"""Splits at places that MindSpore's own functions do not take."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

__all__ = ["hsplit", "tensor_split"]


def tensor_split(input: ms.Tensor, places: Any, dim: int = 0) -> tuple[ms.Tensor, ...]:
    """`places` is a number of parts or the indices between them, and may be a tensor of either."""
    if isinstance(places, ms.Tensor):
        places = [int(place) for place in places] if places.ndim else int(places)
    return tuple(ops.tensor_split(input, places, dim))


def hsplit(input: ms.Tensor, places: Any) -> tuple[ms.Tensor, ...]:
    """As `ops.hsplit`, which refuses a vector."""
    return tensor_split(input, places, 0 if input.ndim == 1 else 1)
