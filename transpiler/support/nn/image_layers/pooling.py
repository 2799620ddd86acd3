"""Pooling layers with PyTorch's constructors and attributes."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn

from ...core.cell import Cell
from ..spatial.pooling import (
    adaptive_avg_pool,
    adaptive_max_pool,
    avg_pool,
    lp_pool,
    max_pool,
    max_unpool,
)

__all__ = [
    "AdaptiveAvgPool1d",
    "AdaptiveAvgPool2d",
    "AdaptiveAvgPool3d",
    "AdaptiveAvgPoolNd",
    "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d",
    "AdaptiveMaxPool3d",
    "AdaptiveMaxPoolNd",
    "AvgPool1d",
    "AvgPool2d",
    "AvgPool3d",
    "AvgPoolNd",
    "LPPool1d",
    "LPPool2d",
    "LPPool3d",
    "MaxPool1d",
    "MaxPool2d",
    "MaxPool3d",
    "MaxPoolNd",
    "MaxUnpool1d",
    "MaxUnpool2d",
    "MaxUnpool3d",
]


class _WindowPool(Cell):
    _spatial_rank: int

    def __init__(self, kernel_size: Any, stride: Any, padding: Any) -> None:
        super().__init__()
        self.kernel_size, self.padding = kernel_size, padding
        self.stride = kernel_size if stride is None else stride

    def extend_repr(self) -> str:
        return f"kernel_size={self.kernel_size}, stride={self.stride}, padding={self.padding}"


class MaxPoolNd(_WindowPool):
    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__(kernel_size, stride, padding)
        self.dilation, self.return_indices, self.ceil_mode = dilation, return_indices, ceil_mode

    def construct(self, input: Tensor) -> Any:
        return max_pool(
            input,
            self._spatial_rank,
            self.kernel_size,
            self.stride,
            self.padding,
            self.dilation,
            self.ceil_mode,
            self.return_indices,
        )


class MaxPool1d(MaxPoolNd):
    _spatial_rank = 1


class MaxPool2d(MaxPoolNd, nn.MaxPool2d):
    _spatial_rank = 2


class MaxPool3d(MaxPoolNd):
    _spatial_rank = 3


class AvgPoolNd(_WindowPool):
    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__(kernel_size, stride, padding)
        self.ceil_mode, self.count_include_pad = ceil_mode, count_include_pad
        self.divisor_override = divisor_override

    def construct(self, input: Tensor) -> Tensor:
        return avg_pool(
            input,
            self._spatial_rank,
            self.kernel_size,
            self.stride,
            self.padding,
            self.ceil_mode,
            self.count_include_pad,
            self.divisor_override,
        )


class AvgPool1d(AvgPoolNd):
    _spatial_rank = 1


class AvgPool2d(AvgPoolNd, nn.AvgPool2d):
    _spatial_rank = 2


class AvgPool3d(AvgPoolNd):
    _spatial_rank = 3


class _LPPool(_WindowPool):
    def __init__(
        self, norm_type: float, kernel_size: Any, stride: Any = None, ceil_mode: bool = False
    ) -> None:
        super().__init__(kernel_size, stride, 0)
        self.norm_type, self.ceil_mode = float(norm_type), ceil_mode

    def construct(self, input: Tensor) -> Tensor:
        return lp_pool(
            input, self._spatial_rank, self.norm_type, self.kernel_size, self.stride, self.ceil_mode
        )


class LPPool1d(_LPPool):
    _spatial_rank = 1


class LPPool2d(_LPPool):
    _spatial_rank = 2


class LPPool3d(_LPPool):
    _spatial_rank = 3


class _MaxUnpool(_WindowPool):
    def __init__(self, kernel_size: Any, stride: Any = None, padding: Any = 0) -> None:
        super().__init__(kernel_size, stride, padding)

    def construct(self, input: Tensor, indices: Tensor, output_size: Any = None) -> Tensor:
        return max_unpool(
            input,
            self._spatial_rank,
            indices,
            self.kernel_size,
            self.stride,
            self.padding,
            output_size,
        )


class MaxUnpool1d(_MaxUnpool):
    _spatial_rank = 1


class MaxUnpool2d(_MaxUnpool):
    _spatial_rank = 2


class MaxUnpool3d(_MaxUnpool):
    _spatial_rank = 3


class AdaptiveAvgPoolNd(Cell):
    _spatial_rank: int

    def __init__(self, output_size: Any) -> None:
        super().__init__()
        self.output_size = output_size

    def construct(self, input: Tensor) -> Tensor:
        return adaptive_avg_pool(input, self._spatial_rank, self.output_size)


class AdaptiveAvgPool1d(AdaptiveAvgPoolNd):
    _spatial_rank = 1


class AdaptiveAvgPool2d(AdaptiveAvgPoolNd, nn.AdaptiveAvgPool2d):
    _spatial_rank = 2


class AdaptiveAvgPool3d(AdaptiveAvgPoolNd):
    _spatial_rank = 3


class AdaptiveMaxPoolNd(Cell):
    _spatial_rank: int

    def __init__(self, output_size: Any, return_indices: bool = False) -> None:
        super().__init__()
        self.output_size, self.return_indices = output_size, return_indices

    def construct(self, input: Tensor) -> Any:
        return adaptive_max_pool(input, self._spatial_rank, self.output_size, self.return_indices)


class AdaptiveMaxPool1d(AdaptiveMaxPoolNd):
    _spatial_rank = 1


class AdaptiveMaxPool2d(AdaptiveMaxPoolNd):
    _spatial_rank = 2


class AdaptiveMaxPool3d(AdaptiveMaxPoolNd):
    _spatial_rank = 3
