"""The one place that reaches into MindSpore's private autograd engine."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import mindspore as ms
from mindspore import ops

__all__ = ["compiling"]

_INEXACT = (ms.float32, ms.float16, ms.bfloat16, ms.float64, ms.complex64, ms.complex128)
_switching_jit = threading.RLock()


@ops.constexpr(check=False)
def _is_hidden(value: object) -> bool:
    return value is None


def compiling() -> bool:
    """True in code that a graph compiles, where a constexpr receives a function as None."""
    return _is_hidden(compiling)  # type: ignore[no-any-return]


class Tape:
    higher_order: Any = None  # set by `start_higher_derivatives`


class Graphs:
    in_use = False  # by `compiled` models, whatever the mode
    # Bundled only with: may_differ, may_differ_for, refuse_compiling
    can_fall_back = False  # something is being compiled for training, and need not be
    first_run: Any = None  # `or_pynative`, in a program that trains with `value_and_grad`
    # Bundled only with: autocast, backward, compiled, compile_every_model, grad
    on_tape = False  # GRAPH mode is on, and compiles models for the tape


def has_graphs() -> bool:
    """If so, weights and buffers must keep their memory, which graphs hold on to."""
    return Graphs.in_use or bool(ms.get_context("mode") == ms.GRAPH_MODE)


def takes_higher_derivatives() -> bool:
    return False if compiling() else Tape.higher_order is not None


def first_order_only(x: Any, name: str) -> Any:
    """Marks the input of a formula that has the right gradient, but no right higher derivative."""
    return Tape.higher_order.first_order_only(x, name) if takes_higher_derivatives() else x


@functools.cache
def executor() -> Any:
    return _private("_pynative_executor", "mindspore.graph.api", "mindspore.common.api")


@functools.cache
def backward_runner() -> Any:
    return _private("run_backward", "mindspore._c_expression")


def run_backward(
    outputs: Any, seeds: Any, inputs: Any, keep: bool = False, record: bool = False
) -> tuple[Any, ...]:
    """The gradient of each input, or None. `keep` leaves the tape fit for another pass."""
    # The engine's own accumulation needs a kernel that the CPU lacks.
    arguments = tuple(outputs), tuple(seeds), keep, record, tuple(inputs), True
    with edges_kept(nodes_under(outputs) if keep else ()):
        return tuple(backward_runner()(*arguments, accumulate_grad=False))


@contextlib.contextmanager
def edges_kept(nodes: Iterable[Any]) -> Iterator[None]:
    """Where a hook or a Function gives None, the engine cuts that edge for all later passes."""
    before = [(node, node.next_functions) for node in list(nodes)]
    try:
        yield
    finally:
        for node, edges in before:
            for edge, (old, new) in enumerate(zip(edges, node.next_functions)):
                if new[0] is None and old[0] is not None:
                    node._set_next_edge(edge, old)


@functools.cache
def new_operator(name: str) -> Any:
    """An operator of the newer kind, by the name that a dispatch mode sees. It takes a list."""
    return _private(f"{name}Prim_", "mindspore._c_expression")()


def nodes_under(outputs: Sequence[Any]) -> Iterator[Any]:
    """Each node of the tape that `outputs` depend on, once.

    Masks and indices are cut off on the way. The engine would give what lies behind them zeros,
    and fails to add up the gradients of a mask that is used twice.
    """
    seen = set()
    pending = [output._grad_node for output in outputs]
    while pending:
        node = pending.pop()
        if node is not None and (key := node._unique_id()) not in seen:
            seen.add(key)
            yield node
            for edge, (parent, output) in enumerate(node.next_functions):
                made = getattr(parent, "_input_metadata", None)  # A Function's node lacks it.
                if made and made[output].dtype not in _INEXACT:
                    node._set_next_edge(edge, None)
                else:
                    pending.append(parent)


def run_compiled(function: Any, *args: Any) -> Any:
    """Call what `mindspore.jit` made, although GRAPH mode on the tape has switched jit off."""
    # Bundled only with: compile_every_model
    if Graphs.on_tape:
        with _switching_jit:
            os.environ.pop("MS_JIT", None)
            try:
                return function(*args)
            finally:
                os.environ["MS_JIT"] = "0"
    return function(*args)


def compiled_phases() -> set[str]:
    """The names of the graphs that `mindspore.jit` has compiled."""
    return _private("ms_compile_cache", "mindspore.graph.api", "mindspore.common.api")  # type: ignore[no-any-return]


def keep_all_graph_gradients() -> None:
    """By default, a graph on the tape gives only the gradients that its first call needed."""
    settings: Any = importlib.import_module("mindspore.graph._parse.compile_config")
    settings.GRAD_JIT_FILTER = "0"


keep_all_graph_gradients()  # MindSpore reads the setting once, at its first operator.


def graph_nodes(phase: str) -> dict[str, tuple[str, list[str]]]:
    """Each node's operator and inputs, with the result last. Calls of branches are left out."""
    compiler = _private("JitExecutor_", "mindspore._c_expression").get_instance()
    model = _private("ModelProto", "mindspore.train.anf_ir_pb2")()
    model.ParseFromString(compiler.get_func_graph_proto(phase, "anf_ir", False))
    return {node.name: (node.op_type, [x.name for x in node.input]) for node in model.graph.node}


def unsupported_release(problem: str) -> RuntimeError:
    return RuntimeError(
        f"this port uses MindSpore's private gradient tape, and in MindSpore {ms.__version__} "
        f"{problem}; use MindSpore 2.10, or compute the gradients with mindspore.value_and_grad"
    )


def _private(name: str, *modules: str) -> Any:
    for module in modules:
        try:
            return getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError):
            continue
    raise unsupported_release(f"{name} is missing")
