"""The MindSpore side's job: run the port's program against a recording."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import mindspore as ms
from mindspore import nn, ops
from mindspore.experimental import optim as experimental

from .....support.core.engine import compiling
from .....support.core.overwriting import overwrite
from ...devices import use_device
from ...journal import Journal
from ...nested_values import Refusal, is_tensor
from ...store import Array
from ...tracing import Project
from ..files.mirror import root_in_mirror
from ..follower import Follower
from ..framework import Update
from ..launching import isolate, run_watched, seed_host
from ..wrapping import after_import, around, around_steps, rebind, wrapped
from .draws import Stream


class MindSpore:
    module_class = nn.Cell
    forward = "construct"

    def quietly(self) -> AbstractContextManager[Any]:
        return ms._no_grad()  # type: ignore[no-any-return]

    def write(self, tensor: Any, values: Array) -> None:
        overwrite(tensor, ms.Tensor(values.reshape(tensor.shape)))

    def gradient(self, tensor: Any) -> Any:
        return vars(tensor).get("grad")

    def is_graph(self) -> bool:
        return bool(ms.get_context("mode") == ms.GRAPH_MODE)


def follow_program(job: dict[str, Any], journal: Journal) -> None:
    journal.enter("starting")
    isolate(job)
    use_device(job["device"])
    project = Project(root_in_mirror(job["folder"], job["root"]), job["libraries"])
    follower = Follower(job, journal, MindSpore(), project)
    stream = Stream(follower.run, follower.store)
    stream.install()
    hooks = _Hooks(follower)

    def on_support(package: Any) -> None:
        inside = f"{package.__name__}."
        modules = [package, *(x for name, x in sys.modules.items() if name.startswith(inside))]
        stream.take_over(modules)
        hooks.connect_support(modules)

    after_import(r"(.*\.)?ms_support", on_support)
    seed_host(job["seed"])
    ms.set_context(mode=ms.GRAPH_MODE if job["mode"] == "graph" else ms.PYNATIVE_MODE)
    run_watched(follower)


class _Hooks:
    def __init__(self, follower: Follower) -> None:
        self.follower = follower
        self._entered: Any = None
        self._is_differentiating = False
        self._call_cell = self._call
        follower.watch_modules(nn.Cell)
        around(nn.Cell, "__call__", self._call_cell)
        around(sys.modules[ms.jit.__module__]._JitExecutor, "__call__", self._run_graph)
        around(nn.Cell, "compile_and_run", self._run_graph)
        for owner in (ms, ops):
            owner.value_and_grad = self._maker(owner.value_and_grad, 2, has_value=True)
            owner.grad = self._maker(owner.grad, 2, has_value=False)

    def connect_support(self, modules: list[Any]) -> None:
        follower, names = self.follower, {n: x for m in modules[::-1] for n, x in vars(m).items()}

        def backward(run: Callable[[], Any], outputs: Any, *args: Any, **kwargs: Any) -> Any:
            return follower.backward(run, outputs)

        def grad(run: Callable[[], Any], outputs: Any, inputs: Any, *_: Any, **__: Any) -> Any:
            return follower.grad(run, outputs, inputs)

        def store(run: Callable[[], Any], *args: Any, **kwargs: Any) -> None:
            run()
            follower.pass_site = follower.site()
            follower.gradients_stored()

        def compiling_models(run: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
            result = run()
            if "__call__" in vars(names.get("Cell", _Hooks)):
                around(names["Cell"], "__call__", self._call_cell)
            return result

        def step(run: Callable[[], Any], optimizer: Any, has_closure: bool) -> Any:
            groups = optimizer.param_groups
            found = {id(x): _unshared_gradient(x) for group in groups for x in group["params"]}
            return follower.update(Update(optimizer, groups, None if has_closure else found), run)

        wrappers: dict[str, Any] = {"backward": backward, "grad": grad, "store_grads": store}
        wrappers.update(dict.fromkeys(("start_tape", "compiled"), compiling_models))
        pairs = [(names[n], wrapped(names[n], x)) for n, x in wrappers.items() if n in names]
        if "value_and_grad" in names:
            pairs.append((names["value_and_grad"], self._maker(names["value_and_grad"], 1, True)))
        rebind(modules, pairs)
        if "Optimizer" in names:
            around_steps(names["Optimizer"], step)

    def _call(self, run: Callable[[], Any], cell: Any, /, *args: Any, **kwargs: Any) -> Any:
        if cell is self._entered:  # the support package's `__call__` has handed it on
            return run()
        if isinstance(cell, (nn.Optimizer, experimental.Optimizer)) and args:
            return self.follower.update(_native_update(cell, args[0]), run)
        outer, self._entered = self._entered, cell
        try:
            return self.follower.call(cell, run, args, kwargs)
        finally:
            self._entered = outer

    def _run_graph(self, run: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
        follower = self.follower
        is_first = follower.index == follower.passes == 0 and follower.is_watching
        if not is_first or self._is_differentiating or follower.is_updating or follower.running:
            return run()
        follower.catch_up()
        had_moved, result = follower.has_moved_by_hand(), run()
        if not had_moved and follower.has_moved_by_hand():
            raise Refusal(
                "its whole step is one compiled function, which hides the gradients; "
                'compare it uncompiled, as in --run "MS_JIT=0 train.py" --mode pynative'
            )
        return result

    def _maker(self, original: Callable[..., Any], position: int, has_value: bool) -> Any:
        """Wraps a function that makes gradient functions. `position` is that of its weights."""

        def watch(function: Any, weights: Any, args: Any, kwargs: Any) -> Any:
            return self._differentiate(lambda: function(*args, **kwargs), weights, has_value)

        def make(*args: Any, **kwargs: Any) -> Any:
            function = original(*args, **kwargs)
            if compiling():
                return function
            weights = args[position] if len(args) > position else kwargs.get("weights")

            def call(*args: Any, **kwargs: Any) -> Any:
                if compiling():
                    return function(*args, **kwargs)
                return watch(function, weights, args, kwargs)

            return function if weights is None else call

        return make

    def _differentiate(self, run: Callable[[], Any], weights: Any, has_value: bool) -> Any:
        if self._is_differentiating or not self.follower.is_watching:
            return run()
        self.follower.before_pass()
        self._is_differentiating = True
        try:
            result = run()
        finally:
            self._is_differentiating = False
        value, gradients = result if has_value else (None, result)
        weights = [weights] if is_tensor(weights) else list(weights)
        loss = value[0] if isinstance(value, tuple) else value
        self.follower.after_pass(loss, dict(zip(map(id, weights), _of_weights(gradients, weights))))
        return result


def _unshared_gradient(weight: Any) -> Any:
    """Until the program has looked at it, a stored gradient may be another weight's as well."""
    if hasattr(vars(weight).get("grad"), "_is_unseen"):
        weight.grad = ops.deepcopy(weight.grad)
    return vars(weight).get("grad")


def _of_weights(gradients: Any, weights: list[Any]) -> Any:
    """MindSpore returns them alone, or with those of the inputs, or with other results."""
    if not isinstance(gradients, (tuple, list)):
        return [gradients]
    nested = [x for x in gradients if isinstance(x, (tuple, list)) and len(x) == len(weights)]
    return nested[0] if nested else gradients


def _native_update(optimizer: Any, gradients: Any) -> Update:
    """MindSpore's own optimizers are cells that are called with the gradients."""
    weights = list(optimizer.parameters)
    if isinstance(optimizer, experimental.Optimizer):
        groups = optimizer.param_groups
    elif optimizer.dynamic_lr or optimizer.is_group_lr:
        groups = [{"params": weights}]  # the update shows a wrong rate
    else:
        groups = [{"params": weights, "lr": optimizer.learning_rate}]
    return Update(optimizer, groups, dict(zip(map(id, weights), gradients)))


JOBS = {"follow_program": follow_program}
