"""Most of MindSpore's layer kernels refuse a batch of no samples, such as a detector may find."""

from __future__ import annotations

from mindspore import Tensor, ops


def has_no_elements(tensor: Tensor) -> bool:
    """False in a graph that does not know the shape, so that it never becomes a branch there."""
    return ops.isconstant(tensor.shape) and 0 in tensor.shape
