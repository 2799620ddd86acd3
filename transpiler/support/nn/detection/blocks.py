"""The building blocks of `torchvision.ops`, with its names for their children."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mindspore import Tensor, ops

from ...core.cell import Cell
from ..functions.normalization import batch_norm
from ..image_layers.convolution import Conv2d, Conv3d
from ..image_layers.pooling import AdaptiveAvgPool2d
from ..layers.activations import ReLU, Sigmoid
from ..layers.batch_norm import BatchNorm2d, BatchNorm3d
from ..layers.containers import Sequential
from ..layers.dropout import Dropout
from ..layers.linear import Linear
from ..spatial.per_axis import axis_sizes
from .regularisers import stochastic_depth

__all__ = [
    "MLP",
    "Conv2dNormActivation",
    "Conv3dNormActivation",
    "FrozenBatchNorm2d",
    "Permute",
    "SqueezeExcitation",
    "StochasticDepth",
]

_BATCH_NORM = object()  # stands for that of the block's rank, since None means no normalisation


def _in_place_option(inplace: bool | None) -> dict[str, bool]:
    return {} if inplace is None else {"inplace": inplace}


class _ConvNormActivation(Sequential):
    _spatial_rank = 2

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any = 3,
        stride: Any = 1,
        padding: Any = None,
        groups: int = 1,
        norm_layer: Any = _BATCH_NORM,
        activation_layer: Any = ReLU,
        dilation: Any = 1,
        inplace: bool | None = True,
        bias: bool | None = None,
    ) -> None:
        rank = self._spatial_rank
        conv, default_norm = (Conv2d, BatchNorm2d) if rank == 2 else (Conv3d, BatchNorm3d)
        if padding is None:
            pairs = zip(axis_sizes(kernel_size, rank), axis_sizes(dilation, rank))
            padding = tuple((size - 1) // 2 * gap for size, gap in pairs)
        bias = norm_layer is None if bias is None else bias
        cells = [
            conv(in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias)
        ]
        if norm_layer is not None:
            cells.append((default_norm if norm_layer is _BATCH_NORM else norm_layer)(out_channels))
        if activation_layer is not None:
            cells.append(activation_layer(**_in_place_option(inplace)))
        super().__init__(*cells)
        self.out_channels = out_channels


class Conv2dNormActivation(_ConvNormActivation):
    pass


class Conv3dNormActivation(_ConvNormActivation):
    _spatial_rank = 3


class MLP(Sequential):
    def __init__(
        self,
        in_channels: int,
        hidden_channels: Sequence[int],
        norm_layer: Any = None,
        activation_layer: Any = ReLU,
        inplace: bool | None = None,
        bias: bool = True,
        dropout: float = 0.0,
    ) -> None:
        cells: list[Any] = []
        widths = [in_channels, *hidden_channels]
        for depth, width in enumerate(hidden_channels):
            cells.append(Linear(widths[depth], width, bias))
            if depth < len(hidden_channels) - 1:
                cells += [] if norm_layer is None else [norm_layer(width)]
                cells.append(activation_layer(**_in_place_option(inplace)))
            cells.append(Dropout(dropout))
        super().__init__(*cells)


class SqueezeExcitation(Cell):
    """Scales each channel by a weight that is computed from the means of all of them."""

    def __init__(
        self,
        input_channels: int,
        squeeze_channels: int,
        activation: Any = ReLU,
        scale_activation: Any = Sigmoid,
    ) -> None:
        super().__init__()
        self.avgpool = AdaptiveAvgPool2d(1)
        self.fc1 = Conv2d(input_channels, squeeze_channels, 1)
        self.fc2 = Conv2d(squeeze_channels, input_channels, 1)
        self.activation, self.scale_activation = activation(), scale_activation()

    def _scale(self, input: Tensor) -> Tensor:
        return self.scale_activation(self.fc2(self.activation(self.fc1(self.avgpool(input)))))

    def construct(self, input: Tensor) -> Tensor:
        return self._scale(input) * input


class FrozenBatchNorm2d(Cell):
    """Batch normalisation in which nothing is trained or updated."""

    def __init__(self, num_features: int, eps: float = 1e-5) -> None:
        super().__init__()
        self.eps = eps
        for name, value in (("weight", 1), ("bias", 0), ("running_mean", 0), ("running_var", 1)):
            self.register_buffer(name, ops.ones(num_features) * value)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        state_dict.pop(f"{prefix}num_batches_tracked", None)  # from an ordinary layer's checkpoint
        super()._load_from_state_dict(state_dict, prefix, *rest)

    def construct(self, x: Tensor) -> Tensor:
        mean, variance = self.running_mean, self.running_var
        return batch_norm(x, mean, variance, self.weight, self.bias, eps=self.eps)


class Permute(Cell):
    def __init__(self, dims: Sequence[int]) -> None:
        super().__init__()
        self.dims = tuple(dims)

    def construct(self, x: Tensor) -> Tensor:
        return x.permute(self.dims)


class StochasticDepth(Cell):
    def __init__(self, p: float, mode: str) -> None:
        super().__init__()
        self.p, self.mode = p, mode

    def construct(self, input: Tensor) -> Tensor:
        return stochastic_depth(input, self.p, self.mode, self.training)
