"""Rearrangements that MindSpore lacks, or has for fewer arguments than PyTorch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import ops

from ..core.arguments import as_shape
from ..core.engine import compiling
from .axes import element_count
from .empty_batches import constant_for, has_no_elements

__all__ = [
    "as_strided",
    "broadcast_shapes",
    "broadcast_tensors",
    "cartesian_prod",
    "diag",
    "diag_embed",
    "meshgrid",
    "narrow",
    "numel_of",
    "repeat_interleave",
    "resized",
    "roll",
    "sliding_windows",
    "strides",
    "tile",
    "tril",
    "unflatten",
]


def unflatten(input: ms.Tensor, dim: int, sizes: Sequence[int]) -> ms.Tensor:
    dim %= input.ndim
    if has_no_elements(input) and -1 in sizes:  # which an empty tensor leaves open
        sizes = [input.shape[dim] // -element_count(sizes) if n == -1 else n for n in sizes]
    return input.reshape(input.shape[:dim] + tuple(sizes) + input.shape[dim + 1 :])


@ms.constexpr
def broadcast_shapes(*shapes: Any) -> tuple[int, ...]:
    return tuple(np.broadcast_shapes(*shapes))


def broadcast_tensors(*tensors: ms.Tensor) -> tuple[ms.Tensor, ...]:
    shape = broadcast_shapes(*[tensor.shape for tensor in tensors])
    return tuple([tensor.broadcast_to(shape) for tensor in tensors])


def narrow(input: ms.Tensor, dim: int, start: Any, length: int) -> ms.Tensor:
    """`ops.narrow`, with a start that may be negative or a tensor, and a length that may be 0."""
    start, length = int(start), int(length)
    if length == 0 or has_no_elements(input):
        dim %= input.ndim
        return constant_for(
            input.shape[:dim] + (length,) + input.shape[dim + 1 :], 0, input.dtype, input
        )
    return ops.narrow(input, dim, start + input.shape[dim] if start < 0 else start, length)


def tile(input: ms.Tensor, repeats: tuple[int, ...]) -> ms.Tensor:
    """`ops.tile`, which refuses an empty tensor."""
    if not has_no_elements(input):
        return input.tile(repeats)
    sizes = (1,) * (len(repeats) - input.ndim) + input.shape
    repeats = (1,) * (input.ndim - len(repeats)) + repeats
    return input.reshape(tuple([size * count for size, count in zip(sizes, repeats)]))


def roll(input: ms.Tensor, shifts: Any, dims: Any = None) -> ms.Tensor:
    """Built from slices, since `ops.roll` has no CPU kernel."""
    if dims is None:
        return _roll_along(input.reshape(-1), as_shape(shifts)[0], 0).reshape(input.shape)
    if len(as_shape(shifts)) != len(as_shape(dims)):
        raise ValueError("roll takes one shift for each dimension")
    for shift, dim in zip(as_shape(shifts), as_shape(dims)):
        input = _roll_along(input, shift, dim)
    return input


def _roll_along(input: ms.Tensor, shift: int, dim: int) -> ms.Tensor:
    length = input.shape[dim]
    wrapped = int(shift) % max(length, 1)
    if wrapped == 0:
        return ops.deepcopy(input)
    head, tail = ops.split(input, (length - wrapped, wrapped), dim)
    return ops.cat((tail, head), dim)


def repeat_interleave(
    input: ms.Tensor, repeats: Any = None, dim: int | None = None, output_size: int | None = None
) -> ms.Tensor:
    """Repeat each slice along `dim`. Given counts alone, repeat their own positions."""
    if repeats is None:
        input, repeats = ops.arange(input.shape[0], dtype=input.dtype), input
    if dim is None:
        input, dim = input.reshape(-1), 0
    dim %= input.ndim
    length = input.shape[dim]
    if isinstance(repeats, ms.Tensor):
        if length == 0:
            return input
        ends = ops.cumsum(repeats.reshape(-1).broadcast_to((length,)).astype(ms.int64), 0)
        places = ops.arange(ends[-1] if output_size is None else output_size)
        return ops.gather(input, ops.searchsorted(ends, places, right=True), dim)
    if repeats == 1:
        return ops.deepcopy(input)  # The reshape below would give a view.
    before, after = input.shape[:dim], input.shape[dim + 1 :]
    copies = input.unsqueeze(dim + 1).broadcast_to(before + (length, repeats) + after)
    return copies.reshape(before + (length * repeats,) + after)


def sliding_windows(input: ms.Tensor, dim: int, size: int, step: int) -> ms.Tensor:
    """Windows of `size` along `dim`, `step` apart, each laid out in a new last dimension."""
    if input.ndim == 0:
        return input.reshape(1)[:size]
    dim %= input.ndim
    if size > input.shape[dim]:
        raise ValueError("the window is longer than the dimension that it slides along")
    starts = ops.arange(0, input.shape[dim] - size + 1, step)
    windows = ops.gather(input, starts.unsqueeze(1) + ops.arange(size), dim)
    return windows.movedim(dim + 1, -1)


def as_strided(
    input: ms.Tensor, size: Sequence[int], stride: Sequence[int], offset: int | None = None
) -> ms.Tensor:
    """Strides count through the elements of `input` in row-major order.

    Those of a transposed tensor count in the order of its memory, as its own `stride()` does.
    """
    if not compiling() and not input.is_contiguous():
        steps = input.stride()
        input = input.permute(sorted(range(input.ndim), key=lambda axis: -steps[axis]))
    positions = ms.tensor(0 if offset is None else offset)
    for length, step in zip(size, stride):
        positions = positions.unsqueeze(-1) + ops.arange(length) * step
    return ops.gather(input.reshape(-1), positions, 0)


def resized(input: ms.Tensor, shape: tuple[int, ...]) -> ms.Tensor:
    """The leading elements of `input` in a new shape, with zeros for those that it lacks."""
    wanted = 1
    for length in shape:
        wanted *= length
    if input.size == 0:
        return constant_for(shape, 0, input.dtype, input)
    flat = input.reshape(-1)
    if wanted > input.size:
        flat = ops.cat((flat, input.new_zeros((wanted - input.size,))))
    return flat[:wanted].reshape(shape)


def diag(input: ms.Tensor, diagonal: int = 0) -> ms.Tensor:
    """The matrix that has a vector as a diagonal, or that diagonal of a matrix."""
    if input.ndim == 1:
        return diag_embed(input, diagonal)
    return ops.diagonal(input, diagonal)


def diag_embed(input: ms.Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> ms.Tensor:
    """As `ops.diag_embed`, which refuses booleans and empty tensors."""
    if has_no_elements(input):
        side = input.shape[-1] + abs(offset)
        matrices = constant_for(input.shape[:-1] + (side, side), 0, input.dtype, input)
        return matrices.movedim((-2, -1), (dim1, dim2))
    if input.dtype == ms.bool_:
        return ops.diag_embed(input.int(), offset, dim1, dim2).bool()
    return ops.diag_embed(input, offset, dim1, dim2)


def tril(input: ms.Tensor, diagonal: int = 0) -> ms.Tensor:
    return input if has_no_elements(input) else ops.tril(input, diagonal)


def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[ms.Tensor, ...]:
    """Takes one list as well as separate tensors, and any number of them."""
    axes = [axis.reshape(-1) for axis in as_shape(*tensors)]
    if len(axes) == 1:
        return (axes[0],)
    return tuple(ops.meshgrid(*axes, indexing="ij" if indexing is None else indexing))


def cartesian_prod(*tensors: ms.Tensor) -> ms.Tensor:
    """One row for each combination, except that a single vector stays a vector."""
    if len(tensors) == 1:
        return tensors[0]
    return ops.stack(meshgrid(*tensors), -1).reshape(-1, len(tensors))


def numel_of(value: Any) -> Any:
    """Of a tensor, or of a shape, which is a plain tuple here."""
    return element_count(value) if isinstance(value, tuple) else value.numel()


def strides(x: Any) -> tuple[int, ...]:
    """A graph would ask Python, and then lose the gradient of all that is returned beside them."""
    if compiling():
        return tuple([element_count(x.shape[axis + 1 :]) for axis in range(x.ndim)])
    return tuple(x.stride())
