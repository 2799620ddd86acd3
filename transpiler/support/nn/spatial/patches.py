"""Rearranging an image: its channels, and its sliding patches as columns."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ...tensors.empty_batches import has_no_elements
from .per_axis import axis_sizes

__all__ = ["channel_shuffle", "fold", "unfold"]


def channel_shuffle(input: Tensor, groups: int) -> Tensor:
    """Interleave the channels of `groups` equal groups."""
    grouped = input.reshape(input.shape[0], groups, input.shape[1] // groups, -1)
    return grouped.swapaxes(1, 2).reshape(input.shape)


def unfold(
    input: Tensor, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Tensor:
    """One column for each patch of an image, which need not have a batch axis."""
    if input.dtype == ms.bool_:
        return unfold(input.astype(ms.uint8), kernel_size, dilation, padding, stride) != 0
    images = input if input.ndim == 4 else input.expand_dims(0)
    window = (_pair(kernel_size), _pair(dilation), _pair(padding), _pair(stride))
    if has_no_elements(images):
        return ops.unfold(ops.zeros((1,) + images.shape[1:], input.dtype), *window)[:0]
    columns = ops.unfold(images, *window)
    return columns if input.ndim == 4 else columns.squeeze(0)


def fold(
    input: Tensor,
    output_size: Any,
    kernel_size: Any,
    dilation: Any = 1,
    padding: Any = 0,
    stride: Any = 1,
) -> Tensor:
    """The image that sums the patches in `input`, which need not have a batch axis."""
    columns = input if input.ndim == 3 else input.expand_dims(0)
    size = Tensor(_pair(output_size), ms.int32)
    window = (_pair(kernel_size), _pair(dilation), _pair(padding), _pair(stride))
    images = ops.fold(columns, size, *window)
    return images if input.ndim == 3 else images.squeeze(0)


def _pair(value: Any) -> tuple[int, ...]:
    return axis_sizes(value, 2)
