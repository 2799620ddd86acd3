"""A softmax over a large vocabulary, in which rare classes share narrower projections."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from mindspore import Tensor, ops

from ...core.cell import Cell
from ...core.engine import compiling
from ..functions.losses import nll_loss
from ..layers.containers import ModuleList, Sequential
from ..layers.linear import Linear

__all__ = ["AdaptiveLogSoftmaxWithLoss"]


class Scored(NamedTuple):
    output: Tensor
    loss: Tensor


class AdaptiveLogSoftmaxWithLoss(Cell):
    """Every row goes through every cluster, so that shapes do not depend on the targets."""

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_features, self.n_classes = in_features, n_classes
        self.div_value, self.head_bias = div_value, head_bias
        self.cutoffs = [int(cutoff) for cutoff in (*cutoffs, n_classes)]
        self.shortlist_size, self.n_clusters = self.cutoffs[0], len(self.cutoffs) - 1
        self.head_size = self.shortlist_size + self.n_clusters
        self.head = Linear(in_features, self.head_size, head_bias, device=device, dtype=dtype)
        self.tail = ModuleList()
        for depth, (start, end) in enumerate(zip(self.cutoffs, self.cutoffs[1:]), start=1):
            width = int(in_features // div_value**depth)
            narrow = Linear(in_features, width, False, device=device, dtype=dtype)
            self.tail.append(
                Sequential(narrow, Linear(width, end - start, False, device=device, dtype=dtype))
            )

    def log_prob(self, input: Tensor) -> Tensor:
        head = ops.log_softmax(self.head(input))
        parts = [head[..., : self.shortlist_size]]
        for number, cluster in enumerate(self.tail):
            chosen = head[..., self.shortlist_size + number].expand_dims(-1)
            parts.append(chosen + ops.log_softmax(cluster(input)))
        return ops.cat(parts, -1)

    def predict(self, input: Tensor) -> Tensor:
        return ops.argmax(self.log_prob(input), -1)

    def construct(self, input_: Tensor, target_: Tensor) -> tuple[Tensor, Tensor]:
        losses = nll_loss(self.log_prob(input_), target_, reduction="none")
        # A graph loses gradients through a named tuple.
        return (-losses, losses.mean()) if compiling() else Scored(-losses, losses.mean())
