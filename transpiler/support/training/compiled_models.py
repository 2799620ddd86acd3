"""Models that run as compiled graphs, within a program that runs operator by operator."""

from __future__ import annotations

import contextlib
import functools
import inspect
import math
import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any

import mindspore as ms
from mindspore import Parameter, Tensor, nn, ops

from ..core.cell import Cell, graph_key, walk
from ..core.engine import (
    Graphs,
    Tape,
    edges_kept,
    executor,
    keep_all_graph_gradients,
    run_backward,
    run_compiled,
)
from ..core.package import is_support_module
from ..core.recompiling import announce_compilations, signature
from ..core.user_code import user_place
from ..random.rehearsal import NEEDS_REHEARSAL, rehearsed
from .autocast import present_autocast
from .falling_back import attempt
from .idle_weights import zeros_among
from .nesting import Layout, put_together, take_apart

__all__ = ["compiled"]

_MOST_GRAPHS = 12  # for one model; after that a new kind of input runs uncompiled
_FAILED: Any = object()
_NESTED = (list, tuple, dict)
_PLAIN = (Tensor, bool, int, float, str, ms.Type)


class Branches:
    # Some graph has two results that share no weight. PyTorch gives each a backward pass of its
    # own, so the first must not free the graph's one node.
    are_independent = False


def compiled(model: Any = None, *, disable: bool = False, **_options: Any) -> Any:
    """Have calls of this cell run as a graph, and return it. Anything else stays as it is."""
    if model is None:
        return lambda later: compiled(later, disable=disable)
    if isinstance(model, Cell) and not disable:
        _intercept_calls()
        model.__dict__["_is_compiled"] = True
    return model


def compile_every_model() -> None:
    """GRAPH mode for the tape, which does not see a cell that GRAPH mode itself runs."""
    os.environ["MS_JIT"] = "0"
    Graphs.on_tape = True
    _intercept_calls()


def _intercept_calls() -> None:
    keep_all_graph_gradients()
    Graphs.in_use = True
    Cell.__call__ = _call


def _call(cell: Cell, *args: Any, **kwargs: Any) -> Any:
    is_plain_graph_mode = ms.get_context("mode") == ms.GRAPH_MODE and not Graphs.on_tape
    is_wanted = Graphs.on_tape or "_is_compiled" in cell.__dict__
    if is_wanted and not (is_plain_graph_mode or _Cache.is_paused or _is_single_layer(cell)):
        if _awaits_recorded_pass(cell):
            return _run_whole_uncompiled(cell, args, kwargs)
        if not isinstance(cell.__dict__.get("_graphs"), _Cache):
            cell.__dict__["_graphs"] = _Cache()
        if (result := cell._graphs.run(cell, args, kwargs)) is not _FAILED:
            return result
    return nn.Cell.__call__(cell, *args, **kwargs)


def _awaits_recorded_pass(cell: Cell) -> bool:
    """Many programs never reach their `create_graph`, so their first backward pass decides."""
    if not (Tape.higher_order and executor().requires_grad()):
        return False
    if Tape.higher_order.has_recorded:
        _uncompiled(cell, "the program differentiates a gradient")
    return bool(Tape.higher_order.has_recorded or not Tape.higher_order.has_run_plainly)


def _is_single_layer(cell: Cell) -> bool:
    """Compiling one takes longer than it could ever save."""
    return not cell._cells and is_support_module(type(cell).__module__)


class _Cache:
    """The graphs of one cell."""

    is_paused = False  # for all cells, during a call that may let the next one compile

    def __init__(self) -> None:
        self.graphs: dict[Any, _Graph] = {}
        self.failed_modes: set[bool] = set()  # values of `training`
        self.may_settle = True

    def __reduce__(self) -> Any:
        """A copy of the cell compiles graphs of its own."""
        return dict, ()

    def run(self, cell: Cell, args: Any, kwargs: Any) -> Any:
        if cell.training in self.failed_modes and not self.graphs:
            return _FAILED
        layout, leaves = take_apart((args, kwargs))
        leaves = tuple(map(_as_input, leaves))
        is_model = any(True for _ in cell.get_parameters())  # and no transform of images
        has_gradient = any(isinstance(leaf, Tensor) and leaf._requires_grad for leaf in leaves)
        if not (is_model or has_gradient or "_is_compiled" in cell.__dict__):
            return _FAILED
        if not (leaves and all(isinstance(leaf, _PLAIN) for leaf in leaves)):
            reason = "a graph takes only tensors, numbers and their containers"
            return _uncompiled(cell, reason) if is_model else _FAILED
        if any(isinstance(leaf, Tensor) and leaf.size == 0 for leaf in leaves):
            return _FAILED  # The compiler may die of an empty tensor.
        if any(_is_watched(part) for _, part in walk(cell)):
            return _uncompiled(cell, "it has hooks")
        key = (
            (layout, signature(leaves), *(id(x) for x in leaves if isinstance(x, Parameter))),
            graph_key(cell),
            (executor().grad_flag(), executor().enable_grad()),
            *(x._requires_grad for x in (*leaves, *cell.get_parameters()) if isinstance(x, Tensor)),
        )
        # Bundled only with: autocast
        key += (present_autocast().dtype,)
        if key in self.graphs:
            return self.graphs[key](leaves)
        if len(self.graphs) == _MOST_GRAPHS or cell.training in self.failed_modes:
            return _FAILED
        if _carries_gradient(cell):
            return _uncompiled(cell, "it holds a tensor with a gradient that is no Parameter")
        graph, kind_of_call = _Graph(cell, layout), (id(cell), cell.training, key[0])
        buffers = (x for _, part in walk(cell) for x in part._buffers.values())
        result, reason = attempt(kind_of_call, lambda: graph(leaves), buffers)
        if not reason:
            self.graphs[key] = graph
            announce_compilations(len({known[:2] for known in self.graphs}))
            return result
        run = functools.partial(_run_whole_uncompiled, cell, args, kwargs)
        # Bundled only with: _drawing
        if reason == NEEDS_REHEARSAL:
            return rehearsed(kind_of_call, run)()
        return self._after_failure(cell, run, reason)

    def _after_failure(self, cell: Cell, run: Callable[[], Any], reason: str) -> Any:
        """A model that sets itself up in its first call may compile in its second."""
        before = graph_key(cell)
        result = run()
        if self.may_settle and graph_key(cell) != before:
            self.may_settle = False
        else:
            self.failed_modes.add(cell.training)
            _uncompiled(cell, reason)
        return result


def _as_input(leaf: Any) -> Any:
    if hasattr(leaf, "_is_spent"):
        return ops.stop_gradient(leaf)
    # The compiler would read the source of its hooks, which only the tape runs.
    is_hooked = type(leaf) is Tensor and leaf._requires_grad and leaf.hooks()
    return ops.deepcopy(leaf) if is_hooked else leaf


@contextlib.contextmanager
def without_graphs() -> Iterator[None]:
    was_paused, _Cache.is_paused = _Cache.is_paused, True
    try:
        yield
    finally:
        _Cache.is_paused = was_paused


def _run_whole_uncompiled(cell: Cell, args: Any, kwargs: Any) -> Any:
    with without_graphs():
        return nn.Cell.__call__(cell, *args, **kwargs)


def _uncompiled(cell: Cell, reason: str) -> Any:
    user_place().warn(f"{type(cell).__name__} runs uncompiled: {reason}")
    return _FAILED


def _is_watched(cell: nn.Cell) -> bool:
    """A hook may keep what it sees, and a graph would hand it that without a gradient."""
    return bool(cell._forward_hook or cell._backward_hook or cell._backward_pre_hook)


def _carries_gradient(cell: Cell) -> bool:
    """Whether it holds or names a tensor with a gradient, which a graph takes for a constant."""
    for _, part in walk(cell):
        held = [*vars(part).values(), *part._params.values(), *part._buffers.values()]
        held += _globals_named_by(type(part))
        for _ in range(2):  # Lists of tuples are as deep as models keep tensors.
            inner = (
                x.values() if isinstance(x, dict) else x for x in held if isinstance(x, _NESTED)
            )
            held += [item for items in list(inner) for item in items]
        tensors = (x for x in held if isinstance(x, Tensor))
        if any(x._requires_grad and not isinstance(x, Parameter) for x in tensors):
            return True
    return False


def _globals_named_by(cls: type) -> Iterator[Any]:
    for method in filter(inspect.isfunction, vars(cls).values()):
        yield from map(method.__globals__.get, method.__code__.co_names)


def _mark_as_spent(results: list[weakref.ref[Tensor]], _: Any) -> None:
    """What a model detaches stays on its graph's node, which the next step must not pass again."""
    for result in (reference() for reference in results):
        if result is not None:
            result._is_spent = True


def _without_gradient(leaf: Any) -> Any:
    """A graph computes one for every input, and cannot add up those of a mask."""
    return ops.stop_gradient(leaf) if isinstance(leaf, Tensor) and leaf.dtype == ms.bool_ else leaf


def _try_backward(outputs: Sequence[Any], leaves: Sequence[Any]) -> None:
    """MindSpore compiles it when it first runs, and by then it is too late to run uncompiled."""
    results, inputs = (
        [x for x in values if isinstance(x, Tensor) and x._requires_grad and x.is_floating_point()]
        for values in (outputs, leaves)
    )
    if results and inputs:
        run_backward(results, map(ops.ones_like, results), inputs, keep=True)


class _Graph:
    """One compilation of a cell, for one kind of input."""

    def __init__(self, cell: Cell, layout: Layout) -> None:
        results: list[Layout] = []

        @ms.constexpr(reuse_result=False)
        def remember(result: Layout) -> int:
            results.append(result)
            return 0

        def run(*leaves: Any) -> Any:
            args, kwargs = put_together(layout, [_without_gradient(leaf) for leaf in leaves])
            result, outputs = take_apart(cell(*args, **kwargs))
            return outputs[remember(result) :]

        self.results = results
        self.cell, self.layout, self.has_run = cell, layout, False
        self.run = ms.jit(run)
        self.weights: dict[int, Tensor] = {}  # by the edge of the graph's node on the tape
        self.reach: dict[int, set[int]] = {}  # the edges that each result depends on

    def __call__(self, leaves: Sequence[Any]) -> Any:
        may_replay = Tape.higher_order and executor().requires_grad()
        replay = may_replay and Tape.higher_order.replay(self.cell, leaves, self._uncompiled)
        Cell._graphs_running += 1
        try:
            outputs = run_compiled(self.run, *leaves)
        finally:
            Cell._graphs_running -= 1
        if not (self.has_run or all(isinstance(output, _PLAIN) for output in outputs)):
            raise TypeError("its result is an object, in which a graph loses gradients")
        if len(set(self.results)) != 1:
            raise TypeError("the form of its result depends on its data")
        self._spare_idle_weights(outputs)
        if not (self.has_run or self.weights):
            _try_backward(outputs, leaves)
        self.has_run = True
        if replay:
            replay.stand_by(outputs)
        return put_together(self.results[0], outputs)

    def _uncompiled(self, leaves: Sequence[Any]) -> tuple[Any, ...]:
        args, kwargs = put_together(self.layout, leaves)
        return take_apart(_run_whole_uncompiled(self.cell, args, kwargs))[1]

    def _spare_idle_weights(self, outputs: Sequence[Tensor]) -> None:
        """A weight gets zeros if only unused results depend on it, and must get None."""
        tensors = (y for y in outputs if isinstance(y, Tensor))
        recorded = [y for y in tensors if y._requires_grad and y.is_floating_point()]
        if not recorded:
            return
        for y in recorded if len(recorded) > 1 else ():
            y._is_one_of_several_results = True
        node = recorded[0]._grad_node
        if not self.has_run:
            parents = [parent and parent._unique_id() for parent, _ in node.next_functions]
            weights = {
                w._grad_node._unique_id(): w for w in self.cell.get_parameters() if w._grad_node
            }
            self.weights = {n: weights[key] for n, key in enumerate(parents) if key in weights}
            with edges_kept([node]):
                # The trial passes must not reach the hooks and Functions before this call.
                for edge in set(range(len(parents))).difference(self.weights):
                    node._set_next_edge(edge, None)
                self.reach = {y._output_index: self._reached_from(y) for y in recorded}
            branches = combinations(filter(None, self.reach.values()), 2)
            Branches.are_independent |= any(one.isdisjoint(other) for one, other in branches)
        if any(len(reached) < len(self.weights) for reached in self.reach.values()):
            node.register_hook(self._without_idle)
        detached = [weakref.ref(y) for y in recorded if not self.reach.get(y._output_index)]
        if detached and len(self.weights) == sum(bool(edge[0]) for edge in node.next_functions):
            node.register_prehook(functools.partial(_mark_as_spent, detached))

    def _reached_from(self, output: Tensor) -> set[int]:
        """NaN gets through a factor of zero, where a number would not."""
        if not self.weights:
            return set()
        seeds, weights = (ops.ones_like(output) * math.nan,), tuple(self.weights.values())
        found = run_backward([output], seeds, weights, keep=True)
        gradients = {n: g for n, g in zip(self.weights, found) if g is not None}
        return gradients.keys() - zeros_among(gradients, list(gradients))

    def _without_idle(self, gradients: Sequence[Any], seeds: Sequence[Any]) -> tuple[Any, ...]:
        used = (self.reach.get(n, ()) for n, seed in enumerate(seeds) if seed is not None)
        suspects = [n for n in set(self.weights).difference(*used) if gradients[n] is not None]
        idle = zeros_among(gradients, suspects)
        return tuple(None if n in idle else g for n, g in enumerate(gradients))
