"""Dropout layers. They accept `inplace`, and always return a new tensor."""

from __future__ import annotations

from mindspore import Tensor, nn

from ...core.cell import Cell
from ..functions.dropout import alpha_dropout, channel_dropout, dropout

__all__ = [
    "AlphaDropout",
    "Dropout",
    "Dropout1d",
    "Dropout2d",
    "Dropout3d",
    "DropoutNd",
    "FeatureAlphaDropout",
]


class DropoutNd(Cell):
    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        if not 0 <= p <= 1:
            raise ValueError(f"the dropout probability must be from 0 to 1, not {p}")
        self.p, self.inplace = float(p), inplace

    def extend_repr(self) -> str:
        return f"p={self.p}"


class Dropout(DropoutNd, nn.Dropout):
    by_step = False

    def construct(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training, self.by_step)


class Dropout1d(DropoutNd):
    def construct(self, input: Tensor) -> Tensor:
        return channel_dropout(input, self.p, self.training, batched_rank=3)


class Dropout2d(DropoutNd):
    def construct(self, input: Tensor) -> Tensor:
        return channel_dropout(input, self.p, self.training)


class Dropout3d(DropoutNd):
    def construct(self, input: Tensor) -> Tensor:
        return channel_dropout(input, self.p, self.training, batched_rank=5)


class AlphaDropout(DropoutNd):
    def construct(self, input: Tensor) -> Tensor:
        return alpha_dropout(input, self.p, self.training)


class FeatureAlphaDropout(DropoutNd):
    def construct(self, input: Tensor) -> Tensor:
        return alpha_dropout(input, self.p, self.training, channels=True)
