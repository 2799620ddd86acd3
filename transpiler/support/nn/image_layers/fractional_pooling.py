"""Fractional max pooling layers."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor

from ...core.cell import Cell
from ..spatial.fractional_pooling import fractional_max_pool

__all__ = ["FractionalMaxPool2d", "FractionalMaxPool3d"]


class _FractionalMaxPool(Cell):
    _spatial_rank: int

    def __init__(
        self,
        kernel_size: Any,
        output_size: Any = None,
        output_ratio: Any = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> None:
        super().__init__()
        if (output_size is None) == (output_ratio is None):
            raise ValueError("give either an output_size or an output_ratio")
        self.kernel_size, self.return_indices = kernel_size, return_indices
        self.output_size, self.output_ratio = output_size, output_ratio
        self.register_buffer("_random_samples", _random_samples)

    def construct(self, input: Tensor) -> Any:
        return fractional_max_pool(
            input,
            self._spatial_rank,
            self.kernel_size,
            self.output_size,
            self.output_ratio,
            self.return_indices,
            self._random_samples,
        )


class FractionalMaxPool2d(_FractionalMaxPool):
    _spatial_rank = 2


class FractionalMaxPool3d(_FractionalMaxPool):
    _spatial_rank = 3
