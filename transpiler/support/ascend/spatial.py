"""Pooling, padding and resizing, by `mint`."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, ops
from mindspore.mint.nn import functional as F

from ..nn.spatial import interpolation, padding, pooling
from .limits import suits_kernels


def max_pool(
    input: Tensor,
    rank: int,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    if rank == 3 or not suits_kernels(input):
        return pooling.max_pool(
            input, rank, kernel_size, stride, padding, dilation, ceil_mode, return_indices
        )
    kernel, stride, padding, dilation, sizes = pooling._plan(
        input.shape[-rank:], kernel_size, stride, padding, dilation, ceil_mode
    )
    planes = (input if rank == 2 else input.unsqueeze(-2)).astype(ms.float32)  # its only dtype
    output, indices = F.max_pool2d(
        planes, kernel[1:], stride[1:], padding[1:], dilation[1:], bool(ceil_mode), True
    )
    shape = input.shape[:-rank] + sizes[-rank:]
    output = output.reshape(shape).astype(input.dtype)
    return (output, indices.reshape(shape).long()) if return_indices else output


def avg_pool(
    input: Tensor,
    rank: int,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """Always in three dimensions, since `F.avg_pool2d` computes float32 in float16."""
    if not suits_kernels(input):
        options = ceil_mode, count_include_pad, divisor_override
        return pooling.avg_pool(input, rank, kernel_size, stride, padding, *options)
    kernel, stride, padding, _, sizes = pooling._plan(
        input.shape[-rank:], kernel_size, stride, padding, 1, ceil_mode
    )
    volumes, counts_padding = pooling._as_volumes(input, rank), bool(count_include_pad)
    output = F.avg_pool3d(
        volumes, kernel, stride, padding, bool(ceil_mode), counts_padding, divisor_override
    )
    return output.reshape(input.shape[:-rank] + sizes[-rank:])


def adaptive_avg_pool(input: Tensor, rank: int, output_size: Any) -> Tensor:
    if not suits_kernels(input):
        return pooling.adaptive_avg_pool(input, rank, output_size)
    sizes = pooling._adaptive_sizes(input.shape[-rank:], output_size)
    if rank == 1:
        return F.adaptive_avg_pool1d(input, sizes[0])
    return F.adaptive_avg_pool2d(input, sizes) if rank == 2 else F.adaptive_avg_pool3d(input, sizes)


def pad(input: Tensor, amounts: Any, mode: str = "constant", value: Any = None) -> Tensor:
    amounts = tuple([int(amount) for amount in amounts])
    is_plain = mode != "circular" and ops.isconstant(amounts) and min(amounts + (0,)) == 0
    if suits_kernels(input) and is_plain:
        return F.pad(input, amounts, mode, value)
    return padding.pad(input, amounts, mode, value)


def interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Always by size. Given a factor, the kernel for the nearest value may pick its neighbour."""
    by_size = recompute_scale_factor or align_corners
    new, factors = interpolation._target(input.shape[2:], size, scale_factor, by_size)
    if factors or antialias or mode in ("area", "nearest-exact") or not suits_kernels(input):
        options = align_corners, recompute_scale_factor, antialias
        return interpolation.interpolate(input, size, scale_factor, mode, *options)
    return F.interpolate(input, new, None, mode, align_corners)
