"""Tensors with no elements, such as the boxes of an image that has none.

MindSpore's CPU kernels refuse them, or leave their results unwritten, in both directions. No
gradient passes through an empty tensor, though. So whatever makes a full tensor of an empty one
ties its result straight to the full tensors behind, and no backward kernel meets the empty one.
"""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ..core.engine import compiling

__all__ = ["tied_to"]


def has_no_elements(tensor: Tensor) -> bool:
    """False in a graph that does not know the shape, so that it never becomes a branch there."""
    return ops.isconstant(tensor.shape) and 0 in tensor.shape


def constant_for(shape: Any, value: Any, dtype: Any, *operands: Any) -> Tensor:
    """The result of an operation that has no elements of `operands` to work on."""
    return tied_to(ops.full(tuple(shape), value, dtype=dtype), *operands)


def tied_to(result: Tensor, *operands: Any) -> Tensor:
    """`result`, which gives `operands` zero gradients. An optimizer skips one that has none."""
    if compiling() or not result.is_floating_point():
        return result
    return result + _zero_from([x for x in operands if isinstance(x, Tensor)], result.dtype)


class _ZeroGradients(ms._Function):
    @staticmethod
    def forward(context: Any, layouts: Any, dtype: Any, *_: Tensor) -> Tensor:
        context.layouts = layouts
        return ops.zeros((), dtype)

    @staticmethod
    def backward(context: Any, _: Tensor) -> tuple[Any, ...]:
        return (None, None, *[ops.zeros(tuple(x.shape), x.dtype) for x in context.layouts])


def _zero_from(operands: list[Tensor], dtype: Any) -> Tensor:
    zero = _ZeroGradients.apply(operands, dtype, *operands)
    if zero._grad_node is None:
        return zero
    edges, seen, pending = [], set(), list(zero._grad_node.next_functions)
    while pending:
        node, output = edge = pending.pop()
        if node is not None and (key := (node._unique_id(), output)) not in seen:
            seen.add(key)
            # The node of a Python function, such as an earlier one of these, has no layouts.
            layout = node._input_metadata[output] if hasattr(node, "_input_metadata") else None
            if layout is None or (0 in layout.shape and not node.is_leaf()):
                pending += node.next_functions
            elif layout.dtype not in (ms.bool_, ms.int32, ms.int64):
                edges.append((edge, layout))
    zero = _ZeroGradients.apply([layout for _, layout in edges], dtype, *[zero] * len(edges))
    for position, (edge, _) in enumerate(edges, start=2):
        zero._grad_node._set_next_edge(position, edge)
    return zero
