"""`backward` over MindSpore's PyNative tape, for steps that do not fit in one function."""

from __future__ import annotations

import atexit
import gc
import sys
import threading
from collections.abc import Sequence
from typing import Any

import mindspore as ms
from mindspore import Parameter, Tensor, ops

from ..core.engine import Graphs, Tape, executor, nodes_under, unsupported_release
from ..core.user_code import user_place
from .compiled_models import Branches, compile_every_model
from .grad_mode import GradMode, enable_grad
from .gradients import add_grads, requires_grad_, warn_if_used_inside_graph, watched
from .intermediates import gradients_for

__all__ = ["backward", "grad", "start_tape"]

# Leaves that a search did not find, because the program no longer holds them.
_abandoned: set[str] = set()
_this_thread = threading.local()


def start_tape() -> None:
    """Record operations from now on, here and in new threads. `mindspore.grad` ends that."""
    if ms.get_context("mode") == ms.GRAPH_MODE:
        compile_every_model()
    was_recording = executor().grad_flag()
    _record_in_this_thread()
    if not was_recording:
        _check_engine()
        threading.setprofile(_record_in_new_thread)


def _record_in_this_thread() -> None:
    executor().set_grad_flag(True)
    if Tape.higher_order and not hasattr(_this_thread, "mode"):
        _this_thread.mode = Tape.higher_order.__enter__()
        if threading.current_thread() is threading.main_thread():
            # A mode that is still entered when Python exits aborts the process.
            atexit.register(_this_thread.mode.__exit__, None, None, None)


def _record_in_new_thread(*_: Any) -> None:
    """A profiler is the only code that Python runs at the start of every thread."""
    sys.setprofile(None)
    _record_in_this_thread()


def _check_engine() -> None:
    try:
        with enable_grad():
            x = requires_grad_(Tensor(3.0))
            square = x * x
            works = len(_leaves([square])) == 1 and float(grad(square, x)[0]) == 6.0
    except (AttributeError, TypeError, RuntimeError) as error:
        raise unsupported_release("it has changed") from error
    if not works:
        raise unsupported_release("it gives wrong gradients")


def backward(
    outputs: Any,
    gradient: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
) -> None:
    """Add the gradient of `outputs` to the stored gradient of each tensor that requires one."""
    outputs = _as_tuple(outputs)
    _require_recorded(outputs)
    targets = _targets(outputs)
    targets = targets if inputs is None else _as_tuple(inputs)
    if not targets:
        return
    gradients = _run(outputs, gradient, targets, retain_graph, create_graph)
    with GradMode(create_graph):
        add_grads(targets, gradients)


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    allow_unused: bool | None = None,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """The gradients of `outputs` with respect to `inputs`, which are returned and not stored."""
    outputs, inputs = _as_tuple(outputs), _as_tuple(inputs)
    _require_recorded(outputs)
    if not all(tensor._requires_grad for tensor in inputs):
        raise RuntimeError("one of the differentiated tensors does not require a gradient")
    _leaves(outputs)  # The search cuts masks off.
    gradients = _run(outputs, grad_outputs, inputs, retain_graph, create_graph)
    if materialize_grads:
        return tuple(ops.zeros_like(x) if g is None else g for x, g in zip(inputs, gradients))
    if not allow_unused and any(found is None for found in gradients):
        raise RuntimeError("one of the differentiated tensors was not used; pass allow_unused=True")
    return gradients


def _run(
    outputs: tuple[Tensor, ...],
    seeds: Any,
    inputs: tuple[Tensor, ...],
    retain_graph: bool | None,
    create_graph: bool,
) -> tuple[Any, ...]:
    seeds = (None,) * len(outputs) if seeds is None else _as_tuple(seeds)
    if len(seeds) != len(outputs):
        raise RuntimeError(f"got {len(seeds)} gradients for {len(outputs)} outputs")
    seeds = tuple(map(_seed, outputs, seeds))
    for tensor in inputs:
        warn_if_used_inside_graph(tensor)
    keep = bool(create_graph if retain_graph is None else retain_graph) or Branches.are_independent

    def run(seeds: tuple[Tensor, ...]) -> tuple[Any, ...]:
        return gradients_for(outputs, seeds, inputs, keep, bool(create_graph))

    if Tape.higher_order and create_graph:
        return Tape.higher_order.record(run, outputs, seeds)  # type: ignore[no-any-return]
    if Tape.higher_order:
        return Tape.higher_order.run(lambda: run(seeds), keep)  # type: ignore[no-any-return]
    if create_graph:
        user_place().warn(
            "derivatives of this gradient may be wrong: "
            "call ms_support.start_higher_derivatives() before the forward pass"
        )
    return run(seeds)


def _seed(output: Tensor, seed: Tensor | None) -> Tensor:
    if seed is None:
        if output.size != 1:
            raise RuntimeError("an output with more than one element needs an explicit gradient")
        return ops.ones(output.shape, output.dtype)
    if seed.shape != output.shape:
        raise RuntimeError(f"a gradient of shape {seed.shape} for an output of {output.shape}")
    # It may become a stored gradient as it is.
    return ops.deepcopy(seed) if seed.dtype == output.dtype else seed.astype(output.dtype)


def _targets(outputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """The leaves under `outputs`, and the intermediates that retain their gradients."""
    leaves = _leaves(outputs)
    known = _watched_by_node()
    if any(key not in known and name not in _abandoned for key, name in leaves.items()):
        # A leaf's node does not lead back to its tensor, and MindSpore lists no Parameters.
        watched.update((id(x), x) for x in gc.get_objects() if _is_trainable_leaf(x))
        known = _watched_by_node()
        _abandoned.update(name for key, name in leaves.items() if key not in known)
    retained = [tensor for tensor in watched.values() if not tensor._is_leaf]
    return (*(known[key] for key in leaves if key in known), *retained)


def _is_trainable_leaf(value: Any) -> bool:
    # type() and not isinstance(), which would wake lazy proxy objects.
    return issubclass(type(value), Parameter) and value._requires_grad


def _watched_by_node() -> dict[int, Tensor]:
    nodes = ((tensor._grad_node, tensor) for tensor in watched.values() if tensor._requires_grad)
    return {node._unique_id(): tensor for node, tensor in nodes if node is not None}


def _leaves(outputs: Sequence[Tensor]) -> dict[int, str]:
    """The id and name of each leaf node that `outputs` depend on."""
    leaves = {node._unique_id(): node for node in nodes_under(outputs) if node.is_leaf()}
    return {key: f"{node.name()}@{key}" for key, node in leaves.items()}


def _as_tuple(tensors: Any) -> tuple[Any, ...]:
    return (tensors,) if isinstance(tensors, Tensor) else tuple(tensors)


def _require_recorded(outputs: Sequence[Tensor]) -> None:
    if ms.get_context("mode") == ms.GRAPH_MODE and not Graphs.on_tape:
        raise RuntimeError("GRAPH mode must be switched on before the tape starts, and not after")
    if all(output._requires_grad for output in outputs):
        return
    if not executor().grad_flag():
        raise RuntimeError(
            "nothing was recorded: call ms_support.start_tape() before the forward pass, "
            "in this thread and after any use of mindspore.grad, or a TypeError from an operator"
        )
    raise RuntimeError(
        "the output does not depend on any tensor that requires a gradient, "
        "or it was computed before ms_support.start_tape()"
    )
