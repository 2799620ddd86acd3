"""The regulariser and the loss of image models that `torchvision.ops` holds."""

from __future__ import annotations

from mindspore import Tensor, ops

from ...random import draws
from ..functions.dropout import dropout
from ..functions.losses import binary_cross_entropy_with_logits, reduce_loss

__all__ = ["sigmoid_focal_loss", "stochastic_depth"]


def stochastic_depth(input: Tensor, p: float, mode: str, training: bool = True) -> Tensor:
    """Drop whole samples in the mode "row", or the whole batch in the mode "batch"."""
    if mode not in ("row", "batch"):
        raise ValueError(f"mode must be 'row' or 'batch', not {mode}")
    if not training or p == 0:
        return input
    shape = (input.shape[0] if mode == "row" else 1,) + (1,) * (input.ndim - 1)
    if p == 1:  # PyTorch draws even so.
        return input * draws.bernoulli(shape, input.dtype, 0.0, None, None)
    return input * dropout(ops.ones(shape, input.dtype), p)


def sigmoid_focal_loss(
    logits: Tensor, targets: Tensor, alpha: float = 0.25, gamma: float = 2, reduction: str = "none"
) -> Tensor:
    """Cross-entropy that counts less for what is already right. A negative `alpha` is no weight."""
    chance = ops.sigmoid(logits)
    missed = chance * (1 - targets) + (1 - chance) * targets
    loss = binary_cross_entropy_with_logits(logits, targets, reduction="none")
    if gamma != 0:
        loss = loss * missed**gamma
    if alpha >= 0:
        loss = loss * (alpha * targets + (1 - alpha) * (1 - targets))
    return reduce_loss(loss, reduction)
