"""What joins `mindspore.value_and_grad` to optimizers that read stored gradients."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import mindspore as ms
from mindspore import Parameter, Tensor, nn, ops

from ..core.cell import graph_key
from ..core.engine import Graphs, compiled_phases, executor, run_backward
from ..core.naming import ensure_unique_name
from ..core.overwriting import times_replaced
from ..core.recompiling import announce_compilations, signature
from .falling_back import or_pynative
from .gradients import add_grads
from .idle_weights import IdleInGraph, idle_on_tape

__all__ = ["store_grads", "trainable", "value_and_grad", "varying"]


def trainable(*owners: Any) -> list[Parameter]:
    """The parameters of these optimizers, cells and lists that are not frozen, once each."""
    found = {id(weight): weight for owner in owners for weight in _parameters(owner)}
    if not all(isinstance(weight, Parameter) for weight in found.values()):
        raise TypeError("value_and_grad trains Parameters only; wrap the tensor in ms.Parameter")
    if not (weights := [weight for weight in found.values() if weight.requires_grad]):
        raise ValueError("found no parameter that requires a gradient")
    for weight in weights:
        ensure_unique_name(weight)
    return weights


def _parameters(owner: Any) -> Iterable[Tensor]:
    if isinstance(owner, Tensor):
        return [owner]
    if isinstance(owner, nn.Cell):
        return list(owner.get_parameters())
    if hasattr(owner, "param_groups"):
        return [weight for group in owner.param_groups for weight in group["params"]]
    if not isinstance(owner, (list, tuple)):
        # A wrapper of the program's own, around optimizers.
        members = getattr(owner, "__dict__", {}).values()
        owner = [item for item in members if hasattr(item, "param_groups") or type(item) is list]
    return [weight for item in owner for weight in _parameters(item)]


def store_grads(weights: Sequence[Parameter], gradients: Sequence[Tensor | None]) -> None:
    """Add each gradient to its parameter's stored one, as `backward` does."""
    add_grads(weights, gradients)


def varying(value: Any) -> Any:
    """Make a float or a collection of tensors an input of the graph, and not a constant in it."""
    if isinstance(value, float):
        return ms.mutable(float(value))  # It refuses NumPy's subclass.
    return ms.mutable(value) if _holds_tensors(value) else value


def _holds_tensors(value: Any) -> bool:
    if type(value) not in (list, tuple, dict) or not value:
        return False
    items = value.values() if isinstance(value, dict) else value
    return all(isinstance(item, Tensor) or _holds_tensors(item) for item in items)


def value_and_grad(
    function: Callable[..., Any],
    weights: Sequence[Parameter],
    cells: Iterable[Any] = (),
    has_aux: bool = False,
) -> Callable[..., Any]:
    """`mindspore.value_and_grad`, with None for unused weights. A change to `cells` recompiles."""
    cells = [cell for cell in cells if isinstance(cell, nn.Cell)]
    graphs: dict[Any, tuple[Callable[..., Any], IdleInGraph]] = {}
    idle: set[int] = set()

    def noting_idle(*args: Any) -> Any:
        nonlocal idle
        # MindSpore has set this. In a closure instead, they would slow a convolution's gradient.
        for given in (x for x in args if type(x) is Tensor and x._is_leaf):
            given._requires_grad = False
        value = function(*args)
        idle = idle_on_tape(value[0] if has_aux else value, weights)
        return value

    def compile_for(key: Any, args: Any) -> Any:
        run, earlier = ms.value_and_grad(function, None, weights, has_aux), set(compiled_phases())
        value, gradients = run(*args)
        (phase,) = (name for name in compiled_phases() - earlier if "after_grad" in name)
        graphs[key] = run, IdleInGraph(phase, gradients)
        announce_compilations(len(graphs))
        return value, _without(graphs[key][1](weights, gradients), gradients)

    def call(*args: Any) -> Any:
        if ms.get_context("mode") == ms.GRAPH_MODE:
            key = (*map(graph_key, cells), signature(args))
            # Bundled only with: replace_data
            key += tuple(map(times_replaced, weights))
            if key not in graphs:
                return or_pynative((call, key), lambda: compile_for(key, args), lambda: call(*args))
            value, gradients = graphs[key][0](*args)
            return value, _without(graphs[key][1](weights, gradients), gradients)
        # Bundled only with: compiled
        if Graphs.in_use:
            return _on_tape(function, args, weights, has_aux)
        value, gradients = ms.value_and_grad(noting_idle, None, weights, has_aux)(*args)
        return value, _without(idle, gradients)

    return call


def _without(idle: set[int], gradients: Sequence[Tensor]) -> tuple[Tensor | None, ...]:
    return tuple(None if n in idle else g for n, g in enumerate(gradients))


def _on_tape(function: Callable[..., Any], args: Any, weights: Any, has_aux: bool) -> Any:
    """Within `mindspore.value_and_grad`, a compiled model cannot find out its idle weights."""
    executor().set_grad_flag(True)
    try:
        value = function(*args)
        loss = value[0] if has_aux else value
        return value, run_backward([loss], [ops.ones_like(loss)], weights)
    finally:
        executor().set_grad_flag(False)
