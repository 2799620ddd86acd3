"""Folding a batch normalisation's running statistics into the layer before it."""

from __future__ import annotations

import copy

from mindspore import Parameter, Tensor, nn, ops

__all__ = ["fuse_batch_norm", "fuse_batch_norm_weights"]


def fuse_batch_norm(layer: nn.Cell, norm: nn.Cell, transpose: bool = False) -> nn.Cell:
    """A copy of a convolution or a linear layer that computes `norm(layer(x))`."""
    if layer.training or norm.training:
        raise ValueError("only layers in eval mode can be fused")
    fused = copy.deepcopy(layer)
    statistics = (norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias)
    weight, bias = fuse_batch_norm_weights(fused.weight, fused.bias, *statistics, transpose)
    fused.weight, fused.bias = weight, bias
    fused.has_bias = True  # A native layer goes by this.
    return fused


def fuse_batch_norm_weights(
    weight: Tensor,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    eps: float,
    scale: Tensor | None,
    shift: Tensor | None,
    transpose: bool = False,
) -> tuple[Parameter, Parameter]:
    factor = ops.rsqrt(variance + eps) * (1 if scale is None else scale)
    offset = ((0 if bias is None else bias) - mean) * factor + (0 if shift is None else shift)
    by_output = factor.reshape((-1,) + (1,) * (weight.ndim - (2 if transpose else 1)))
    return Parameter(weight * by_output), Parameter(offset)
