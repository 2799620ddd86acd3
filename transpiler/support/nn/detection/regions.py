"""Features of regions of interest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ...tensors.axes import widened
from ...tensors.empty_batches import constant_for

__all__ = ["roi_align"]

_MOST_GATHERED = 2**24  # values at a time


def roi_align(
    features: Tensor,
    boxes: Tensor | Sequence[Tensor],
    size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """The mean of bilinear samples in each cell of a grid over each box.

    `boxes` has rows of (image, x1, y1, x2, y2), or is a list of (x1, y1, x2, y2) for each image.
    Where the samples fall is worked out on the host, so the boxes get no gradient.
    """
    rows = _with_image_numbers(boxes)
    _, channels, height, width = features.shape
    cells = np.array((size, size) if isinstance(size, int) else size)
    if not len(rows):
        return constant_for((0, channels, *cells.tolist()), 0, features.dtype, features)
    corners = rows[:, [2, 1, 4, 3]] * rows.dtype.type(spatial_scale) - (0.5 if aligned else 0)
    starts, sides = corners[:, :2], corners[:, 2:] - corners[:, :2]
    steps = (sides if aligned else sides.clip(1)) / cells.astype(rows.dtype)
    counts = np.ceil(steps) if sampling_ratio <= 0 else np.full(steps.shape, sampling_ratio)
    pixels = widened(features).transpose(0, 2, 3, 1).reshape(-1, channels)
    pooled, order = [], []
    for count in np.unique(counts, axis=0).astype(int):
        alike = np.flatnonzero((counts == count).all(1))
        taps = 4 * int(count.clip(1).prod())
        most = max(_MOST_GATHERED // (taps * int(cells.prod()) * channels), 1)
        for part in np.split(alike, range(most, len(alike), most)):
            ys, y_weights = _taps(starts[part, 0], steps[part, 0], cells[0], count[0], height)
            xs, x_weights = _taps(starts[part, 1], steps[part, 1], cells[1], count[1], width)
            ys += rows[part, 0].astype(np.int64)[:, None, None] * height
            places = ys[:, :, None, :, None] * width + xs[:, None, :, None, :]
            weights = y_weights[:, :, None, :, None] * x_weights[:, None, :, None, :]
            gathered = ops.gather(pixels, Tensor(places.reshape(-1, taps)), 0)
            pooled.append(ops.bmm(Tensor(weights.reshape(-1, 1, taps), pixels.dtype), gathered))
            order.append(part)
    result = ops.cat(pooled).reshape(-1, *cells.tolist(), channels)
    result = ops.gather(result, ms.from_numpy(np.argsort(np.concatenate(order))), 0)
    return result.transpose(0, 3, 1, 2).astype(features.dtype)


def _with_image_numbers(boxes: Tensor | Sequence[Tensor]) -> Any:
    if isinstance(boxes, Tensor):
        return widened(boxes).asnumpy()
    parts = (widened(part).asnumpy().reshape(-1, 4) for part in boxes)
    return np.concatenate([np.insert(part, 0, image, 1) for image, part in enumerate(parts)])


def _taps(starts: Any, steps: Any, cells: int, count: int, length: int) -> tuple[Any, Any]:
    """Along one axis, the pixels that each cell of each box reads, and their weights."""
    samples = max(count, 1)
    offsets = np.arange(cells)[:, None] + (np.arange(samples) + 0.5) / samples
    at = starts[:, None, None] + steps[:, None, None] * offsets
    shares = ((at >= -1) & (at <= length) & (count > 0)) / samples
    at = at.clip(0, length - 1)
    low = at.astype(np.int64)
    places = np.concatenate([low, np.minimum(low + 1, length - 1)], -1)
    return places, np.concatenate([(1 - (at - low)) * shares, (at - low) * shares], -1)
