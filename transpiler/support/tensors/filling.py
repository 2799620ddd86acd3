"""What a tensor becomes when it is overwritten: new values in its own shape and dtype."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mindspore as ms
from mindspore import ops

from .creation import as_tensor

__all__ = ["diagonal_filled", "each_mapped", "filled"]


def filled(input: ms.Tensor, values: Any) -> ms.Tensor:
    """A copy of `values`, a number or a tensor, with the shape and dtype of `input`."""
    values = as_tensor(values, input.dtype)
    if values.shape != input.shape:
        values = values.broadcast_to(input.shape)
    return ops.deepcopy(values)


def diagonal_filled(input: ms.Tensor, value: Any, wrap: bool = False) -> ms.Tensor:
    """With `wrap`, the diagonal of a tall matrix starts again one row after it ends."""
    rows = ops.arange(input.shape[0])
    if wrap:
        rows = rows % (input.shape[1] + 1)
    rows = rows.reshape((-1,) + (1,) * (input.ndim - 1))
    on_diagonal = rows >= 0
    for dim in range(1, input.ndim):
        positions = ops.arange(input.shape[dim]).reshape((-1,) + (1,) * (input.ndim - 1 - dim))
        on_diagonal = ops.logical_and(on_diagonal, rows == positions)
    return input.masked_fill(on_diagonal, value)


def each_mapped(input: ms.Tensor, function: Callable[[Any], Any]) -> ms.Tensor:
    """What `function` makes of each element, as a Python number."""
    values = [function(value) for value in input.reshape(-1).tolist()]
    return ms.Tensor(values, input.dtype).reshape(input.shape) if values else input
