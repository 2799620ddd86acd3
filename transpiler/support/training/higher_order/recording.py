"""Makes the tape fit for `create_graph`, and says where it cannot."""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ...core.engine import Tape, executor, nodes_under
from ...core.user_code import Place, user_place
from ..grad_mode import is_grad_enabled
from ..tape import start_tape
from .operations import Operation, Tensors, copies, is_inexact, operands_of, tensors_in
from .operators import EXACT, VIEWS, repair_for
from .replays import Replay

__all__ = ["start_higher_derivatives"]


def start_higher_derivatives() -> None:
    """Start the tape, before the forward pass of a program that differentiates gradients."""
    if Tape.higher_order is None:
        Tape.higher_order = _HigherOrder()
    start_tape()


class _Note:
    """What is kept of an operator whose own backward pass may not be differentiated."""

    def __init__(self, name: str, args: Sequence[Any], outputs: Tensors) -> None:
        operands = list(tensors_in(operands_of(args)))
        self.operation, self.place = Operation(name, args), user_place()
        self.inputs = tuple(filter(is_inexact, operands))
        self.outputs = tuple(map(ops.stop_gradient, outputs))
        self.derive = repair_for(name, self.inputs)
        # Masks and indices can be on the tape too.
        self.on_tape = [is_inexact(x) for x in operands if x._requires_grad]

    def gradients(self, edges: list[bool], seeds: Tensors) -> Tensors | None:
        """One for each of the node's edges, or None to keep MindSpore's."""
        if not (self.derive and all(x.size for x in self.inputs + self.outputs)):
            return None
        seeds = tuple(ops.zeros_like(y) if g is None else g for y, g in zip(self.outputs, seeds))
        found = self.derive(self.operation, self.inputs, self.outputs, seeds)
        needed = (g for x, g in zip(self.inputs, found) if x._requires_grad)
        each = (next(needed) if has_gradient else None for has_gradient in self.on_tape)
        return copies(tuple(next(each) if is_connected else None for is_connected in edges))


class _HigherOrder(ms.MsDispatchMode):
    """Takes notes during the forward pass, and uses them in a backward pass that is recorded.

    Any other backward pass runs MindSpore's own kernels alone.
    """

    def __init__(self) -> None:
        self.notes: weakref.WeakValueDictionary[int, _Note] = weakref.WeakValueDictionary()
        # By thread. An operator gets its node only after this mode has seen it.
        self.waiting: dict[int, tuple[Tensor, _Note]] = {}
        self.frees_tape = False
        self.has_run_plainly = self.has_recorded = False  # a backward pass

    def __ms_dispatch__(self, operator: Any, args: Sequence[Any], kwargs: Any = None) -> Any:
        if self.waiting and (last := self.waiting.pop(threading.get_ident(), None)):
            self._attach(*last)
        name, engine = operator.name, executor()
        if not engine.requires_grad():
            return operator(*args)
        result = operator(*args)
        if name not in EXACT and any(x._requires_grad for x in tensors_in(operands_of(args))):
            result = _each(functools.partial(_unshared, name), result)
            outputs = tuple(tensors_in([result]))
            if (recorded := next(filter(is_inexact, outputs), None)) is not None:
                self.waiting[threading.get_ident()] = recorded, _Note(name, args, outputs)
                if recorded._grad_node is None:
                    return result
        is_in_backward_pass = engine.get_current_autodiff_engine_id() != -1
        return _each(ops.deepcopy, result) if is_in_backward_pass and name in VIEWS else result

    def _attach(self, output: Tensor, note: _Note) -> None:
        node = output._grad_node
        if node is not None and node.name() == note.operation.name:
            edges = [parent is not None for parent, _ in node.next_functions]
            node.register_hook(lambda _, seeds: self._replace_gradients(note, edges, seeds))
            self.notes[node._unique_id()] = note

    def _replace_gradients(self, note: _Note, edges: list[bool], seeds: Tensors) -> Tensors | None:
        if is_grad_enabled():
            return note.gradients(edges, seeds)
        if self.frees_tape:
            note.inputs = note.outputs = ()
        return None

    def run(self, backward: Callable[[], Tensors], keeps_tape: bool) -> Tensors:
        """A backward pass that is not recorded."""
        self.has_run_plainly = True
        outer, self.frees_tape = self.frees_tape, not keeps_tape
        try:
            return backward()
        finally:
            self.frees_tape = outer

    def record(
        self, backward: Callable[[Tensors], Tensors], outputs: Tensors, seeds: Tensors
    ) -> Tensors:
        """A backward pass that is recorded. A gradient in doubt warns when it is differentiated."""
        self.has_recorded = True
        seeds, hooks = copies(seeds), []
        doubts: dict[str, Place] = {}

        def doubt(name: str, place: Place, _: Tensors) -> None:
            doubts[name] = place

        for node in nodes_under(outputs):
            if isinstance(node, ms._Function):
                hooks.append(node.register_hook(lambda gradients, _: copies(gradients)))
            if reason := self._doubt_about(node):
                hooks.append(node.register_prehook(functools.partial(doubt, *reason)))
        try:
            found = backward(seeds)
        finally:
            for hook in hooks:
                hook.remove()
        return tuple(_Doubted.apply(g, doubts) if doubts and g is not None else g for g in found)

    def _doubt_about(self, node: Any) -> tuple[str, Place] | None:
        if isinstance(node, ms._Function):
            return getattr(node, "doubt", None)
        if node.name() in EXACT or node.is_leaf():
            return None
        # Bundled only with: compiled, compile_every_model
        if node._unique_id() in Replay.by_node:
            return None
        note = self.notes.get(node._unique_id())
        return None if note and note.derive else (node.name(), note.place if note else user_place())

    # Bundled only with: compiled, compile_every_model
    def replay(self, cell: Any, leaves: Any, uncompiled: Callable[[Any], Tensors]) -> Replay:
        return Replay(cell, leaves, uncompiled, self.record)

    def first_order_only(self, x: Tensor, name: str) -> Tensor:
        return _FirstOrderOnly.apply(x, name)

    def unlike_pytorch(self, x: Tensor, order: int, name: str) -> Tensor:
        """`x`, which warns when a derivative of this order passes through it."""
        which = {2: "second", 3: "third"}[order]
        message = (
            f"PyTorch's {which} derivative of {name} is inexact, and the port's is the true one"
        )
        return _Counted.apply(x, order, functools.partial(user_place().warn, message))


def _each(change: Callable[[Tensor], Tensor], result: Any) -> Any:
    if isinstance(result, (tuple, list)):
        return tuple(_each(change, item) for item in result)
    return change(result) if isinstance(result, Tensor) else result


def _unshared(name: str, output: Tensor) -> Tensor:
    """A newer operator's own result, and any view, would be swapped for another to be recorded."""
    if output._grad_node is not None:
        return output
    return ops.deepcopy(output) if name in VIEWS else ops.stop_gradient(output)


class _FirstOrderOnly(ms._Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, name: str) -> Tensor:
        ctx.doubt = name, user_place()
        return ops.deepcopy(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensors:
        return gradient, None


class _Counted(ms._Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, passes_left: int, warn: Callable[[], None]) -> Tensor:
        ctx.passes_left, ctx.warn = passes_left, warn
        return ops.deepcopy(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensors:
        if ctx.passes_left == 1:
            ctx.warn()
        elif is_grad_enabled():
            gradient = _Counted.apply(gradient, ctx.passes_left - 1, ctx.warn)
        return gradient, None, None


class _Doubted(ms._Function):
    @staticmethod
    def forward(ctx: Any, gradient: Tensor, doubts: dict[str, Place]) -> Tensor:
        ctx.doubts = doubts
        return ops.deepcopy(gradient)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensors:
        for name, place in ctx.doubts.items():
            place.warn(f"a higher derivative through this line may be wrong ({name})")
        return gradient, None
