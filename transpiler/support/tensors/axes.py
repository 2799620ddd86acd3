"""The handling of axes, shapes and dtypes that reductions and matrix functions share."""

from __future__ import annotations

from typing import Any

import mindspore as ms


def reduced_axes(x: ms.Tensor, dim: Any) -> tuple[int, ...]:
    """Non-negative axes from an int or a sequence. None and an empty sequence mean all of them."""
    if x.ndim == 0:
        return ()
    if isinstance(dim, (list, tuple)) and len(dim) > 0:
        return tuple([axis + x.ndim if axis < 0 else axis for axis in dim])
    if dim is None or isinstance(dim, (list, tuple)):
        return tuple(range(x.ndim))
    return (dim + x.ndim if dim < 0 else dim,)


def reduced_shape(x: ms.Tensor, axes: tuple[int, ...], keepdim: bool) -> tuple[int, ...]:
    shape: tuple[int, ...] = ()
    for axis in range(x.ndim):
        if axis not in axes:
            shape += (x.shape[axis],)
        elif keepdim:
            shape += (1,)
    return shape


def element_count(shape: Any) -> Any:
    count = 1
    for size in shape:
        count = count * size
    return count


def at_least_1d(x: ms.Tensor) -> ms.Tensor:
    """PyTorch lets a 0-d tensor be reduced along axis 0 or -1; MindSpore's kernels do not."""
    return x.reshape(1) if x.ndim == 0 else x


def as_numbers(x: ms.Tensor) -> ms.Tensor:
    """The same values in a signed dtype that every kernel that orders elements accepts."""
    if x.dtype in (ms.bool_, ms.uint8):
        return x.int()
    return widened(x)


def widened(x: ms.Tensor) -> ms.Tensor:
    """Half precision as float32, in which a sum of squares does not overflow."""
    return x.float() if x.dtype in (ms.float16, ms.bfloat16) else x


def narrowed(result: ms.Tensor, x: ms.Tensor) -> ms.Tensor:
    """What was computed from `widened(x)`, in the precision of x."""
    return result.astype(x.dtype) if x.dtype in (ms.float16, ms.bfloat16) else result


def broadcast_batches(a: ms.Tensor, b: ms.Tensor) -> tuple[ms.Tensor, ms.Tensor]:
    """Two stacks of matrices, expanded to the same leading axes."""
    rank = max(a.ndim, b.ndim)
    a_batch = (1,) * (rank - a.ndim) + a.shape[:-2]
    b_batch = (1,) * (rank - b.ndim) + b.shape[:-2]
    batch = broadcast_sizes(a_batch, b_batch)
    return a.broadcast_to(batch + a.shape[-2:]), b.broadcast_to(batch + b.shape[-2:])


def broadcast_sizes(first: Any, second: Any) -> tuple[int, ...]:
    """The common shape of two shapes of the same rank."""
    sizes: tuple[int, ...] = ()
    for a, b in zip(first, second):
        sizes += (b if a == 1 else a,)
    return sizes
