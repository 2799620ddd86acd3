"""Pooling over the last `rank` axes of a batch or of a single sample."""

from __future__ import annotations

import functools
import math
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ...core.devices import accelerator_available
from ...math.extremes import argmax
from ...math.not_a_number import may_hold_nan
from ...tensors.empty_batches import has_no_elements
from .per_axis import axis_sizes

Sizes = tuple[int, ...]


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
    kernel, stride, padding, dilation, sizes = _plan(
        input.shape[-rank:], kernel_size, stride, padding, dilation, ceil_mode
    )
    if has_no_elements(input):
        output = _no_windows(input, rank, sizes)
        return (output, output.astype(ms.int64)) if return_indices else output
    volumes = _as_volumes(input, rank)
    output, indices = ops.max_pool3d(volumes, kernel, stride, padding, dilation, ceil_mode, True)
    if accelerator_available() and may_hold_nan(input):  # The CPU's kernel keeps NaN itself.
        missing = ops.isnan(volumes).astype(volumes.dtype)
        if return_indices:  # of the last NaN in a window
            missing = missing * ops.cumsum(missing.flatten(2), 2).reshape(missing.shape)
        found, places = ops.max_pool3d(missing, kernel, stride, padding, dilation, ceil_mode, True)
        output, indices = (
            output.masked_fill(found > 0, math.nan),
            ops.where(found > 0, places, indices),
        )
    output = _from_volumes(output, input, rank, sizes).astype(input.dtype)
    if return_indices:
        return output, _from_volumes(indices, input, rank, sizes).astype(ms.int64)
    return output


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
    kernel, stride, padding, _, sizes = _plan(
        input.shape[-rank:], kernel_size, stride, padding, 1, ceil_mode
    )
    if has_no_elements(input):
        return _no_windows(input, rank, sizes)
    sides = (padding[0], padding[0], padding[1], padding[1], padding[2], padding[2])
    divisor = 0 if divisor_override is None else divisor_override
    # A divisor makes the count irrelevant, but the kernel's gradient is right only with padding in.
    counts_padding = bool(count_include_pad) or divisor != 0
    volumes = _as_volumes(input, rank)
    output = ops.avg_pool3d(
        volumes, kernel, stride, sides, bool(ceil_mode), counts_padding, abs(divisor)
    )
    return _from_volumes(-output if divisor < 0 else output, input, rank, sizes).astype(input.dtype)


def lp_pool(
    input: Tensor,
    rank: int,
    norm_type: float,
    kernel_size: Any,
    stride: Any = None,
    ceil_mode: bool = False,
) -> Tensor:
    if abs(norm_type) == math.inf:
        sign = 1 if norm_type > 0 else -1
        return sign * max_pool(sign * ops.abs(input), rank, kernel_size, stride, 0, 1, ceil_mode)
    means = avg_pool(input**norm_type, rank, kernel_size, stride, 0, ceil_mode)
    # The mask gives a window of zeros a zero gradient, where the root's is infinite.
    empty = (means == 0).astype(means.dtype)
    return (means * _window_size(kernel_size, rank) + empty) ** (1.0 / norm_type) * (1 - empty)


def adaptive_avg_pool(input: Tensor, rank: int, output_size: Any) -> Tensor:
    sizes = _volume_sizes(_adaptive_sizes(input.shape[-rank:], output_size))
    if has_no_elements(input):
        return _no_windows(input, rank, sizes)
    volumes = _as_volumes(input, rank)
    if rank == 3:
        output = ops.adaptive_avg_pool3d(volumes, sizes)
    else:
        output = ops.adaptive_avg_pool2d(volumes.squeeze(2), sizes[1:])
    return output.reshape(input.shape[:-rank] + sizes[-rank:]).astype(input.dtype)


def adaptive_max_pool(
    input: Tensor, rank: int, output_size: Any, return_indices: bool = False
) -> Any:
    sizes = _adaptive_sizes(input.shape[-rank:], output_size)
    if has_no_elements(input):
        output = _no_windows(input, rank, sizes)
        return (output, output.astype(ms.int64)) if return_indices else output
    windows = _adaptive_windows(input.shape[-rank:], sizes)
    rows = input.reshape(input.shape[:-rank] + (-1,))
    best = argmax(ops.gather(ops.stop_gradient(rows), windows, rows.ndim - 1), -1)
    indices = ops.gather(
        windows.reshape(-1), best + ops.arange(0, windows.size, windows.shape[1]), 0
    )
    shape = input.shape[:-rank] + sizes
    output = ops.gather_elements(rows, rows.ndim - 1, indices).reshape(shape)
    return (output, indices.reshape(shape)) if return_indices else output


def max_unpool(
    input: Tensor,
    rank: int,
    indices: Tensor,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    output_size: Any = None,
) -> Tensor:
    """Put each value where `indices` says that it came from, among zeros."""
    sizes, length = _unpooled_sizes(input.shape[-rank:], kernel_size, stride, padding, output_size)
    leading = input.shape[:-rank]
    zeros = ops.zeros(leading + (length,), input.dtype)
    positions, values = indices.reshape(leading + (-1,)), input.reshape(leading + (-1,))
    output = ops.tensor_scatter_elements(zeros, positions, values, len(leading))
    return output.reshape(leading + sizes)


def _no_windows(input: Tensor, rank: int, sizes: Sizes) -> Tensor:
    if 0 in input.shape[-rank:]:
        raise ValueError(f"cannot pool an axis of length 0, in an input of shape {input.shape}")
    return input.reshape(input.shape[:-rank] + sizes[-rank:])


def _volume_sizes(sizes: Sizes, filler: int = 1) -> Sizes:
    return (filler,) * (3 - len(sizes)) + sizes


def _as_volumes(input: Tensor, rank: int) -> Tensor:
    """MindSpore's 3-D kernels take every option, and on CPU they are the fastest.

    Of integers they refuse the mean, and take no maximum to be below 0.
    """
    if input.ndim not in (rank + 1, rank + 2):
        raise ValueError(f"cannot pool {rank} axes of an input of shape {input.shape}")
    if not input.is_floating_point():
        input = input.astype(ms.float64)
    return input.reshape((-1, input.shape[-rank - 1]) + _volume_sizes(input.shape[-rank:]))


def _from_volumes(output: Tensor, input: Tensor, rank: int, sizes: Sizes) -> Tensor:
    if output.shape[2:] != sizes:
        output = output[:, :, : sizes[0], : sizes[1], : sizes[2]]
    return output.reshape(input.shape[:-rank] + sizes[-rank:])


def _kernel_and_stride(kernel_size: Any, stride: Any, rank: int) -> tuple[Sizes, Sizes]:
    omitted = stride is None or (isinstance(stride, (tuple, list)) and not stride)
    return axis_sizes(kernel_size, rank), axis_sizes(kernel_size if omitted else stride, rank)


@ops.constexpr(reuse_result=False)
def _plan(
    lengths: Sizes, kernel_size: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool
) -> tuple[Sizes, ...]:
    """Kernel, stride, padding, dilation and output size, each for three axes."""
    rank = len(lengths)
    kernel, stride = map(_volume_sizes, _kernel_and_stride(kernel_size, stride, rank))
    padding = _volume_sizes(axis_sizes(padding, rank), 0)
    dilation = _volume_sizes(axis_sizes(dilation, rank))
    sizes = []
    for length, size, step, pad, gap in zip(
        _volume_sizes(lengths), kernel, stride, padding, dilation
    ):
        room = length + 2 * pad - gap * (size - 1) - 1
        last = math.ceil(room / step) if ceil_mode else room // step
        # A window may not start in the padding after the input.
        sizes.append(last if ceil_mode and last * step >= length + pad else last + 1)
    return kernel, stride, padding, dilation, tuple(sizes)


@ops.constexpr(reuse_result=False)
def _window_size(kernel_size: Any, rank: int) -> int:
    return int(math.prod(axis_sizes(kernel_size, rank)))


@ops.constexpr(reuse_result=False)
def _adaptive_sizes(lengths: Sizes, output_size: Any) -> Sizes:
    sizes = axis_sizes(output_size, len(lengths))
    return tuple(length if size is None else size for length, size in zip(lengths, sizes))


@ops.constexpr(reuse_result=False)
def _adaptive_windows(lengths: Sizes, sizes: Sizes) -> Tensor:
    return Tensor(_window_table(lengths, sizes))


@functools.lru_cache(maxsize=64)
def _window_table(lengths: Sizes, sizes: Sizes) -> Any:
    """The flat positions that each output covers. A short window repeats its last position."""
    table = np.zeros((1, 1), np.int64)
    for length, size in zip(lengths, sizes):
        starts = np.arange(size) * length // size
        ends = -(-np.arange(1, size + 1) * length // size)
        along = np.minimum(starts[:, None] + np.arange((ends - starts).max()), ends[:, None] - 1)
        table = table[:, None, :, None] * length + along[None, :, None, :]
        table = table.reshape(table.shape[0] * size, -1)
    return table


@ops.constexpr(reuse_result=False)
def _unpooled_sizes(
    lengths: Sizes, kernel_size: Any, stride: Any, padding: Any, output_size: Any
) -> tuple[Sizes, int]:
    rank = len(lengths)
    if output_size is None:
        axes = zip(
            lengths, *_kernel_and_stride(kernel_size, stride, rank), axis_sizes(padding, rank)
        )
        output_size = [(length - 1) * step + size - 2 * pad for length, size, step, pad in axes]
    sizes = axis_sizes(output_size[-rank:], rank)
    return sizes, math.prod(sizes)
