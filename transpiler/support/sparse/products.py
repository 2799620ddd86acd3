"""Operations of which one operand or more is sparse."""

from __future__ import annotations

from typing import Any

import numpy as np
from mindspore import Tensor, ops

from ..math.linalg.products import matmul as dense_matmul
from ..nn.functions.activations import softmax_along
from .tensor import SparseTensor, added_up, picked


def matmul(left: Any, right: Any) -> Any:
    """The result is sparse only if both are. Two dense tensors get their usual product."""
    if isinstance(left, SparseTensor):
        _check_shapes(left.shape, right.shape, left)
        if isinstance(right, SparseTensor):
            return _sparse_product(left, right)
        if len(left.shape) == 3:
            return _batched_product(left, right)
        return _product(left.positions[0], left.positions[1], left.entries, left.shape[0], right)
    if isinstance(right, SparseTensor):
        _check_shapes(left.shape, right.shape, right)
        rows = left.reshape(-1, left.shape[-1]).T
        found = _product(
            right.positions[1], right.positions[0], right.entries, right.shape[1], rows
        )
        return found.T.reshape(left.shape[:-1] + right.shape[1:])
    return dense_matmul(left, right)


def _check_shapes(left: tuple[int, ...], right: tuple[int, ...], sparse: SparseTensor) -> None:
    is_batch = len(sparse.shape) == 3 and len(left) == len(right) and left[0] == right[0]
    if sparse.entries.ndim != 1 or not (len(sparse.shape) == 2 or is_batch):
        raise ValueError(f"a sparse tensor of shape {sparse.shape} is no matrix to multiply")
    if left[-1] != right[-min(len(right), 2)]:
        raise ValueError(f"tensors of shapes {left} and {right} cannot be multiplied")


def _product(rows: Tensor, columns: Tensor, entries: Tensor, height: int, dense: Tensor) -> Tensor:
    if dense.ndim > 2:  # a batch, which the matrix is broadcast over
        moved = dense.swapaxes(0, -2)
        terms = picked(moved, columns) * entries.reshape((-1,) + (1,) * (dense.ndim - 1))
        return added_up(terms, rows, height).swapaxes(0, -2)
    weights = entries if dense.ndim == 1 else entries.unsqueeze(1)
    return added_up(picked(dense, columns) * weights, rows, height)


def _batched_product(sparse: SparseTensor, dense: Tensor) -> Tensor:
    """The matrices of a batch are the blocks on the diagonal of one matrix."""
    (count, height, width), positions = sparse.shape, sparse.positions
    rows, columns = positions[0] * height + positions[1], positions[0] * width + positions[2]
    stacked = dense.reshape(count * width, dense.shape[2])
    found = _product(rows, columns, sparse.entries, count * height, stacked)
    return found.reshape(count, height, dense.shape[2])


def _sparse_product(left: SparseTensor, right: SparseTensor) -> SparseTensor:
    """Each entry of `left` meets the entries in one row of `right`."""
    right = right.coalesce()
    (rows, inner), starts = left.positions.asnumpy(), right.crow_indices().asnumpy()
    counts = np.diff(starts)[inner]
    here = np.repeat(np.arange(len(inner)), counts)
    there = np.arange(len(here)) + (starts[inner] - np.cumsum(counts) + counts)[here]
    positions = Tensor(np.stack([rows[here], right.positions.asnumpy()[1, there]]))
    entries = picked(left.entries, Tensor(here)) * picked(right.entries, Tensor(there))
    shape = (left.shape[0], right.shape[1])
    return SparseTensor(positions, entries, shape, layout=left.layout).coalesce()


def add(left: Any, right: Any) -> Any:
    """Dense unless both are sparse."""
    if isinstance(right, SparseTensor) and not isinstance(left, SparseTensor):
        return left + right.to_dense()
    return left + right


def multiply(left: Any, right: Any) -> Any:
    return right * left if isinstance(right, SparseTensor) else left * right


def softmax(input: SparseTensor, dim: int) -> SparseTensor:
    """Over the entries that exist. The others count as minus infinity."""
    merged, axis = input.coalesce(), dim % input.ndim
    if axis >= merged.sparse_dim():
        return merged.holding(softmax_along(merged.entries, axis - merged.sparse_dim() + 1))
    positions = merged.positions.asnumpy().copy()
    positions[axis] = 0
    lines, owners = np.unique(positions, return_inverse=True, axis=1)
    largest = np.full((lines.shape[1], *merged.entries.shape[1:]), -np.inf)
    np.maximum.at(largest, owners, merged.entries.asnumpy())
    powers = ops.exp(merged.entries - Tensor(largest[owners], merged.dtype))
    totals = added_up(powers, Tensor(owners), lines.shape[1])
    return merged.holding(powers / picked(totals, Tensor(owners)))
