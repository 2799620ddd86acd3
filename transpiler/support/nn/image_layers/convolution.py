"""Convolution layers with PyTorch's constructors, attributes and weight shapes."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn

from ... import init
from ...core.cell import Cell
from ..layers.weighted import new_parameter, reset_uniform
from ..spatial.convolution import (
    conv,
    conv_transpose,
    last_axis_first,
    same_padding,
    transposed_length,
)
from ..spatial.padding import pad
from ..spatial.per_axis import axis_sizes

__all__ = [
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "ConvNd",
    "ConvTranspose1d",
    "ConvTranspose2d",
    "ConvTranspose3d",
    "ConvTransposeNd",
]

_PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class ConvNd(Cell):
    """The weights and settings of a convolution. Sizes are tuples, with one entry per axis."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: Any,
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if groups <= 0 or in_channels % groups or out_channels % groups:
            raise ValueError(f"{groups} groups do not divide {in_channels} and {out_channels}")
        if padding_mode not in _PADDING_MODES:
            raise ValueError(f"padding_mode must be one of {_PADDING_MODES}, not {padding_mode!r}")
        self.in_channels, self.out_channels = int(in_channels), int(out_channels)
        self.kernel_size, self.stride, self.dilation = kernel_size, stride, dilation
        self.padding, self.output_padding, self.padding_mode = padding, output_padding, padding_mode
        self.transposed, self.groups = transposed, int(groups)
        if isinstance(padding, str):
            pairs = same_padding(
                kernel_size, dilation if padding == "same" else (0,) * len(dilation)
            )
        else:
            pairs = [(amount, amount) for amount in padding]
        self._reversed_padding_repeated_twice = last_axis_first(pairs)
        rows, columns = (in_channels, out_channels) if transposed else (out_channels, in_channels)
        self.weight = new_parameter((rows, columns // groups, *kernel_size), dtype, device)
        self.bias = new_parameter((out_channels,), dtype, device) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_uniform(self.weight, self.bias, init.fan(self.weight, "fan_in"))

    def extend_repr(self) -> str:
        return (
            f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}, "
            f"stride={self.stride}, padding={self.padding}, groups={self.groups}"
        )


class _Conv(ConvNd):
    _spatial_rank: int

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        rank = self._spatial_rank
        super().__init__(
            in_channels,
            out_channels,
            axis_sizes(kernel_size, rank),
            axis_sizes(stride, rank),
            padding if isinstance(padding, str) else axis_sizes(padding, rank),
            axis_sizes(dilation, rank),
            False,
            (0,) * rank,
            groups,
            bias,
            padding_mode,
            device,
            dtype,
        )

    def construct(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if self.padding_mode == "zeros":
            return conv(input, weight, bias, self.stride, self.padding, self.dilation, self.groups)
        input = pad(input, self._reversed_padding_repeated_twice, self.padding_mode)
        return conv(input, weight, bias, self.stride, 0, self.dilation, self.groups)


class Conv1d(_Conv):
    _spatial_rank = 1


class Conv2d(_Conv, nn.Conv2d):
    _spatial_rank = 2


class Conv3d(_Conv):
    _spatial_rank = 3


class ConvTransposeNd(ConvNd):
    """The base of the transposed convolutions."""

    def _output_padding(
        self,
        input: Tensor,
        output_size: Any,
        stride: Any,
        padding: Any,
        kernel_size: Any,
        num_spatial_dims: int,
        dilation: Any = None,
    ) -> Any:
        """The output padding that gives a result of `output_size`."""
        if output_size is None:
            return self.output_padding
        amounts = []
        for axis in range(-num_spatial_dims, 0):
            step = 1 if dilation is None else dilation[axis]
            least = transposed_length(
                input.shape[axis], kernel_size[axis], stride[axis], padding[axis], step
            )
            if not least <= output_size[axis] < least + stride[axis]:
                raise ValueError("this transposed convolution cannot give the requested size")
            amounts.append(output_size[axis] - least)
        return amounts


class _ConvTranspose(ConvTransposeNd):
    _spatial_rank: int

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Any = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        if padding_mode != "zeros":
            raise ValueError("a transposed convolution can only pad with zeros")
        kernel_size, stride, padding, dilation, output_padding = (
            axis_sizes(value, self._spatial_rank)
            for value in (kernel_size, stride, padding, dilation, output_padding)
        )
        sizes = (in_channels, out_channels, kernel_size, stride, padding, dilation)
        super().__init__(
            *sizes, True, output_padding, groups, bias, padding_mode, device=device, dtype=dtype
        )

    def construct(self, input: Tensor, output_size: Any = None) -> Tensor:
        stride, padding, dilation = self.stride, self.padding, self.dilation
        extra = self._output_padding(
            input, output_size, stride, padding, self.kernel_size, self._spatial_rank, dilation
        )
        return conv_transpose(
            input, self.weight, self.bias, stride, padding, extra, self.groups, dilation
        )


class ConvTranspose1d(_ConvTranspose):
    _spatial_rank = 1


class ConvTranspose2d(_ConvTranspose):
    _spatial_rank = 2


class ConvTranspose3d(_ConvTranspose):
    _spatial_rank = 3
