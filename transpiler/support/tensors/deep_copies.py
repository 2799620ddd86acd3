"""MindSpore's deep copy of a plain tensor shares its memory, and its place on the tape."""

from __future__ import annotations

import copy
from typing import Any

from mindspore import Tensor, ops

from ..training.gradients import requires_grad_

__all__ = ["deep_copy"]


def deep_copy(value: Any, memo: dict[int, Any] | None = None) -> Any:
    """`copy.deepcopy`, with tensors of their own at any depth."""
    # Only this table is asked before the class's own method.
    copy._deepcopy_dispatch[Tensor] = _own_copy  # type: ignore[attr-defined]
    return copy.deepcopy(value, memo)


def _own_copy(tensor: Tensor, memo: dict[int, Any]) -> Tensor:
    if tensor.has_init or tensor.size == 0:  # There is no memory to share.
        return tensor.__deepcopy__(memo)
    copied = ops.deepcopy(ops.stop_gradient(tensor))
    if "grad" in vars(tensor):
        copied.grad = copy.deepcopy(tensor.grad, memo)
    # Bundled only with: requires_grad_
    if tensor._requires_grad and tensor._is_leaf:
        requires_grad_(copied)
    return copied
