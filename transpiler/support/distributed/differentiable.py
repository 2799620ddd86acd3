"""Collectives that return their result, and that a gradient flows through, in a graph too."""

from __future__ import annotations

import mindspore as ms
from mindspore import Tensor, ops

from .process_group import ProcessGroup, group_or_world


def summed(tensor: Tensor, group: ProcessGroup | None = None, op: str = "sum") -> Tensor:
    """The sum over the group, computed in float32."""
    if op != "sum":
        raise ValueError("of the reductions over processes, only a sum has a gradient")
    members = group_or_world(group)
    if members.size() == 1:
        return tensor
    return ops.AllReduce("sum", members.name)(tensor.astype(ms.float32)).astype(tensor.dtype)


def collected(tensor: Tensor, group: ProcessGroup | None = None) -> tuple[Tensor, ...]:
    """Every member's `tensor`. On CPU, AllGather has no gradient, so this is a sum with zeros."""
    members = group_or_world(group)
    slots = [
        tensor if position == members.rank() else ops.zeros_like(tensor)
        for position in range(members.size())
    ]
    return tuple(ops.unbind(summed(ops.stack(slots), group)))
