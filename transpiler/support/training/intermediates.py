"""A backward pass whose inputs need not be leaves.

MindSpore's engine stops at each input, and fails on an unused one of an operator's several results.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any

from mindspore import Tensor

from ..core.engine import nodes_under, run_backward


def gradients_for(
    outputs: Sequence[Tensor], seeds: Any, inputs: Sequence[Tensor], keep: bool, record: bool
) -> tuple[Any, ...]:
    """The gradient of each input, or None. A hook takes that of one which leads to others."""
    if all(x._is_leaf for x in inputs):
        return run_backward(outputs, seeds, inputs, keep, record)
    edges = (edge for node in list(nodes_under(outputs)) for edge in node.next_functions)
    used = {(node._unique_id(), n) for node, n in edges if node}.union(map(edge_to, outputs))
    reached = {n: x for n, x in enumerate(inputs) if x._grad_node and edge_to(x) in used}
    ends = {edge_to(x)[0] for x in reached.values()}
    found: dict[int, Any] = {}

    def note(number: int, gradient: Tensor) -> Tensor:
        found[number] = gradient
        return gradient

    def leads_on(x: Tensor) -> bool:
        below = islice(nodes_under([x]), 1, None) if len(ends) > 1 else ()
        return any(node._unique_id() in ends for node in below)

    hooks = {n: x.register_hook(partial(note, n)) for n, x in reached.items() if leads_on(x)}
    try:
        if last := {n: x for n, x in reached.items() if n not in hooks}:
            found.update(zip(last, run_backward(outputs, seeds, last.values(), keep, record)))
    finally:
        for hook in hooks.values():
            hook.remove()
    return tuple(map(found.get, range(len(inputs))))


def edge_to(tensor: Tensor) -> tuple[int, int]:
    return tensor._grad_node._unique_id(), tensor._output_index
