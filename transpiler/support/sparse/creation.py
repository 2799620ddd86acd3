"""Making sparse tensors, and telling them from dense ones."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ..backends import STRIDED
from ..tensors.creation import as_tensor
from .tensor import COO, CSR, SparseTensor


def coo_tensor(
    indices: Any,
    values: Any,
    size: Any = None,
    dtype: Any = None,
    is_coalesced: bool | None = None,
) -> SparseTensor:
    positions, entries = as_tensor(indices, ms.int64), as_tensor(values, dtype)
    if entries.ndim == 0:
        entries = entries.broadcast_to(positions.shape[1:])
    if positions.ndim != 2 or positions.shape[1] != entries.shape[0]:
        raise ValueError(
            f"indices of shape {positions.shape} do not give a column to each of "
            f"{entries.shape[0]} values"
        )
    extent = (positions.asnumpy().max(1, initial=-1) + 1).tolist()
    shape = (*extent, *entries.shape[1:]) if size is None else tuple(map(int, size))
    if shape[len(extent) :] != entries.shape[1:] or any(np.greater(extent, shape[: len(extent)])):
        raise ValueError(f"entries up to {(*extent, *entries.shape[1:])} do not fit in {shape}")
    return SparseTensor(positions, entries, shape, bool(is_coalesced) or entries.shape[0] < 2)


def csr_tensor(
    crow_indices: Any, col_indices: Any, values: Any, size: Any = None, dtype: Any = None
) -> SparseTensor:
    counts, columns = np.diff(as_tensor(crow_indices).asnumpy()), as_tensor(col_indices).asnumpy()
    if counts.ndim != 1:
        raise NotImplementedError("a batch of CSR matrices has not been ported to MindSpore")
    positions = np.stack([np.repeat(np.arange(len(counts)), counts), columns])
    size = (len(counts), columns.max(initial=-1) + 1) if size is None else size
    matrix = coo_tensor(positions, values, size, dtype, is_coalesced=True)
    matrix.layout = CSR
    return matrix


def typed_tensor(dtype: Any, *contents: Any) -> SparseTensor:
    """From indices, values and perhaps a size; or all zeros, from sizes alone."""
    if contents and isinstance(contents[0], Tensor):
        return coo_tensor(*contents, dtype=dtype)  # type: ignore[misc]
    size = contents[0] if contents and isinstance(contents[0], tuple) else contents or (0,)
    return coo_tensor(np.zeros((len(size), 0), np.int64), np.zeros(0), size, dtype)


def to_sparse(input: Any, sparse_dim: int | None = None, layout: str | None = None) -> SparseTensor:
    if isinstance(input, SparseTensor):
        found = input.coalesce() if layout == CSR else input
        return SparseTensor(
            found.positions, found.entries, found.shape, found.coalesced, layout or COO
        )
    axes = input.ndim if sparse_dim is None else sparse_dim
    is_kept = (input != 0).asnumpy().any(tuple(range(axes, input.ndim)))
    found = SparseTensor(
        Tensor(np.stack(is_kept.nonzero())), input, input.shape, True, layout or COO
    )
    return found.holding(found.read_from(input))


def to_dense(input: Any) -> Tensor:
    return input.to_dense() if isinstance(input, SparseTensor) else input


def masked(input: Tensor, mask: SparseTensor) -> SparseTensor:
    """`input`'s values at the positions of `mask`."""
    return mask.holding(mask.read_from(input))


def layout_of(input: Any) -> Any:
    if isinstance(input, Tensor):
        return STRIDED
    return input.layout


def is_coo(input: Any) -> bool:
    return not isinstance(input, Tensor) and input.is_sparse


def is_csr(input: Any) -> bool:
    return not isinstance(input, Tensor) and input.is_sparse_csr


def detached(input: Any) -> Any:
    return ops.stop_gradient(input) if isinstance(input, Tensor) else input.detach()


def copied(input: Any) -> Any:
    return ops.deepcopy(input) if isinstance(input, Tensor) else input.clone()
