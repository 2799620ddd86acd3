"""Fused norms, embeddings and losses, and the weights of `mint`'s own layers."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, mint, ops
from mindspore.mint.nn import functional as F

from .. import init
from ..core.engine import takes_higher_derivatives
from ..core.overwriting import overwrite
from ..nn.functions import embedding as tables
from ..nn.functions import losses, normalization
from ..nn.layers.weighted import reset_uniform
from .limits import suits_kernels


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: Any = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    given = input, running_mean, running_var, weight, bias, training
    if not (_can_fuse(input) and isinstance(momentum, float) and input.size > input.shape[1]):
        return normalization.batch_norm(*given, momentum, eps)
    return F.batch_norm(*given, momentum, float(eps))


def layer_norm(
    input: Tensor,
    normalized_shape: Any,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    if not _can_fuse(input):
        return normalization.layer_norm(input, normalized_shape, weight, bias, eps)
    shape = normalization._trailing_shape(input, normalized_shape)
    return F.layer_norm(input, shape, weight, bias, float(eps))


def rms_norm(
    input: Tensor, normalized_shape: Any, weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    is_usual = weight is not None and weight.dtype == input.dtype and (eps is None or 0 < eps <= 1)
    if not (_can_fuse(input) and is_usual):
        return normalization.rms_norm(input, normalized_shape, weight, eps)
    normalization._trailing_shape(input, normalized_shape)
    return ops.rms_norm(input, weight, 1.1920928955078125e-07 if eps is None else float(eps))[0]


def _can_fuse(input: Tensor) -> bool:
    """A fused kernel's backward pass cannot be differentiated."""
    return suits_kernels(input) and not takes_higher_derivatives()


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
) -> Tensor:
    if max_norm is not None or not _can_fuse(weight) or 0 in input.shape:
        return tables.embedding(input, weight, padding_idx, max_norm, norm_type, scale_grad_by_freq)
    return F.embedding(input, weight, padding_idx, scale_grad_by_freq=bool(scale_grad_by_freq))


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:
    if not _can_fuse(input) or input.ndim < 2:
        return losses.nll_loss(input, target, weight, ignore_index, reduction)
    weight = None if weight is None else weight.astype(input.dtype)
    return F.nll_loss(input, target, weight, int(ignore_index), reduction)


def seeded(layer_class: Any, *args: Any, **kwargs: Any) -> Any:
    """One of `mint`'s layers, with the weights that PyTorch's would draw."""
    state = np.random.get_state()  # from which the layer draws its own
    layer = layer_class(*args, **kwargs)
    layer.init_parameters_data()
    np.random.set_state(state)
    if not isinstance(layer, mint.nn.Embedding):
        reset_uniform(layer.weight, layer.bias, init.fans(layer.weight)[0])
        return layer
    init.normal_(layer.weight)
    if layer.padding_idx is not None:
        kept = np.arange(layer.num_embeddings) != layer.padding_idx % layer.num_embeddings
        overwrite(layer.weight, layer.weight.data * Tensor(kept[:, None], ms.float32))
    return layer
