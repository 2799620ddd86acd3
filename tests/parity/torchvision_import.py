"""Imports torchvision beside a CPU build of torch."""

from __future__ import annotations

import contextlib
import functools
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

    return torchvision
