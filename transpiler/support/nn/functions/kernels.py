"""The low-level operators under `torch` and `torch.ops.aten` that layers are built from.

They take modes as numbers, and some return their statistics beside the result.
"""

from __future__ import annotations

import math
from typing import Any

from mindspore import Tensor, ops

from ...tensors.empty_batches import has_no_elements
from ..spatial.convolution import conv, conv_transpose
from ..spatial.grid_sampling import grid_sample
from .activations import softmax
from .normalization import batch_norm, layer_norm

__all__ = [
    "batch_norm_with_statistics",
    "conv_time_first",
    "convolution",
    "grid_sampler",
    "group_norm_with_statistics",
    "layer_norm_with_statistics",
    "safe_softmax",
]


def convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: bool,
    output_padding: Any,
    groups: int,
) -> Tensor:
    if transposed:
        return conv_transpose(x, weight, bias, stride, padding, output_padding, groups, dilation)
    return conv(x, weight, bias, stride, padding, dilation, groups)


def conv_time_first(x: Tensor, weight: Tensor, bias: Tensor, pad: int = 0) -> Tensor:
    """A convolution of (time, batch, channels) with weights of (width, in, out)."""
    return conv(x.permute(1, 2, 0), weight.permute(2, 1, 0), bias, 1, pad).permute(2, 0, 1)


def grid_sampler(x: Tensor, grid: Tensor, mode: int, padding: int, align_corners: bool) -> Tensor:
    modes, paddings = ("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection")
    return grid_sample(x, grid, modes[mode], paddings[padding], align_corners)


def safe_softmax(x: Tensor, dim: int, dtype: Any = None) -> Tensor:
    """Zeros, and not NaN, where a whole slice is minus infinity."""
    if x.size == 0:
        return x if dtype is None else x.astype(dtype)
    is_hidden = x == -math.inf
    if x.ndim:
        is_hidden = ops.sum(~is_hidden, dim, True) == 0
    return ops.where(is_hidden, 0, softmax(ops.where(is_hidden, 0, x), dim, dtype))


def _statistics(x: Tensor, axes: tuple[int, ...], eps: float) -> tuple[Tensor, Tensor]:
    """The mean and the reciprocal of the deviation. Only a group's have a gradient in PyTorch."""
    mean = ops.mean(x, axes, True)
    return mean, ops.rsqrt(ops.mean(ops.square(x - mean), axes, True) + eps)


def layer_norm_with_statistics(
    x: Tensor, shape: Any, weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    if x.size == 0:
        zeros = ops.zeros(x.shape[: -len(shape)] + (1,) * len(shape), x.dtype)
        return x, zeros, zeros + math.nan
    mean, scale = _statistics(ops.stop_gradient(x), tuple(range(-len(shape), 0)), eps)
    return layer_norm(x, shape, weight, bias, eps), mean, scale


def group_norm_with_statistics(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, groups: int, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    if x.size == 0:
        zeros = ops.zeros((x.shape[0], groups), x.dtype)
        return x, zeros, zeros
    mean, scale = _statistics(x.reshape(x.shape[0], groups, -1), (2,), eps)
    return ops.group_norm(x, groups, weight, bias, eps), mean.squeeze(2), scale.squeeze(2)


def batch_norm_with_statistics(
    x: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """Outside training the statistics are empty, as they are in PyTorch on CPU."""
    given = running_mean, running_var, weight, bias
    if x.size and True in [part is not None and has_no_elements(part) for part in given]:
        raise ValueError("an empty weight or statistic does not fit an input with channels")
    result = batch_norm(x, *given, training, momentum, eps)
    if not training:
        return result, ops.zeros(0, x.dtype), ops.zeros(0, x.dtype)
    mean, scale = _statistics(ops.stop_gradient(x), (0,) + tuple(range(2, x.ndim)), eps)
    return result, mean.reshape(-1), scale.reshape(-1)
