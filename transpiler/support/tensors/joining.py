"""Joining tensors that are empty or whose dtypes differ, which MindSpore's own operators refuse."""

from __future__ import annotations

from collections.abc import Sequence

import mindspore as ms
from mindspore import ops

from ..core.dtypes import promote_types
from ..core.engine import compiling
from .empty_batches import has_no_elements, tied_to

__all__ = ["cat", "in_common_dtype", "stack"]


def in_common_dtype(tensors: Sequence[ms.Tensor]) -> list[ms.Tensor]:
    dtype = tensors[0].dtype
    for tensor in tensors:
        dtype = dtype if dtype == tensor.dtype else promote_types(dtype, tensor.dtype)
    return [tensor if tensor.dtype == dtype else tensor.astype(dtype) for tensor in tensors]


def cat(tensors: Sequence[ms.Tensor], dim: int = 0) -> ms.Tensor:
    """Concatenate in a common dtype. A tensor of shape (0,) goes with any other."""
    parts = in_common_dtype(tensors)
    filled = [part for part in parts if part.shape != (0,)]
    full = [part for part in filled if not has_no_elements(part)]
    if not full:
        return ops.cat(filled, dim) if filled else parts[0]
    joined = ops.cat(full, dim)
    if len(full) == len(parts):
        return joined
    return tied_to(joined, *[part for part in parts if has_no_elements(part)])


def stack(tensors: Sequence[ms.Tensor], dim: int = 0) -> ms.Tensor:
    """Outside a graph, MindSpore's takes a Parameter's dtype for another than a tensor's."""
    parts = in_common_dtype(tensors)
    if not compiling():
        parts = [ops.deepcopy(x) if isinstance(x, ms.Parameter) else x for x in parts]
    return ops.stack(parts, dim)
