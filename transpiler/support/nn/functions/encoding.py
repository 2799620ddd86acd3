"""Class indices and sequence lengths as tensors."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ...tensors.empty_batches import has_no_elements

__all__ = ["one_hot"]


def one_hot(indices: Tensor, num_classes: Any = -1) -> Tensor:
    """With `num_classes=-1`, the largest index is the last class."""
    if has_no_elements(indices) and num_classes != -1:
        return ops.zeros(indices.shape + (int(num_classes),), ms.int64)
    if num_classes == -1:
        return ops.one_hot(indices, int(indices.max()) + 1)
    return ops.one_hot(indices, int(num_classes))


def as_lengths(lengths: Any) -> Tensor:
    tensor = lengths if isinstance(lengths, Tensor) else Tensor(lengths, ms.int64)
    return tensor.astype(ms.int64).reshape(-1)
