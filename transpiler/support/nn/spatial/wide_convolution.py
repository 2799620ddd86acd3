"""Convolutions in float64, which no kernel takes, as matrix products."""

from __future__ import annotations

import numpy as np
from mindspore import Tensor, ops

Sizes = tuple[int, ...]


def convolved(
    padded: Tensor, weight: Tensor, stride: Sizes, dilation: Sizes, groups: int
) -> Tensor:
    places, sizes = _windows(padded.shape[2:], weight.shape[2:], stride, dilation)
    columns = ops.gather(padded.flatten(2), places, 2)
    columns = columns.reshape(padded.shape[0], groups, -1, places.shape[1])
    rows = weight.reshape(1, groups, weight.shape[0] // groups, -1)
    output = ops.bmm(rows.tile((padded.shape[0], 1, 1, 1)), columns)
    return output.reshape((padded.shape[0], weight.shape[0]) + sizes)


def spread_out(
    input: Tensor, weight: Tensor, stride: Sizes, dilation: Sizes, groups: int, sizes: Sizes
) -> Tensor:
    """A transposed convolution without padding, whose result has these sizes."""
    places, _ = _windows(sizes, weight.shape[2:], stride, dilation)
    batch, width = input.shape[0], input.shape[1] // groups
    rows = weight.reshape(1, groups, width, -1).swapaxes(2, 3).tile((batch, 1, 1, 1))
    parts = ops.bmm(rows, input.reshape(batch, groups, width, -1)).reshape(-1, places.size)
    sums = ops.unsorted_segment_sum(parts.T, places.reshape(-1), _count(sizes))
    return sums.T.reshape((batch, weight.shape[1] * groups) + sizes)


@ops.constexpr(reuse_result=False)
def _windows(lengths: Sizes, kernel: Sizes, stride: Sizes, dilation: Sizes) -> tuple[Tensor, Sizes]:
    """The flat place that each element of the kernel meets at each step, and the steps by axis."""
    spans = [gap * (size - 1) + 1 for size, gap in zip(kernel, dilation)]
    places = np.arange(np.prod(lengths)).reshape(lengths)
    steps = tuple(slice(None, None, step) for step in stride + dilation)
    windows = np.lib.stride_tricks.sliding_window_view(places, tuple(spans))[steps]
    return Tensor(windows.reshape(-1, int(np.prod(kernel))).T.copy()), windows.shape[: len(kernel)]


@ops.constexpr(reuse_result=False)
def _count(sizes: Sizes) -> int:
    return int(np.prod(sizes))
