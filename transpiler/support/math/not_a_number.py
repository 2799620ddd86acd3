"""MindSpore's kernels that compare values pass over NaN, which would hide a diverged run."""

from __future__ import annotations

import math

import mindspore as ms
from mindspore import Tensor, ops

from ..core.devices import accelerator_available
from ..core.engine import compiling


def is_on_host(x: Tensor) -> bool:
    """Whether NumPy can read `x` now, without a copy from a device."""
    return not compiling() and x.device == "CPU" and x.dtype != ms.bfloat16


def is_for_cpu(x: Tensor) -> bool:
    """Whether the CPU's kernels get `x`, now or in a graph that knows its shape."""
    return not accelerator_available() and ops.isconstant(x.shape) if compiling() else is_on_host(x)


def may_hold_nan(x: Tensor) -> bool:
    """On CPU a look costs far less than a repair. A graph or a device cannot stop to look."""
    if x.dtype not in (ms.float32, ms.float16, ms.float64, ms.bfloat16):
        return False
    return math.isnan(x.asnumpy().min(initial=0)) if is_on_host(x) else True


def nan_or_zero(x: Tensor) -> Tensor:
    """A term that carries NaN into a sum. It takes a third of the time of `ops.where`."""
    return ops.tanh(ops.stop_gradient(x)) * 0


def keeping_nan(result: Tensor, x: Tensor) -> Tensor:
    """`result`, with NaN wherever `x` has it."""
    if not may_hold_nan(x):
        return result
    return ops.where(ops.isnan(x), x, result) if is_on_host(x) else result + nan_or_zero(x)


def ranked(x: Tensor, nan_is_largest: bool = True) -> Tensor:
    """Keys in the order of `x`, with NaN beyond the infinity at one end."""
    x = ops.stop_gradient(x if x.dtype == ms.float64 else x.float())
    end = math.inf if nan_is_largest else -math.inf
    largest = 1.7976931348623157e308 if x.dtype == ms.float64 else 3.4028234663852886e38
    inside = ops.where(x == end, largest if nan_is_largest else -largest, x)
    return ops.where(ops.isnan(x), end, inside)
