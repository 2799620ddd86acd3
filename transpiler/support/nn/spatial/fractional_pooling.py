"""Max pooling whose windows start at uneven steps, which one random number for each axis sets."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ...random.sampling import rand
from ...tensors.empty_batches import has_no_elements
from .per_axis import axis_sizes, to_tuple

__all__ = ["fractional_max_pool2d", "fractional_max_pool3d"]

Sizes = tuple[int, ...]


def fractional_max_pool2d(input: Tensor, *args: Any, **kwargs: Any) -> Any:
    return fractional_max_pool(input, 2, *args, **kwargs)


def fractional_max_pool3d(input: Tensor, *args: Any, **kwargs: Any) -> Any:
    return fractional_max_pool(input, 3, *args, **kwargs)


def fractional_max_pool(
    input: Tensor,
    rank: int,
    kernel_size: Any,
    output_size: Any = None,
    output_ratio: Any = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    leading, lengths = input.shape[:-rank], input.shape[-rank:]
    kernel, sizes = _plan(lengths, kernel_size, output_size, output_ratio)
    if has_no_elements(input):
        output = input.reshape(leading + sizes)
        return (output, output.astype(ms.int64)) if return_indices else output
    planes = input.reshape((-1,) + lengths)
    count = planes.shape[0]
    draws = rand((count, rank), input.dtype) if _random_samples is None else _random_samples
    draws = ops.stop_gradient(draws).reshape(-1, rank)[:count]
    # The flat positions that each window covers: (plane, window, place in the window).
    windows = ops.zeros((count, 1, 1), ms.int64)
    for axis in range(rank):
        # With two axes, PyTorch's first number is for the width.
        draw = draws[:, 1 - axis if rank == 2 else axis]
        starts = _window_starts(draw, lengths[axis] - kernel[axis], sizes[axis])
        along = starts.reshape(count, 1, -1, 1, 1) + ops.arange(kernel[axis])
        joined = windows.unsqueeze(2).unsqueeze(4) * lengths[axis] + along
        windows = joined.reshape(count, windows.shape[1] * sizes[axis], -1)
    rows = planes.reshape(count, -1)
    covered = ops.gather_elements(ops.stop_gradient(rows), 1, windows.reshape(count, -1))
    best = ops.argmax(covered.reshape(windows.shape), 2, True)
    indices = ops.gather_elements(windows, 2, best).squeeze(2)
    output = ops.gather_elements(rows, 1, indices).reshape(leading + sizes)
    return (output, indices.reshape(leading + sizes)) if return_indices else output


def _window_starts(draw: Tensor, last: int, size: int) -> Tensor:
    """For each plane, `size` starts that rise from 0 to `last`."""
    final = ops.zeros((draw.shape[0], 1), ms.int64) + last
    if size == 1:
        return final
    offset = draw.unsqueeze(1)
    step = ops.ones_like(offset) * last / (size - 1)
    steps = ops.arange(size - 1).astype(draw.dtype)
    starts = ((steps + offset) * step).astype(ms.int64) - (offset * step).astype(ms.int64)
    return ops.cat((starts, final), 1)


@ops.constexpr(reuse_result=False)
def _plan(lengths: Sizes, kernel_size: Any, output_size: Any, ratio: Any) -> tuple[Sizes, Sizes]:
    rank = len(lengths)
    if output_size is None:
        if ratio is None:
            raise ValueError("fractional pooling needs an output_size or an output_ratio")
        output_size = [int(n * share) for n, share in zip(lengths, to_tuple(ratio, rank))]
    kernel, sizes = axis_sizes(kernel_size, rank), axis_sizes(output_size, rank)
    if any(size + width - 1 > n for n, width, size in zip(lengths, kernel, sizes)):
        raise ValueError(f"windows of {kernel} cannot pool {lengths} to {sizes}")
    return kernel, sizes
