"""Losses that compare a prediction with its target, and the reductions that all losses share."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ...core.arguments import as_floating
from ...math.extremes import clamp
from ...math.sums import mean_of, total
from ...training.autocast import is_lowered
from ..spatial.per_axis import channel_shape
from .activations import log_softmax_along, softplus
from .encoding import as_lengths
from .linear import linear

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "ctc_loss",
    "gaussian_nll_loss",
    "huber_loss",
    "kl_div",
    "legacy_reduction",
    "linear_cross_entropy",
    "nll_loss",
    "poisson_nll_loss",
    "reduce_loss",
    "smooth_l1_loss",
    "weighted_l1_loss",
    "weighted_mse_loss",
]


def legacy_reduction(size_average: Any = None, reduce: Any = None, reduction: str = "mean") -> str:
    """The reduction that the older `size_average` and `reduce` flags ask for, if one is given."""
    if size_average is None and reduce is None:
        return "mean" if reduction == "elementwise_mean" else reduction
    if reduce is not None and not reduce:
        return "none"
    return "mean" if size_average is None or size_average else "sum"


def reduce_loss(loss: Tensor, reduction: str = "mean") -> Tensor:
    # Bundled only with: tied_to
    if reduction in ("mean", "sum") and not (ops.isconstant(loss.shape) and loss.size):
        return mean_of(loss) if reduction == "mean" else total(loss)
    if reduction == "mean":
        return loss.mean()
    if reduction == "sum":
        return loss.sum()
    if reduction != "none":
        raise ValueError(f"'{reduction}' is not a reduction")
    return loss


def weighted_l1_loss(
    input: Tensor, target: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    return _weighted(ops.abs(input - target), weight, reduction)


def weighted_mse_loss(
    input: Tensor, target: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    return _weighted(ops.square(input - target), weight, reduction)


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0
) -> Tensor:
    losses = ops.huber_loss(input, target, "none", float(delta))
    return reduce_loss(
        losses.astype(input.dtype) if input.dtype == target.dtype else losses, reduction
    )


def smooth_l1_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", beta: float = 1.0
) -> Tensor:
    """Built on the Huber loss, because `ops.smooth_l1_loss` does not broadcast."""
    if beta == 0:
        return reduce_loss(ops.abs(input - target), reduction)
    return huber_loss(input, target, reduction, beta) / beta


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """`ops.cross_entropy`, except that a class masked with -inf does not make the loss NaN."""
    # Bundled only with: autocast
    input = input.float() if is_lowered(input) else input
    axis = min(input.ndim - 1, 1)
    if input.dtype == ms.float32:
        log_probs = log_softmax_along(input, axis)
    else:  # That kernel computes in float32.
        log_probs = input - ops.logsumexp(input, axis, True)
    has_probabilities = target.ndim == input.ndim and target.is_floating_point()
    if not has_probabilities and label_smoothing == 0:
        return _reduce_scaled(*_target_losses(log_probs, target, weight, ignore_index), reduction)
    share = label_smoothing / input.shape[axis]
    costs = -log_probs if weight is None else -log_probs * weight.reshape(channel_shape(input.ndim))
    if has_probabilities:
        return reduce_loss((costs * (target * (1 - label_smoothing) + share)).sum(axis), reduction)
    loss, scale = _target_losses(log_probs, target, weight, ignore_index)
    spread = costs.sum(axis).masked_fill(target.reshape(loss.shape) == ignore_index, 0.0)
    return _reduce_scaled(loss * (1 - label_smoothing) + spread * share, scale, reduction)


def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
) -> Tensor:
    """The cross entropy of a linear layer's scores, all of which are held in memory at once."""
    bias = None if linear_bias is None else linear_bias.reshape(-1)
    scores = linear(input, linear_weight.reshape(-1, input.shape[-1]), bias)
    scores = scores.reshape(input.shape[:-1] + linear_weight.shape[:-1])
    ignored = -100 if ignore_index is None else ignore_index
    return cross_entropy(scores, target, weight, ignored, reduction, label_smoothing)


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:
    """Reads only the target's column, where `ops.nll_loss` also sums all the others."""
    # Bundled only with: autocast
    input = input.float() if is_lowered(input) else input
    loss, scale = _target_losses(input, target, weight, ignore_index)
    return _reduce_scaled(loss, scale, reduction)


def _target_losses(
    log_probs: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int
) -> tuple[Tensor, Tensor]:
    """Each target's weighted loss, and the weight that it has in a mean."""
    axis = min(log_probs.ndim - 1, 1)
    if axis == 0:
        target = target.reshape(())
    expected = log_probs.shape[:axis] + log_probs.shape[axis + 1 :]
    if target.shape != expected:
        raise ValueError(f"expected targets of shape {expected}, got {target.shape}")
    ignored = target == ignore_index
    classes = target.astype(ms.int64).masked_fill(ignored, 0)
    picked = ops.gather_elements(log_probs, axis, classes.expand_dims(axis)).squeeze(axis)
    scale = ops.logical_not(ignored).astype(log_probs.dtype)
    if weight is not None:
        scale = scale * ops.gather(weight, classes, 0)
    return (-picked).masked_fill(ignored, 0.0) * scale, scale


def _reduce_scaled(loss: Tensor, scale: Tensor, reduction: str) -> Tensor:
    if reduction == "mean":
        return reduce_loss(loss, "sum") / reduce_loss(scale, "sum")
    return reduce_loss(loss, reduction)


def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    """The loss with each logarithm held above -100, and with a `weight` that broadcasts.

    MindSpore's kernel caps the loss at 27.6, so it only supplies the gradient.
    """
    log_true = clamp(ops.log(input), min=-100.0)
    log_false = clamp(ops.log1p(-input), min=-100.0)
    value = ops.stop_gradient((target - 1) * log_false - target * log_true)
    kernel = ops.binary_cross_entropy(input.float(), target.float(), reduction="none").astype(
        value.dtype
    )
    loss = value + (kernel - ops.stop_gradient(kernel))
    return reduce_loss(loss if weight is None else loss * weight, reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The kernel takes neither float64 nor weights that are integers or booleans."""
    if_true = softplus(-input)
    if pos_weight is not None:
        if_true = if_true * ((pos_weight.astype(if_true.dtype) - 1) * target + 1)
    loss = (1 - target) * input + if_true
    return reduce_loss(loss if weight is None else loss * weight.astype(loss.dtype), reduction)


def kl_div(
    input: Tensor, target: Tensor, reduction: str = "mean", log_target: bool = False
) -> Tensor:
    """`ops.kl_div` gives `target` no gradient."""
    if log_target:
        loss = ops.exp(target) * (target - input)
    else:
        loss = target * (ops.log(target.masked_fill(target == 0, 1.0)) - input)
    if reduction == "batchmean":
        return total(loss) / (input.shape[0] if input.ndim else 1)
    return reduce_loss(loss, reduction)


def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    eps: float = 1e-8,
    reduction: str = "mean",
) -> Tensor:
    input = as_floating(input)
    loss = ops.exp(input) - target * input if log_input else input - target * ops.log(input + eps)
    if full:
        count = ops.clamp(target.astype(loss.dtype), min=1.0)
        stirling = count * (ops.log(count) - 1) + ops.log(2 * math.pi * count) / 2
        loss = loss + stirling * (target > 1)
    return reduce_loss(loss, reduction)


def gaussian_nll_loss(
    input: Tensor,
    target: Tensor,
    var: Any,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Tensor:
    if not isinstance(var, Tensor):
        var = ops.ones_like(input) * var
    elif var.shape == input.shape[:-1]:
        var = var.expand_dims(-1)
    # The floor changes the value, but lets the gradient through.
    var = var + ops.stop_gradient(ops.relu(eps - var))
    loss = (ops.log(var) + ops.square(input - target) / var) / 2
    return reduce_loss(loss + math.log(2 * math.pi) / 2 if full else loss, reduction)


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Any,
    target_lengths: Any,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """The CTC loss, for targets that are padded or laid end to end."""
    batched = log_probs.ndim == 3
    steps, lengths = as_lengths(input_lengths), as_lengths(target_lengths)
    if targets.ndim == 1:
        targets = _split_targets(targets, lengths)
    scores = log_probs if batched else log_probs.expand_dims(1)
    labels = targets.astype(ms.int64)
    loss = ops.ctc_loss(scores, labels, steps, lengths, blank, "none", zero_infinity)[0]
    if reduction == "mean":
        loss = loss / ops.clamp(lengths, min=1).astype(loss.dtype)
    return reduce_loss(loss if batched else loss.squeeze(0), reduction)


def _weighted(loss: Tensor, weight: Tensor | None, reduction: str) -> Tensor:
    if weight is None:
        return reduce_loss(loss, reduction)
    if reduction == "mean":
        return total(loss * weight) / total(weight)
    return reduce_loss(loss * weight, reduction)


def _split_targets(joined: Tensor, lengths: Tensor) -> Tensor:
    """One row for each target. Past its length a row holds labels that the loss never reads."""
    length = joined.shape[0]
    starts = ops.cumsum(lengths, 0) - lengths
    positions = starts.expand_dims(1) + ops.arange(length)
    return ops.gather(joined, ops.clamp(positions, max=length - 1), 0)
