"""Imports torchvision beside a CPU build of torch."""

from __future__ import annotations

import contextlib
import functools
import sys
from types import ModuleType

import torch


@functools.cache
def import_torchvision() -> ModuleType:
    """Its compiled operators do not load there, and its import fails unless two are declared."""
    for name in ("nms", "qnms"):
        # Raises if the operator exists already.
        with contextlib.suppress(RuntimeError):
            torch.library.define(
                f"torchvision::{name}",
                "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor",
            )
    import torchvision

    if not torchvision.extension._has_ops():
        _stand_in_for_operators(torchvision.ops.boxes, sys.modules["torchvision.ops.roi_align"])
    return torchvision


def _stand_in_for_operators(boxes: ModuleType, roi_align: ModuleType) -> None:
    """torchvision has its own `roi_align` in Python, which it would compile. It has no `nms`."""

    def nms(corners, scores, threshold):
        order = scores.argsort(descending=True, stable=True)
        overlaps = (boxes.box_iou(corners[order], corners[order]) > threshold).numpy()
        kept = []
        for place in range(len(order)):
            if not overlaps[place, kept].any():
                kept.append(place)
        return order[kept]

    with contextlib.suppress(RuntimeError):
        torch.library.impl("torchvision::nms", "cpu", nms)
    boxes._assert_has_ops = lambda: None
    roi_align._roi_align = getattr(roi_align._roi_align, "__wrapped__", roi_align._roi_align)
    roi_align.is_compile_supported = lambda device: True
