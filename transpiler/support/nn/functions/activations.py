"""Activations that MindSpore lacks, or whose own kernels give other values or gradients."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, ops

from ...random import draws
from ...tensors.empty_batches import has_no_elements

__all__ = [
    "elu",
    "gumbel_softmax",
    "log_softmax",
    "mish",
    "prelu",
    "rrelu",
    "selu",
    "softmax",
]

SELU_ALPHA = 1.6732632423543772
SELU_SCALE = 1.0507009873554805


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
    return input if has_no_elements(input) else ops.prelu(input, weight.reshape(-1))


def rrelu(
    input: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False
) -> Tensor:
    """A leaky ReLU whose slopes are random in training, and their mean otherwise."""
    slopes = draws.leaky_slopes(input, lower, upper) if training else (lower + upper) / 2
    return ops.select(input > 0, input, input * slopes)


def softmax(input: Tensor, dim: int | None = None, dtype: Any = None) -> Tensor:
    if input.ndim == 0:
        return ops.softmax(input.reshape(1), dtype=dtype).reshape(())
    return ops.softmax(input, _softmax_axis(input, dim), dtype=dtype)


def log_softmax(input: Tensor, dim: int | None = None, dtype: Any = None) -> Tensor:
    if dtype is not None:
        input = input.astype(dtype)
    if input.ndim == 0:
        return ops.log_softmax(input.reshape(1)).reshape(())
    return ops.log_softmax(input, _softmax_axis(input, dim))


def gumbel_softmax(logits: Tensor, tau: Any = 1, hard: bool = False, dim: int = -1) -> Tensor:
    """A relaxed one-hot sample. A `hard` one is exactly one-hot, with the relaxed gradient."""
    noise = -ops.log(draws.exponential(ops.zeros(logits.shape, logits.dtype), 1.0, None))
    relaxed = ops.softmax((logits + noise) / tau, dim)
    if not hard:
        return relaxed
    chosen = ops.one_hot(ops.argmax(relaxed, dim), logits.shape[dim], axis=dim % logits.ndim)
    return chosen.astype(relaxed.dtype) + (relaxed - ops.stop_gradient(relaxed))


def _softmax_axis(input: Tensor, dim: int | None) -> int:
    """Without `dim`, the channel axis: ranks 1 and 3 count as having no batch axis."""
    if dim is not None:
        return dim
    return 0 if input.ndim in (1, 3) else 1
