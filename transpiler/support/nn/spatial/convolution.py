"""Convolutions over one to three axes. The weight's rank says how many."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ...tensors.empty_batches import constant_for, has_no_elements
from .padding import pad
from .per_axis import axis_sizes, channel_shape
from .wide_convolution import convolved, spread_out

__all__ = ["conv", "conv_transpose"]

Sizes = tuple[int, ...]


def conv(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    stride, padding, dilation, extra = _plan(weight.shape[2:], stride, padding, dilation)
    if extra:
        input = pad(input, extra)
    if input.ndim == weight.ndim:
        return _of_batch(input, weight, bias, stride, padding, dilation, groups)
    return _of_batch(input.unsqueeze(0), weight, bias, stride, padding, dilation, groups).squeeze(0)


def _of_batch(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    groups: int,
) -> Tensor:
    if has_no_elements(input) or has_no_elements(weight):
        lengths = [
            (input.shape[2 + n] + 2 * padding[n] - dilation[n] * (weight.shape[2 + n] - 1) - 1)
            // stride[n]
            + 1
            for n in range(len(stride))
        ]
        channels = weight.shape[0] if input.shape[1] else 0
        return constant_for(
            [input.shape[0], channels] + lengths, 0, input.dtype, input, weight, bias
        )
    if input.dtype == ms.float64:
        padded = pad(input, last_axis_first([(amount, amount) for amount in padding]))
        return _add_bias(convolved(padded, weight, stride, dilation, groups), bias)
    return convolve(input, weight, bias, stride, padding, dilation, groups)


def convolve(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    groups: int,
) -> Tensor:
    """By the kernels, for a batch that has elements."""
    is_one_sum = ops.isconstant(input.shape) and (1,) + input.shape[1:] == weight.shape
    if is_one_sum and input.dtype == ms.float32 and max(padding) == 0 and max(dilation) == 1:
        # For a single number, as at the end of a GAN's critic, the CPU has only a slow kernel.
        return _add_bias(ops.sum(input * weight, tuple(range(1, input.ndim)), True), bias)
    if weight.ndim == 4:
        return ops.conv2d(input, weight, bias, stride, "pad", padding, dilation, groups)
    if weight.ndim == 3:
        # The kernel's own bias has no gradient when the output has length 1.
        output = ops.conv1d(input, weight, None, stride[0], "pad", padding, dilation[0], groups)
        return _add_bias(output, bias)
    parts = [
        ops.conv3d(part, kernel, None, stride, "pad", padding, dilation)
        for part, kernel in _groups(input, weight, groups)
    ]
    return _add_bias(ops.cat(parts, 1), bias)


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
    batched = input.ndim == weight.ndim
    if not batched:
        input = input.unsqueeze(0)
    stride, dilation, full, extra, starts, sizes = _transposed_plan(
        input.shape[2:], weight.shape[2:], stride, padding, output_padding, dilation
    )
    if has_no_elements(input):
        shape = (input.shape[0], weight.shape[1] * groups) + sizes
        return constant_for(shape[0 if batched else 1 :], 0, input.dtype, input, weight, bias)
    if weight.ndim == 4 and input.dtype == ms.float32 and _cuts_evenly(full, starts, sizes):
        output = _spread_images(input, weight, stride, dilation, groups, sizes, starts)
    else:
        output = _spread(input, weight, stride, dilation, groups, full)
    if extra:
        output = pad(output, extra)
    for axis in range(len(sizes)):
        if output.shape[2 + axis] != sizes[axis]:
            output = output.narrow(2 + axis, starts[axis], sizes[axis])
    output = _add_bias(output, bias)
    return output if batched else output.squeeze(0)


def same_padding(kernel: Sizes, dilation: Sizes) -> list[tuple[int, int]]:
    """For each axis, the padding before and after that keeps its length."""
    totals = [step * (size - 1) for size, step in zip(kernel, dilation)]
    return [(total // 2, total - total // 2) for total in totals]


@ops.constexpr(reuse_result=False)
def last_axis_first(pairs: list[tuple[int, int]]) -> Sizes:
    """Padding in the order that `ops.pad` takes."""
    return tuple(amount for pair in reversed(pairs) for amount in pair)


def transposed_length(length: int, kernel: int, stride: int, padding: int, dilation: int) -> int:
    return (length - 1) * stride + dilation * (kernel - 1) + 1 - 2 * padding


@ops.constexpr(reuse_result=False)
def _plan(kernel: Sizes, stride: Any, padding: Any, dilation: Any) -> tuple[Sizes, ...]:
    """Stride, padding and dilation by axis, and any uneven padding that must be added first."""
    stride, dilation = axis_sizes(stride, len(kernel)), axis_sizes(dilation, len(kernel))
    if not isinstance(padding, str):
        return stride, axis_sizes(padding, len(kernel)), dilation, ()
    if padding == "valid":
        return stride, (0,) * len(kernel), dilation, ()
    if padding != "same" or max(stride) > 1:
        raise ValueError(f"padding {padding!r} is not possible with stride {stride}")
    pairs = same_padding(kernel, dilation)
    extra = _end_padding([after - before for before, after in pairs])
    return stride, tuple(before for before, _ in pairs), dilation, extra


@ops.constexpr(reuse_result=False)
def _transposed_plan(
    lengths: Sizes, kernel: Sizes, stride: Any, padding: Any, output_padding: Any, dilation: Any
) -> tuple[Sizes, ...]:
    """The unpadded result's size, the zeros to add to it, and the window to cut from it."""
    stride, padding, output_padding, dilation = (
        axis_sizes(value, len(kernel)) for value in (stride, padding, output_padding, dilation)
    )
    full = tuple(map(transposed_length, lengths, kernel, stride, (0,) * len(kernel), dilation))
    sizes = tuple(n - 2 * cut + more for n, cut, more in zip(full, padding, output_padding))
    extra = _end_padding([max(more - cut, 0) for cut, more in zip(padding, output_padding)])
    return stride, dilation, full, extra, padding, sizes


@ops.constexpr(reuse_result=False)
def _cuts_evenly(full: Sizes, starts: Sizes, sizes: Sizes) -> bool:
    return all(n - 2 * cut == size for n, cut, size in zip(full, starts, sizes))


def _end_padding(amounts: list[int]) -> Sizes:
    return last_axis_first([(0, amount) for amount in amounts]) if any(amounts) else ()


def _spread(
    input: Tensor, weight: Tensor, stride: Sizes, dilation: Sizes, groups: int, sizes: Sizes
) -> Tensor:
    """A transposed convolution without padding."""
    if input.dtype == ms.float64:
        return spread_out(input, weight, stride, dilation, groups, sizes)
    if weight.ndim == 3:
        input, weight = input.unsqueeze(2), weight.unsqueeze(2)
        return _spread(input, weight, (1,) + stride, (1,) + dilation, groups, (1,) + sizes).squeeze(
            2
        )
    if weight.ndim == 5 and dilation[0] > 1:
        return _spread_by_plane(input, weight, stride, dilation, groups, sizes)
    if weight.ndim == 4:
        return _spread_images(input, weight, stride, dilation, groups, sizes, (0, 0))
    channels, width, kernel = weight.shape[0], weight.shape[1], weight.shape[2:]
    spread = ops.Conv3DTranspose(
        channels // groups, width, kernel, stride=stride, dilation=dilation
    )
    return ops.cat([spread(part, kernel) for part, kernel in _groups(input, weight, groups)], 1)


def _spread_images(
    input: Tensor,
    weight: Tensor,
    stride: Sizes,
    dilation: Sizes,
    groups: int,
    sizes: Sizes,
    cut: Sizes,
) -> Tensor:
    spread = ops.Conv2DTranspose(
        weight.shape[0],
        weight.shape[2:],
        pad_mode="pad",
        pad=(cut[0], cut[0], cut[1], cut[1]),
        stride=stride,
        dilation=dilation,
        group=groups,
    )
    return spread(input, weight, (input.shape[0], weight.shape[1] * groups) + sizes)


def _spread_by_plane(
    input: Tensor, weight: Tensor, stride: Sizes, dilation: Sizes, groups: int, sizes: Sizes
) -> Tensor:
    """The kernel cannot dilate the depth, so add up what each plane of the weight gives."""
    planes, gap, within = weight.shape[2], dilation[0], (1,) + dilation[1:]
    parts = [
        pad(
            _spread(input, weight[:, :, plane : plane + 1], stride, within, groups, sizes),
            (0, 0, 0, 0, plane * gap, (planes - 1 - plane) * gap),
        )
        for plane in range(planes)
    ]
    return ops.addn(parts)


def _groups(input: Tensor, weight: Tensor, groups: int) -> Any:
    """Each group's input and weight: the 3-D kernels take one group at a time."""
    if groups == 1:
        return ((input, weight),)
    return zip(ops.chunk(input, groups, 1), ops.chunk(weight, groups, 0))


def _add_bias(output: Tensor, bias: Tensor | None) -> Tensor:
    return output if bias is None else output + bias.reshape(channel_shape(output.ndim))
