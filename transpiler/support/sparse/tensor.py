"""A sparse tensor that gradients flow through.

MindSpore's own `COOTensor` has two axes only, and its product is deprecated. This one computes with
`gather` and `unsorted_segment_sum`. Which entries exist is worked out on the host, in NumPy.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ..core.devices import to
from ..training.gradients import grad_of, requires_grad, requires_grad_

COO = "sparse_coo"
CSR = "sparse_csr"


@ms.jit_class
@dataclass(eq=False)
class SparseTensor:
    """To a graph it is a constant: one can be read there, but not made from computed tensors."""

    positions: Tensor
    """int64, with a row for each sparse axis and a column for each entry. They may repeat."""
    entries: Tensor
    shape: tuple[int, ...]
    coalesced: bool = False
    """Whether the positions are known to be sorted and distinct."""
    layout: str = COO

    def indices(self) -> Tensor:
        return self.positions

    def values(self) -> Tensor:
        return self.entries

    def _values(self) -> Tensor:
        return ops.stop_gradient(self.entries) if requires_grad(self.entries) else self.entries

    def col_indices(self) -> Tensor:
        return self.positions[1]

    def crow_indices(self) -> Tensor:
        return Tensor(np.searchsorted(self.positions.asnumpy()[0], np.arange(self.shape[0] + 1)))

    def _nnz(self) -> int:
        return int(self.positions.shape[1])

    def sparse_dim(self) -> int:
        return int(self.positions.shape[0])

    def dense_dim(self) -> int:
        return self.ndim - self.sparse_dim()

    def is_coalesced(self) -> bool:
        return self.coalesced

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def dim(self) -> int:
        return len(self.shape)

    def numel(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> Any:
        return self.entries.dtype

    @property
    def is_sparse(self) -> bool:
        return self.layout == COO

    @property
    def is_sparse_csr(self) -> bool:
        return self.layout == CSR

    @property
    def requires_grad(self) -> bool:
        return requires_grad(self.entries)

    @requires_grad.setter
    def requires_grad(self, mode: bool) -> None:
        requires_grad_(self.entries, mode)

    @property
    def grad(self) -> SparseTensor | None:
        gradient = grad_of(self.entries)
        return None if gradient is None else self.holding(gradient)

    def holding(self, entries: Tensor) -> SparseTensor:
        """Other values at the same positions."""
        return SparseTensor(self.positions, entries, self.shape, self.coalesced, self.layout)

    def coalesce(self) -> SparseTensor:
        """With the entries sorted by position, and those of one position added up."""
        if self.coalesced or not self._nnz():
            return replace(self, coalesced=True)
        _, first, owners = np.unique(self.keys(), return_index=True, return_inverse=True)
        positions = Tensor(self.positions.asnumpy()[:, first])
        entries = added_up(self.entries, Tensor(owners), len(first))
        return SparseTensor(positions, entries, self.shape, True, self.layout)

    def keys(self) -> Any:
        """Each position as one number, in an array."""
        return np.ravel_multi_index(
            tuple(self.positions.asnumpy()), self.shape[: self.sparse_dim()]
        )

    def to_dense(self) -> Tensor:
        keys, count = self.positions[0], self.shape[0]
        for axis in range(1, self.sparse_dim()):
            keys, count = keys * self.shape[axis] + self.positions[axis], count * self.shape[axis]
        return added_up(self.entries, keys, count).reshape(self.shape)

    def swapaxes(self, first: int, second: int) -> SparseTensor:
        order = list(range(self.ndim))
        order[first], order[second] = order[second], order[first]
        positions = ops.stack([self.positions[axis] for axis in order[: self.sparse_dim()]])
        return SparseTensor(positions, self.entries, tuple([self.shape[axis] for axis in order]))

    def t(self) -> SparseTensor:
        return self.swapaxes(0, -1)

    @property
    def T(self) -> SparseTensor:
        return self.swapaxes(0, -1)

    def sum(self, dim: Any = None) -> Any:
        """Dense once no sparse axis is left."""
        axes = range(self.ndim) if dim is None else np.atleast_1d(dim) % self.ndim
        kept = [axis for axis in range(self.ndim) if axis not in axes]
        sparse_axes = [axis for axis in kept if axis < self.sparse_dim()]
        inner = tuple(int(a) - self.sparse_dim() + 1 for a in axes if a >= self.sparse_dim())
        entries = self.entries.sum(inner) if inner else self.entries
        if not sparse_axes:
            return added_up(entries, ops.zeros(self._nnz(), ms.int64), 1)[0]
        positions = ops.stack([self.positions[axis] for axis in sparse_axes])
        return SparseTensor(positions, entries, tuple(self.shape[a] for a in kept)).coalesce()

    def to(self, *args: Any, device: Any = None, non_blocking: bool = False, **kwargs: Any) -> Any:
        entries = to(self.entries, *args, **kwargs)
        return self if entries is self.entries else self.holding(entries)

    def float(self) -> Any:
        return self.to(ms.float32)

    def double(self) -> Any:
        return self.to(ms.float64)

    def cpu(self, *args: Any, **kwargs: Any) -> SparseTensor:
        return self

    def detach(self) -> SparseTensor:
        return self.holding(self._values())

    def clone(self) -> SparseTensor:
        return self.holding(ops.deepcopy(self.entries))

    def __matmul__(self, other: Any) -> Any:
        from .products import matmul

        return matmul(self, other)

    def __add__(self, other: SparseTensor) -> SparseTensor:
        if not isinstance(other, SparseTensor) or other.shape != self.shape:
            raise TypeError(f"only a sparse tensor of shape {self.shape} can be added to this one")
        parts = [part for part in (self, other) if part._nnz()] or [self]
        positions = ops.cat([part.positions for part in parts], 1)
        entries = ops.cat([part.entries for part in parts])
        total = SparseTensor(positions, entries, self.shape, layout=self.layout)
        return total.coalesce() if self.coalesced and other.coalesced else total

    def __sub__(self, other: SparseTensor) -> SparseTensor:
        return self + -other

    def __neg__(self) -> SparseTensor:
        return self.holding(-self.entries)

    def __mul__(self, other: Any) -> SparseTensor:
        if isinstance(other, SparseTensor):
            left, right = self.coalesce(), other.coalesce()
            _, here, there = np.intersect1d(left.keys(), right.keys(), True, return_indices=True)
            positions = Tensor(left.positions.asnumpy()[:, here])
            entries = picked(left.entries, Tensor(here)) * picked(right.entries, Tensor(there))
            return SparseTensor(positions, entries, self.shape, True, self.layout)
        if isinstance(other, Tensor) and other.ndim:
            other = self.read_from(other)
        return self.holding(self.entries * other)

    mul = multiply = __mul__

    def __truediv__(self, number: Any) -> SparseTensor:
        return self.holding(self.entries / number)

    def __pow__(self, exponent: Any) -> SparseTensor:
        merged = self.coalesce()
        return merged.holding(merged.entries**exponent)

    def read_from(self, dense: Tensor) -> Tensor:
        """The values of `dense` at these positions. It is broadcast, but never expanded."""
        dense = dense.reshape((1,) * (self.ndim - dense.ndim) + dense.shape)
        if np.broadcast_shapes(dense.shape, self.shape) != self.shape:
            raise ValueError(f"a tensor of shape {dense.shape} does not fit {self.shape}")
        sizes = dense.shape[: self.sparse_dim()]
        keys = np.ravel_multi_index(tuple(self.positions.asnumpy()), sizes, mode="clip")
        return picked(dense.reshape((-1, *dense.shape[len(sizes) :])), Tensor(keys))

    _indices = indices
    transpose = swapaxes
    astype = type = to
    cuda = cpu
    __rmul__ = __mul__


def picked(table: Tensor, rows: Tensor) -> Tensor:
    if rows.shape[0] == 0:
        return ops.zeros((0,) + table.shape[1:], table.dtype)
    return ops.gather(table, rows, 0)


def added_up(entries: Tensor, rows: Tensor, count: int) -> Tensor:
    """`count` rows, each the sum of the entries that `rows` sends there."""
    if entries.size == 0:
        return ops.zeros((count,) + entries.shape[1:], entries.dtype)
    if entries.dtype == ms.bool_:
        return ops.unsorted_segment_sum(entries.astype(ms.int32), rows, count) > 0
    return ops.unsorted_segment_sum(entries, rows, count)
