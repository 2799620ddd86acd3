"""Picking and filling elements, for the 0-d, empty and huge operands that MindSpore refuses."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

from .axes import at_least_1d
from .creation import as_tensor
from .empty_batches import constant_for, has_no_elements

__all__ = ["gather", "index_select", "masked_fill", "nonzero"]


def index_select(input: ms.Tensor, dim: int, index: ms.Tensor) -> ms.Tensor:
    if input.ndim == 0:
        return ops.deepcopy(input)
    return ops.gather(input, at_least_1d(index), dim % input.ndim)


def gather(input: ms.Tensor, dim: int, index: ms.Tensor) -> ms.Tensor:
    if has_no_elements(index):
        return constant_for(index.shape, 0, input.dtype, input)
    return ops.gather_elements(at_least_1d(input), dim, at_least_1d(index)).reshape(index.shape)


def masked_fill(input: ms.Tensor, mask: ms.Tensor, value: Any) -> ms.Tensor:
    """`ops.masked_fill` passes a Python number through float32."""
    return ops.where(mask.bool(), as_tensor(value, input.dtype), input)


def nonzero(input: ms.Tensor, as_tuple: bool = False) -> Any:
    places = ops.nonzero(at_least_1d(input))
    if as_tuple:
        return places.unbind(1)
    return places if input.ndim else ops.zeros((places.shape[0], 0), ms.int64)
