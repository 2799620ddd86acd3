"""Losses that push scores or distances apart by a margin."""

from __future__ import annotations

import math
from typing import Any

from mindspore import Tensor, ops

from ...math.extremes import minimum
from ...math.reductions import cumsum
from ...math.sums import mean_of, total
from ...math.undefined import warn_of
from ...tensors.empty_batches import has_no_elements
from .activations import softplus
from .encoding import one_hot
from .losses import reduce_loss
from .similarity import pairwise_distance

__all__ = [
    "cosine_embedding_loss",
    "hinge_embedding_loss",
    "margin_ranking_loss",
    "multi_margin_loss",
    "multilabel_margin_loss",
    "multilabel_soft_margin_loss",
    "soft_margin_loss",
    "triplet_margin_loss",
]


def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0, reduction: str = "mean"
) -> Tensor:
    return reduce_loss(_hinge(margin - target * (input1 - input2)), reduction)


def hinge_embedding_loss(
    input: Tensor, target: Tensor, margin: float = 1.0, reduction: str = "mean"
) -> Tensor:
    loss = ops.where(target != -1, input, 0) + ops.where(target != 1, _hinge(margin - input), 0)
    return reduce_loss(loss, reduction)


def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0, reduction: str = "mean"
) -> Tensor:
    squares = (total(ops.square(input1), -1) + 1e-12) * (total(ops.square(input2), -1) + 1e-12)
    cosine = total(input1 * input2, -1) / ops.sqrt(squares)
    loss = (1 - cosine) * (target == 1) + _hinge(cosine - margin) * (target == -1)
    return reduce_loss(loss, reduction)


def soft_margin_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    margin = -input * target
    # PyTorch takes the exponential first, and so gives infinity where that is too large.
    overflows = ops.isinf(ops.exp(ops.stop_gradient(margin)))
    return reduce_loss(softplus(margin).masked_fill(overflows, math.inf), reduction)


def multilabel_soft_margin_loss(
    input: Tensor, target: Tensor, weight: Tensor | None = None, reduction: str = "mean"
) -> Tensor:
    loss = target * softplus(-input) + (1 - target) * softplus(input)
    return reduce_loss(mean_of(loss if weight is None else loss * weight, -1), reduction)


def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    reduction: str = "mean",
) -> Tensor:
    _warn_of_no_samples(input, reduction)
    input = input if input.ndim else input.reshape(1)
    labels = target.reshape(input.shape[:-1])
    is_correct = one_hot(labels, input.shape[-1]) == 1
    shortfall = margin - ops.gather_elements(input, -1, labels.expand_dims(-1)) + input
    loss = (ops.where(is_correct | ~(shortfall > 0), 0, shortfall) ** p).mean(-1)
    if weight is not None:
        loss = loss * ops.gather(weight, labels, 0)
    return reduce_loss(loss.reshape(target.shape), reduction)


def multilabel_margin_loss(input: Tensor, target: Tensor, reduction: str = "mean") -> Tensor:
    """Each row of `target` lists the correct classes, up to its first negative entry."""
    if input.ndim == 0:
        input, target = input.reshape(1), target.reshape(1)
    _warn_of_no_samples(input, reduction)
    classes = input.shape[-1]
    listed = (cumsum(target < 0, -1) == 0).astype(input.dtype)
    choices = one_hot(ops.clamp(target, min=0), classes).astype(input.dtype)
    counts = (choices * listed.expand_dims(-1)).sum(-2)
    shortfall = 1 - input.expand_dims(-1) + input.expand_dims(-2)
    pairs = counts.expand_dims(-1) * (counts == 0).expand_dims(-2)
    losses = ops.where((pairs > 0) & (shortfall > 0), shortfall, 0) * pairs
    return reduce_loss(losses.sum((-2, -1)) / classes, reduction)


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
    distance_function: Any = None,
) -> Tensor:
    """Distances are `p`-norms, unless there is a `distance_function`."""

    def distance(first: Tensor, second: Tensor) -> Tensor:
        if distance_function is None:
            return pairwise_distance(first, second, p, eps)
        return distance_function(first, second)

    near, far = distance(anchor, positive), distance(anchor, negative)
    if swap:
        far = minimum(far, distance(positive, negative))
    return reduce_loss(_hinge(margin + near - far), reduction)


def _hinge(violation: Tensor) -> Tensor:
    """Unlike `ops.relu`, this has a gradient at 0, so that tied scores move apart."""
    return violation.masked_fill(violation < 0, 0.0)


def _warn_of_no_samples(input: Tensor, reduction: str) -> None:
    if reduction != "none" and has_no_elements(input):
        warn_of("for an empty batch, PyTorch returns whatever its memory held")
