"""Warnings for results that depend on the order of a kernel's arithmetic, in PyTorch too."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import Tensor

from ..core.engine import compiling
from ..core.user_code import user_place
from .not_a_number import is_on_host


def warn_unless_finite(operation: str, *operands: Any) -> None:
    """Only where a look is cheap: a graph or a device cannot stop for one."""
    for x in operands:
        if isinstance(x, Tensor) and is_on_host(x) and x.is_floating_point() and not x.is_meta:
            values = x.asnumpy()
            if not (math.isfinite(values.min(initial=0)) and math.isfinite(values.max(initial=0))):
                warn_of(f"NaN or an infinity in {operation} may give other results than in PyTorch")


def warn_if_half(operation: str, x: Tensor) -> None:
    if x.dtype == ms.float16:
        warn_of(f"PyTorch rounds each step of {operation} to float16, so its result is further off")


def warn_of(message: str) -> None:
    if not compiling():
        user_place().warn(message)
