"""Bounding boxes, as rows of (x1, y1, x2, y2) unless a format says otherwise."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ...math.extremes import clamp, maximum, minimum
from ...tensors.axes import widened
from ..functions.losses import reduce_loss

__all__ = [
    "box_area",
    "box_convert",
    "box_iou",
    "clip_boxes",
    "generalized_box_iou",
    "generalized_box_iou_loss",
    "large_boxes",
    "nms",
]


def _corners(boxes: Tensor, box_format: str = "xyxy") -> tuple[Tensor, Tensor]:
    first, second = boxes[..., :2], boxes[..., 2:]
    if box_format == "xywh":
        return first, first + second
    if box_format == "cxcywh":
        return first - second / 2, first + second / 2
    if box_format != "xyxy":
        raise ValueError(f"the box formats are xyxy, xywh and cxcywh, and not {box_format}")
    return first, second


def box_convert(boxes: Tensor, in_fmt: str, out_fmt: str) -> Tensor:
    if in_fmt == out_fmt:
        return ops.deepcopy(boxes)
    low, high = _corners(boxes, in_fmt)
    if out_fmt == "xyxy":
        return ops.cat((low, high), -1)
    if out_fmt == "xywh":
        return ops.cat((low, high - low), -1)
    if out_fmt != "cxcywh":
        raise ValueError(f"the box formats are xyxy, xywh and cxcywh, and not {out_fmt}")
    centres = (low + high) / 2
    return ops.cat((centres, (high - low).astype(centres.dtype)), -1)


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]


def box_area(boxes: Tensor) -> Tensor:
    low, high = _corners(widened(boxes))
    return _area(high - low)


def _overlap(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The areas of the intersection, the union and the smallest box around both."""
    (a_low, a_high), (b_low, b_high) = _corners(widened(a)), _corners(widened(b))
    inner = _area(clamp(minimum(a_high, b_high) - maximum(a_low, b_low), min=0))
    outer = _area(clamp(maximum(a_high, b_high) - minimum(a_low, b_low), min=0))
    return inner, box_area(a) + box_area(b) - inner, outer


def _no_pairs(a: Tensor, b: Tensor) -> Tensor:
    dtype = ms.float64 if a.dtype == ms.float64 else ms.float32
    return ops.zeros(a.shape[:-1] + b.shape[-2:-1], dtype)


def box_iou(a: Tensor, b: Tensor) -> Tensor:
    """Intersection over union, for each box of `a` with each of `b`."""
    if a.size == 0 or b.size == 0:
        return _no_pairs(a, b)
    inner, union, _ = _overlap(a.expand_dims(-2), b.expand_dims(-3))
    return inner / union


def generalized_box_iou(a: Tensor, b: Tensor) -> Tensor:
    if a.size == 0 or b.size == 0:
        return _no_pairs(a, b)
    inner, union, outer = _overlap(a.expand_dims(-2), b.expand_dims(-3))
    return inner / union - (outer - union) / outer


def generalized_box_iou_loss(
    a: Tensor, b: Tensor, reduction: str = "none", eps: float = 1e-7
) -> Tensor:
    """For each box of `a` with the one of `b` in the same place. The mean of no boxes is 0."""
    if a.size == 0:
        return ops.zeros(a.shape[:-1] if reduction == "none" else (), a.dtype)
    inner, union, outer = _overlap(a, b)
    return reduce_loss(1 - inner / (union + eps) + (outer - union) / (outer + eps), reduction)


def clip_boxes(boxes: Tensor, size: Any) -> Tensor:
    """The parts inside an image of `size`, which is (height, width)."""
    if boxes.size == 0:
        return boxes
    across, down = clamp(boxes[..., 0::2], 0, size[1]), clamp(boxes[..., 1::2], 0, size[0])
    return ops.stack((across, down), -1).reshape(boxes.shape)


def large_boxes(boxes: Tensor, min_size: float) -> Tensor:
    """The places of the boxes that have no side shorter than `min_size`."""
    if boxes.size == 0:
        return ops.zeros(0, ms.int64)
    low, high = _corners(boxes)
    return ops.nonzero((high - low >= min_size).all(-1)).reshape(-1)


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, groups: Any = None) -> Tensor:
    """The places of the boxes that no better box of their group suppresses, best first.

    It runs on the host: each choice depends on the one before.
    """
    corners, kept = widened(boxes).asnumpy(), []
    labels = np.zeros(len(corners)) if groups is None else groups.asnumpy()
    low, high = corners[:, :2], corners[:, 2:]
    areas = _area(high - low)
    waiting = np.argsort(-widened(scores).asnumpy(), kind="stable")
    while waiting.size:
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        sides = np.minimum(high[best], high[waiting]) - np.maximum(low[best], low[waiting])
        inner = _area(sides.clip(0))
        with np.errstate(invalid="ignore"):  # two boxes without area do not overlap
            overlaps = inner / (areas[best] + areas[waiting] - inner) > iou_threshold
        waiting = waiting[~(overlaps & (labels[waiting] == labels[best]))]
    return ms.from_numpy(np.array(kept, np.int64))
