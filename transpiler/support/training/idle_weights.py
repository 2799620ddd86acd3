"""Finds the weights that a loss did not use. MindSpore gives them zeros, and PyTorch None.

An optimizer leaves a weight without a gradient alone, where zeros still let momentum and decay
move it. A weight that is used can have a gradient of zeros too, so the values do not tell.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mindspore import Tensor, ops

from ..core.engine import graph_nodes, nodes_under
from ..core.user_code import user_place


def idle_on_tape(loss: Tensor, weights: Sequence[Tensor]) -> set[int]:
    """Their positions. Call it before the backward pass, which frees part of the tape."""
    reached = {node._unique_id() for node in nodes_under([loss])}
    nodes = (weight._grad_node for weight in weights)
    return {n for n, node in enumerate(nodes) if node is None or node._unique_id() not in reached}


class IdleInGraph:
    """Reads them from a compiled `value_and_grad`, in which their gradients are constants."""

    def __init__(self, phase: str, gradients: Sequence[Tensor]) -> None:
        self.nodes = graph_nodes(phase)
        results = self._parts([*self.nodes][-1], 2)
        sources = dict(enumerate(self._parts(results[1], len(gradients))))
        constant = [n for n, source in sources.items() if source.startswith("cst")]
        self.always = zeros_among(gradients, constant)
        if self.always and any(operator == "PyExecute" for operator, _ in self.nodes.values()):
            user_place().warn("a weight gets no gradient, perhaps since this graph calls Python")
        self.perhaps = [n for n, source in sources.items() if self._comes_from_branch(source)]

    def __call__(self, weights: Sequence[Tensor], gradients: Sequence[Tensor]) -> set[int]:
        skipped = zeros_among(gradients, self.perhaps)
        if skipped:
            user_place().warn(
                f"the gradient of {weights[min(skipped)].name} is all zeros, in a graph that "
                "branches on its data. It is taken for unused, so optimizers leave it alone"
            )
        return self.always | skipped

    def _parts(self, name: str, count: int) -> list[str]:
        operator, inputs = self.nodes.get(name, ("", []))
        if operator == "Depend":
            return self._parts(inputs[0], count)
        return inputs if operator == "MakeTuple" else [name] * count

    def _comes_from_branch(self, name: str) -> bool:
        operator, inputs = self.nodes.get(name, ("", []))
        if operator in ("Depend", "TupleGetItem"):
            return self._comes_from_branch(inputs[0])
        return not operator and name.isdigit()


def zeros_among(gradients: Any, positions: Sequence[int]) -> set[int]:
    """The host reads once, if there is anything to ask."""
    if not positions:
        return set()
    flags = ops.stack([(gradients[n] != 0).any() for n in positions]).tolist()
    return {n for n, has_values in zip(positions, flags) if not has_values}
