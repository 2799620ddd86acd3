"""Class indices as vectors."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, ops

__all__ = ["one_hot"]


def one_hot(indices: Tensor, num_classes: Any = -1) -> Tensor:
    """With `num_classes=-1`, the largest index is the last class."""
    if num_classes == -1:
        return ops.one_hot(indices, int(indices.max()) + 1)
    return ops.one_hot(indices, int(num_classes))
