"""Activations that MindSpore lacks, or whose own kernels give other values or gradients."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ...core.arguments import as_floating
from ...core.devices import accelerator_available
from ...math.not_a_number import is_on_host, keeping_nan, may_hold_nan, nan_or_zero
from ...math.sums import logsumexp
from ...random import draws
from ...tensors.axes import narrowed, widened
from ...tensors.empty_batches import has_no_elements, tied_to

__all__ = [
    "elu",
    "gelu",
    "gumbel_softmax",
    "hardshrink",
    "hardswish",
    "hardtanh",
    "leaky_relu",
    "log_sigmoid",
    "log_softmax",
    "mish",
    "prelu",
    "relu",
    "relu6",
    "rrelu",
    "selu",
    "softmax",
    "softmax_gradient",
    "softplus",
    "softshrink",
    "tanh",
    "threshold",
]

SELU_ALPHA = 1.6732632423543772
SELU_SCALE = 1.0507009873554805


def relu(input: Tensor) -> Tensor:
    """`ops.relu` turns NaN into 0."""
    return keeping_nan(ops.relu(input), input)


def relu6(input: Tensor) -> Tensor:
    if input.dtype in (ms.float32, ms.float16):
        return keeping_nan(ops.relu6(input), input)
    return hardtanh(input, 0, 6)


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """`ops.hardtanh` turns NaN into a bound, and has half a gradient at each bound."""
    above = input.masked_fill(input <= min_val, _like(input, min_val))
    return above.masked_fill(above >= max_val, _like(input, max_val))


def threshold(input: Tensor, threshold: float, value: float) -> Tensor:
    return input.masked_fill(input <= threshold, _like(input, value))


def _like(input: Tensor, number: float) -> Tensor:
    return ops.full((), number, dtype=input.dtype)


def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    return input.masked_fill(ops.abs(input) <= lambd, 0.0)


def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    return hardshrink(input, lambd) - ops.sign(hardshrink(ops.stop_gradient(input), lambd)) * lambd


def leaky_relu(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """At exactly 0, `ops.leaky_relu` has the mean of the two slopes as its gradient."""
    if 0 < negative_slope < 1 and input.dtype != ms.float16:
        return input * negative_slope + ops.relu(input) * (1 - negative_slope)
    return ops.select(input > 0, input, input * negative_slope)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """On a CPU, `ops.gelu` takes twice as long as the exact formula, and seven times the other."""
    if not (is_on_host(input) and input.dtype == ms.float32 and approximate in ("none", "tanh")):
        return ops.gelu(input, approximate)
    if approximate == "none":
        return input * (ops.erf(input * 0.7071067811865476) * 0.5 + 0.5)
    return input * ops.sigmoid(input * (input * input * 0.07135481627260025 + 1.5957691216057308))


def hardswish(input: Tensor) -> Tensor:
    """At exactly -3 and 3, `ops.hardswish` has the gradient of the curved part."""
    return input * ops.hardsigmoid(input)


def softplus(input: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    """`ops.softplus` turns NaN into an infinity, and has no digits left far below 0."""
    scaled = widened(input) * beta
    is_linear = scaled > threshold
    curve = ops.log1p(ops.exp(scaled.masked_fill(is_linear, 0.0)).double()) / beta
    return ops.select(is_linear, input, curve.astype(input.dtype))


def log_sigmoid(input: Tensor) -> Tensor:
    return -softplus(-input)


def tanh(input: Tensor) -> Tensor:
    """From 2 to 7 the CPU kernel is off by up to 1e-4, and can exceed 1."""
    input = as_floating(input)
    if input.dtype not in (ms.float32, ms.float16) or _has_exact_tanh(input):
        return ops.tanh(input)
    half = ops.tanh(widened(input) * 0.5)  # whose error the formula for twice the angle squares
    return narrowed((half + half) * ops.reciprocal(1 + half * half), input)


def _has_exact_tanh(input: Tensor) -> bool:
    if not is_on_host(input):
        return bool(accelerator_available())
    return bool(np.abs(input.asnumpy()).max(initial=0) <= 2)


def elu(input: Tensor, alpha: float = 1.0) -> Tensor:
    """`ops.elu` for any `alpha`: the kernel takes only 1."""
    if alpha == 1:
        return ops.elu(input)
    return ops.select(input > 0, input, alpha * ops.elu(input))


def selu(input: Tensor) -> Tensor:
    """`ops.selu` has a wrong gradient below zero."""
    return SELU_SCALE * elu(input, SELU_ALPHA)


def mish(input: Tensor) -> Tensor:
    """`ops.mish` overflows to NaN on large input."""
    # tanh(softplus(x)) through sigmoids, since `ops.tanh` has no gradient past 5.
    rest = ops.sigmoid(-input)
    return input * ops.sigmoid(input) * (1 + rest) / (1 + rest * rest)


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """A leaky ReLU with one learned slope, or one for each channel."""
    if has_no_elements(input):
        return tied_to(input, weight)
    if input.dtype != ms.float64:
        return ops.prelu(input, weight.reshape(-1))
    slopes = weight.reshape((-1,) + (1,) * (input.ndim - 2) if input.ndim > 1 else ())
    return ops.select(input > 0, input, input * slopes)


def rrelu(
    input: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False
) -> Tensor:
    """A leaky ReLU whose slopes are random in training, and their mean otherwise."""
    slopes = draws.leaky_slopes(input, lower, upper) if training else (lower + upper) / 2
    return ops.select(input > 0, input, input * slopes)


def softmax(input: Tensor, dim: int | None = None, dtype: Any = None) -> Tensor:
    if dtype is not None:
        input = input.astype(dtype)
    if input.ndim == 0:
        return softmax_along(input.reshape(1), 0).reshape(())
    return softmax_along(input, _softmax_axis(input, dim))


def softmax_gradient(seed: Tensor, output: Tensor, dim: int) -> Tensor:
    return output * (seed - ops.sum(seed * output, dim, True))


def softmax_along(input: Tensor, axis: int) -> Tensor:
    """The CPU kernel for the last axis gives up at a row of -inf, and leaves the rest unwritten."""
    if has_no_elements(input):
        return input
    if input.shape[axis] == 1:  # A first gradient over one element would spoil all later ones.
        return ops.exp(input - input)
    if axis not in (-1, input.ndim - 1) or _has_finite_peaks(input) or accelerator_available():
        return ops.softmax(input, axis)
    # Its gradient is slow, but a `bprop` would get the output of a graph's last softmax.
    return ops.softmax(input.expand_dims(-1), -2).squeeze(-1)


def _has_finite_peaks(input: Tensor) -> bool:
    return is_on_host(input) and bool(np.isfinite(input.asnumpy().max(-1)).all())


def log_softmax(input: Tensor, dim: int | None = None, dtype: Any = None) -> Tensor:
    if dtype is not None:
        input = input.astype(dtype)
    if input.ndim == 0:
        return input - input
    if input.dtype == ms.float64:  # for which the kernel computes in float32
        return input - logsumexp(input, _softmax_axis(input, dim), True)
    return log_softmax_along(input, _softmax_axis(input, dim))


def log_softmax_along(input: Tensor, axis: int) -> Tensor:
    """Beside a NaN, the CPU kernel gives -inf where PyTorch gives NaN."""
    output = ops.log_softmax(input, axis)
    return output + ops.sum(nan_or_zero(output), axis, True) if may_hold_nan(output) else output


def gumbel_softmax(logits: Tensor, tau: Any = 1, hard: bool = False, dim: int = -1) -> Tensor:
    """A relaxed one-hot sample. A `hard` one is exactly one-hot, with the relaxed gradient."""
    noise = -ops.log(draws.exponential(ops.zeros(logits.shape, logits.dtype), 1.0, None))
    relaxed = softmax((logits + noise) / tau, dim)
    if not hard:
        return relaxed
    chosen = ops.one_hot(ops.argmax(relaxed, dim), logits.shape[dim], axis=dim % logits.ndim)
    return chosen.astype(relaxed.dtype) + (relaxed - ops.stop_gradient(relaxed))


def _softmax_axis(input: Tensor, dim: int | None) -> int:
    """Without `dim`, the channel axis: ranks 1 and 3 count as having no batch axis."""
    if dim is not None:
        return dim
    return 0 if input.ndim in (1, 3) else 1
