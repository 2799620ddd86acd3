"""Dropout for any probability from 0 to 1, of elements or of whole channels."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, ops

from ...random import draws
from .activations import SELU_ALPHA, SELU_SCALE

__all__ = ["alpha_dropout", "channel_dropout", "dropout"]


def dropout(input: Tensor, p: float = 0.5, training: bool = True, by_step: bool = False) -> Tensor:
    """`by_step` says that in PyTorch this batch of sequences is stored one step after another."""
    if not training or p == 0:
        return input
    if p == 1:
        return input * ops.zeros((), input.dtype)
    return draws.dropout(input, p, by_step)


def channel_dropout(
    input: Tensor, p: float = 0.5, training: bool = True, batched_rank: int | None = None
) -> Tensor:
    """Zero whole channels. Input of another rank than `batched_rank` has no batch axis.

    `ops.dropout2d` ignores the seed, and in a graph every use of it draws the same mask.
    """
    if not training or p == 0:
        return input
    batched = batched_rank is None or input.ndim == batched_rank
    return input * dropout(ops.ones(_channel_shape(input, 2 if batched else 1), input.dtype), p)


def alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, channels: bool = False
) -> Tensor:
    """Dropout that keeps the mean and variance of SELU activations."""
    if not training or p == 0 or p == 1:
        return dropout(input, p, training)
    like = ops.ones(_channel_shape(input, 2), input.dtype) if channels else input
    kept = draws.kept(like, p)
    saturation = -SELU_ALPHA * SELU_SCALE
    gain = ((1 - p) * (1 + p * saturation * saturation)) ** -0.5
    return gain * (input * kept + saturation * (1 - kept - p))


def _channel_shape(input: Tensor, leading: int) -> Any:
    return tuple(input.shape[:leading]) + (1,) * (input.ndim - leading)
