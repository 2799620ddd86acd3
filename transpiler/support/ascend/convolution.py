"""Convolutions, by `mint`."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, ops
from mindspore.mint.nn import functional as F

from ..nn.spatial import convolution as portable
from ..nn.spatial.per_axis import axis_sizes
from .limits import suits_kernels

Sizes = tuple[int, ...]


def convolve(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    groups: int,
) -> Tensor:
    if weight.ndim == 3:
        return F.conv1d(input, weight, bias, stride, padding, dilation, groups)
    if weight.ndim == 4:
        return F.conv2d(input, weight, bias, stride, padding, dilation, groups)
    # In three dimensions the kernel takes no padding as wide as itself, no step past its own depth,
    # and no more unused rows than it pads. It gets the padding done, and those rows cut off.
    kernel = weight.shape[2:]
    if True in [padding[axis] >= kernel[axis] for axis in range(3)]:
        sides = (padding[2], padding[2], padding[1], padding[1], padding[0], padding[0])
        input, padding = F.pad(input, sides), (0, 0, 0)
    steps = (1, stride[1], stride[2]) if stride[0] > kernel[0] else stride
    depth, height = _used_lengths(input.shape[2:], kernel, steps, padding, dilation)
    if (depth, height) != input.shape[2:4]:
        input = input[:, :, :depth, :height]
    output = F.conv3d(input, weight, bias, steps, padding, dilation, groups)
    if steps == stride:
        return output
    return output.index_select(2, ops.arange(0, output.shape[2], stride[0]))


@ms.constexpr
def _used_lengths(*by_axis: Sizes) -> Sizes:
    return tuple(
        length - max((length + 2 * pad - gap * (size - 1) - 1) % step - pad, 0)
        for length, size, step, pad, gap in zip(*by_axis)
    )[:2]


def conv_transpose(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Tensor:
    if weight.ndim == 5 or not suits_kernels(input):  # `mint` has no kernel for three dimensions
        return portable.conv_transpose(
            input, weight, bias, stride, padding, output_padding, groups, dilation
        )
    stride, padding, extra, dilation = _for_planes(
        weight.ndim - 2, stride, padding, output_padding, dilation
    )
    is_line = weight.ndim == 3
    if is_line:
        input, weight = input.unsqueeze(-2), weight.unsqueeze(-2)
    output = F.conv_transpose2d(input, weight, bias, stride, padding, extra, groups, dilation)
    return output.squeeze(-2) if is_line else output


@ms.constexpr(reuse_result=False)
def _for_planes(rank: int, stride: Any, padding: Any, extra: Any, dilation: Any) -> Any:
    given = zip((stride, padding, extra, dilation), (1, 0, 0, 1))
    return tuple((filler,) * (2 - rank) + axis_sizes(sizes, rank) for sizes, filler in given)
