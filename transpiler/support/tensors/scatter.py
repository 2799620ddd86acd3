"""Indexed updates. Each returns a new tensor, and repeated indices combine as in PyTorch."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

from ..math.not_a_number import nan_or_zero
from .axes import at_least_1d
from .creation import as_tensor
from .empty_batches import tied_to
from .shapes import broadcast_shapes
from .subscripts import from_start, get_item

__all__ = [
    "diagonal_scatter",
    "index_add",
    "index_copy",
    "index_put",
    "index_reduce",
    "masked_scatter",
    "put",
    "scatter",
    "scatter_reduce",
    "take_along_dim",
]


def _positions(input: ms.Tensor) -> ms.Tensor:
    """Where each element is in the flattened tensor."""
    return ops.arange(input.size).reshape(input.shape)


def _one_for_each(index: ms.Tensor, src: Any, dtype: Any) -> ms.Tensor:
    """A number repeated, or the corner of `src` that `index` covers."""
    src = as_tensor(src, dtype)
    if src.ndim == 0:
        return src.broadcast_to(index.shape)
    for dim in range(index.ndim):
        if src.shape[dim] != index.shape[dim]:
            src = ops.narrow(src, dim, 0, index.shape[dim])
    return src


def _targets(input: ms.Tensor, dim: int, index: ms.Tensor) -> ms.Tensor:
    """The flat position that each element of `index` points to along `dim`."""
    return ops.gather_elements(ops.atleast_1d(_positions(input)), dim, ops.atleast_1d(index))


def put(input: ms.Tensor, index: ms.Tensor, source: Any, accumulate: bool = False) -> ms.Tensor:
    """Write at positions in the flattened tensor.

    The other updates come here because `ops.tensor_scatter_elements` skips an index that is out
    of range, and on Ascend takes only floats and cannot add.
    """
    if 0 in index.shape:
        return tied_to(ops.deepcopy(input), source)
    old, values = input.reshape(-1), source.reshape(-1)
    targets = from_start(index, input.size).reshape(-1, 1)
    if not accumulate:
        new = ops.tensor_scatter_update(old, targets, values)
    elif input.dtype == ms.bool_:
        new = ops.tensor_scatter_add(old.int(), targets, values.int()) > 0
    else:
        new = ops.tensor_scatter_add(old, targets, values)
    return new.reshape(input.shape)


def scatter(
    input: ms.Tensor, dim: int, index: ms.Tensor, src: Any, reduce: str | None = None
) -> ms.Tensor:
    """`reduce` is None to overwrite, "add" or "multiply"."""
    if index.size == 0:
        return tied_to(ops.deepcopy(input), src)
    if reduce == "multiply":
        return scatter_reduce(input, dim, index, src, "prod")
    values = _one_for_each(index, src, input.dtype)
    return put(input, _targets(input, dim, index), values, reduce == "add")


def scatter_reduce(
    input: ms.Tensor, dim: int, index: ms.Tensor, src: Any, reduce: str, include_self: bool = True
) -> ms.Tensor:
    """`reduce` is "sum", "prod", "mean", "amax" or "amin"."""
    if index.size == 0:
        return tied_to(ops.deepcopy(input), src)
    if input.dtype == ms.bool_:
        numbers = as_tensor(src, ms.bool_).int()
        return _scatter_reduce(input.int(), dim, index, numbers, reduce, include_self) > 0
    return _scatter_reduce(input, dim, index, src, reduce, include_self)


def _scatter_reduce(
    input: ms.Tensor, dim: int, index: ms.Tensor, src: Any, reduce: str, include_self: bool
) -> ms.Tensor:
    old = input.reshape(-1)
    targets = _targets(input, dim, index).reshape(-1)
    values = _one_for_each(index, src, input.dtype).reshape(-1)
    if include_self:
        targets, values = ops.cat((ops.arange(old.size), targets)), ops.cat((old, values))
    counts = ops.unsorted_segment_sum(ops.ones_like(targets), targets, old.size)
    return ops.where(counts > 0, _reduce(values, targets, counts, reduce), old).reshape(input.shape)


def _reduce(values: ms.Tensor, targets: ms.Tensor, counts: ms.Tensor, reduce: str) -> ms.Tensor:
    if reduce == "prod":
        return _products(values, targets, counts.size)
    if reduce == "amax":
        return _maxima(values, targets, counts.size)
    if reduce == "amin":
        return -_maxima(-values, targets, counts.size)
    if reduce not in ("sum", "mean"):
        raise ValueError(f"reduce must be sum, prod, mean, amax or amin, not {reduce}")
    sums = ops.unsorted_segment_sum(values, targets, counts.size)
    if reduce == "sum":
        return sums
    divisors = ops.maximum(counts, 1).astype(sums.dtype)
    return sums / divisors if sums.is_floating_point() else sums // divisors


def _maxima(values: ms.Tensor, targets: ms.Tensor, length: int) -> ms.Tensor:
    maxima = ops.unsorted_segment_max(values, targets, length)
    if not values.is_floating_point():
        return maxima
    # MindSpore starts from the lowest finite number, which a group of -inf never replaces.
    maxima = maxima + ops.unsorted_segment_sum(nan_or_zero(values), targets, length)
    above = ops.unsorted_segment_sum((values != float("-inf")).astype(ms.int32), targets, length)
    return maxima.masked_fill(above == 0, float("-inf"))


def _products(values: ms.Tensor, targets: ms.Tensor, length: int) -> ms.Tensor:
    """MindSpore's products have no usable gradient, so factors of exactly 1 carry it."""
    if not values.is_floating_point():
        return ops.unsorted_segment_prod(values, targets, length)
    is_zero = values == 0
    factors = values.masked_fill(is_zero, 1)
    fixed = ops.stop_gradient(factors)
    products = ops.stop_gradient(ops.unsorted_segment_prod(fixed, targets, length))
    ones = (factors / fixed).masked_fill(ops.isinf(fixed), 1)
    products = products * ops.exp(ops.unsorted_segment_sum(ops.log(ones), targets, length))
    zeros = ops.unsorted_segment_sum(is_zero.astype(ms.int32), targets, length)
    lone_zero = ops.unsorted_segment_sum(values.masked_fill(~is_zero, 0), targets, length)
    return products * lone_zero.masked_fill(zeros == 0, 1).masked_fill(zeros > 1, 0)


def _spread(input: ms.Tensor, dim: int, index: ms.Tensor) -> ms.Tensor:
    """Indices of whole slices along `dim`, as an index for each element of those slices."""
    input = at_least_1d(input)
    dim %= input.ndim
    along = from_start(index, input.shape[dim]).reshape((-1,) + (1,) * (input.ndim - dim - 1))
    return along.broadcast_to(input.shape[:dim] + (index.size,) + input.shape[dim + 1 :])


def index_copy(input: ms.Tensor, dim: int, index: ms.Tensor, source: Any) -> ms.Tensor:
    """Overwrite slices with those of `source`, or with one number."""
    return scatter(input, dim, _spread(input, dim, index), source)


def index_add(
    input: ms.Tensor, dim: int, index: ms.Tensor, source: ms.Tensor, alpha: Any = 1
) -> ms.Tensor:
    scaled = source if alpha == 1 else source * alpha
    return scatter(input, dim, _spread(input, dim, index), scaled, "add")


def index_reduce(
    input: ms.Tensor,
    dim: int,
    index: ms.Tensor,
    source: ms.Tensor,
    reduce: str,
    include_self: bool = True,
) -> ms.Tensor:
    return scatter_reduce(input, dim, _spread(input, dim, index), source, reduce, include_self)


def index_put(input: ms.Tensor, key: Any, values: Any, accumulate: bool = False) -> ms.Tensor:
    """What `input[key] = values` makes of `input`, for any key."""
    targets = get_item(_positions(input), key)
    # Not broadcast_to: after a mask, a graph does not know the shape.
    values = ops.where(targets >= 0, as_tensor(values, input.dtype), input.new_zeros(()))
    return put(input, targets, values, accumulate)


def diagonal_scatter(
    input: ms.Tensor, src: ms.Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> ms.Tensor:
    return put(input, ops.diagonal(_positions(input), offset, dim1, dim2), src)


def masked_scatter(input: ms.Tensor, mask: ms.Tensor, source: ms.Tensor) -> ms.Tensor:
    """Fill the masked elements from the start of `source`, in order."""
    shape = broadcast_shapes(input.shape, mask.shape)
    input, mask = input.broadcast_to(shape), mask.broadcast_to(shape)
    if source.size == 0 or input.size == 0:
        return tied_to(ops.deepcopy(input), source)
    turns = ops.cumsum(mask.reshape(-1).astype(ms.int64), 0) - 1
    values = ops.gather(source.reshape(-1), ops.maximum(turns, 0), 0)
    return ops.where(mask, values.reshape(shape), input)


def take_along_dim(input: ms.Tensor, indices: ms.Tensor, dim: int | None = None) -> ms.Tensor:
    """A gather in which the other dimensions of `input` and `indices` broadcast."""
    if dim is None:
        input, indices, dim = input.reshape(-1), indices.reshape(-1), 0
    input, indices = input.movedim(dim, -1), indices.movedim(dim, -1)
    others = broadcast_shapes(input.shape[:-1], indices.shape[:-1])
    input = input.broadcast_to(others + input.shape[-1:])
    indices = from_start(indices, input.shape[-1]).broadcast_to(others + indices.shape[-1:])
    return ops.gather_elements(input, -1, indices).movedim(-1, dim)
