"""A graph gives first derivatives alone, so a recorded backward pass runs its call again."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from typing import Any, ClassVar

import numpy as np
from mindspore import Tensor, nn, ops

from ...core.cell import graph_key, walk
from ...core.engine import edges_kept
from ...core.overwriting import overwrite
from ...core.user_code import user_place
from ...random.seeds import default_generator
from ..autocast import present_autocast
from ..grad_mode import is_grad_enabled
from ..intermediates import edge_to
from .operations import Tensors, is_inexact, pull_back

Record = Callable[[Callable[[Tensors], Tensors], Tensors, Tensors], Tensors]


class Replay:
    """Made just before a graph runs. `uncompiled` gives the same results for the same leaves."""

    by_node: ClassVar[MutableMapping[int, Replay]] = weakref.WeakValueDictionary()

    def __init__(
        self,
        cell: nn.Cell,
        leaves: Sequence[Any],
        uncompiled: Callable[[Sequence[Any]], Tensors],
        record: Record,
    ) -> None:
        self.cell, self.leaves, self.uncompiled, self.record = cell, leaves, uncompiled, record
        self.place, self.key, self.state = user_place(), graph_key(cell), _State(cell)
        # Bundled only with: autocast
        self.autocast = present_autocast()

    def stand_by(self, outputs: Sequence[Any]) -> None:
        """Watch the graph's node on the tape."""
        recorded = {n: y for n, y in enumerate(outputs) if _has_gradient(y)}
        self.results = {n: (y._output_index, ops.stop_gradient(y)) for n, y in recorded.items()}
        if recorded:
            node = next(iter(recorded.values()))._grad_node
            self.edges = [parent and (parent._unique_id(), n) for parent, n in node.next_functions]
            node.register_hook(self._gradients)
            Replay.by_node[node._unique_id()] = self

    def _gradients(self, of_graph: Tensors, seeds: Tensors) -> Tensors | None:
        if not is_grad_enabled():
            return None
        # One input may be computed from another, or from a weight, and each needs its own share.
        copies = {edge_to(x): ops.deepcopy(x) for x in self.leaves if _has_gradient(x)}
        inputs = {edge_to(w): w for w in self.cell.get_parameters() if w._grad_node} | copies
        leaves = [copies[edge_to(x)] if _has_gradient(x) else x for x in self.leaves]
        is_same_model = graph_key(self.cell) == self.key
        with self._as_it_was():
            outputs = self.uncompiled(leaves)
        if not (is_same_model and self._repeats(outputs, inputs)):
            self.place.warn(
                "a higher derivative through this call may be wrong, as its graph cannot be "
                "repeated exactly; run in PyNative mode"
            )
        outputs = tuple(outputs[n] for n in self.results)
        seeds = tuple(seeds[index] for index, _ in self.results.values())
        wanted = tuple(inputs.values())
        with edges_kept(x._grad_node for x in copies.values()):
            for copy in copies.values():
                copy._grad_node._set_next_edge(0, None)
            gradients = self.record(lambda seeds: pull_back(outputs, wanted, seeds), outputs, seeds)
        found = dict(zip(inputs, gradients))
        return tuple(
            found.pop(edge, None) if edge in inputs else gradient
            for edge, gradient in zip(self.edges, of_graph)
        )

    @contextlib.contextmanager
    def _as_it_was(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            stack.callback(_State(self.cell).restore)
            # Bundled only with: autocast
            stack.enter_context(self.autocast)
            self.state.restore()
            yield

    def _repeats(self, outputs: Tensors, inputs: dict[Any, Tensor]) -> bool:
        """MindSpore's own draws cannot be rewound, and a weight's hook would run twice."""
        return (
            all(edge in inputs for edge in self.edges if edge)
            and not any(x.hooks() for x in inputs.values())
            and all(_is_close(outputs[n], before) for n, (_, before) in self.results.items())
        )


class _State:
    """What a call of a cell may change."""

    def __init__(self, cell: nn.Cell) -> None:
        buffers = (x for _, part in walk(cell) for x in part._buffers.values() if x is not None)
        self.buffers = [(x, ops.deepcopy(ops.stop_gradient(x))) for x in buffers]
        # Bundled only with: _drawing
        self.drawn = default_generator.get_state()

    def restore(self) -> None:
        for buffer, contents in self.buffers:
            overwrite(buffer, contents)
        # Bundled only with: _drawing
        default_generator.set_state(self.drawn)


def _has_gradient(value: Any) -> bool:
    return is_inexact(value) and bool(value._requires_grad)


def _is_close(again: Tensor, before: Tensor) -> bool:
    """A graph may round otherwise."""
    got, want = (x.astype("float32").asnumpy() for x in (ops.stop_gradient(again), before))
    allowed = 1e-4 * np.abs(want[np.isfinite(want)]).max(initial=0)
    return got.shape == want.shape and np.allclose(got, want, 0, allowed, equal_nan=True)
