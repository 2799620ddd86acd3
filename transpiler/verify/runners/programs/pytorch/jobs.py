"""The PyTorch side's jobs: record a program, or follow that recording with nudged weights."""

from __future__ import annotations

import random
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ...journal import Journal
from ...store import Array
from ...tracing import Project
from ..files.mirror import root_in_mirror
from ..follower import Follower, Nudge
from ..framework import Update
from ..launching import isolate, run_watched, seed_host
from ..marks import LOADER
from ..observer import Observer
from ..schema import Slot
from ..wrapping import after, around, around_steps
from .cpu import stay_on_cpu
from .leader import Leader

_NUDGE = 4e-6  # several times what rounding does to an activation
_PATTERN_SIZE = 65521


class PyTorch:
    module_class = torch.nn.Module
    forward = "forward"

    def quietly(self) -> AbstractContextManager[Any]:
        return torch._C._DisableTorchDispatch()  # type: ignore[no-any-return]

    def write(self, tensor: Any, values: Array) -> None:
        if tensor.layout == torch.strided:
            new = torch.from_numpy(values.copy()).reshape(tensor.shape).to(tensor.dtype)
            if 0 in tensor.stride() and not tensor.is_contiguous():
                tensor.data = new
            else:
                tensor.data.copy_(new)

    def gradient(self, tensor: Any) -> Any:
        return tensor.grad if tensor.is_leaf else None

    def is_graph(self) -> bool:
        return False


class _Operators(TorchDispatchMode):
    """It works below Python, so it sees the dropout inside attention and recurrent kernels too."""

    def __init__(self, leader: Leader) -> None:
        super().__init__()
        self.leader = leader

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        leader, kwargs = self.leader, kwargs or {}
        if leader.is_backward or not leader.is_watching:
            return func(*args, **kwargs)
        is_draw = torch.Tag.nondeterministic_seeded in func.tags
        result = (
            leader.draws.around(lambda: func(*args, **kwargs)) if is_draw else func(*args, **kwargs)
        )
        if not leader.is_in_model:
            leader.origins.ran(func, args, kwargs, result)
        if is_draw:
            leader.origins.drawn(result)
        return result


def record_program(job: dict[str, Any], journal: Journal) -> None:
    leader = Leader(job, journal, PyTorch(), _prepare(job))
    _connect(leader)

    def note_output(run: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
        output = run()
        if leader.is_watching and not (leader.is_in_model or leader.is_backward):
            if id(args[0]) in leader.paths:
                leader.origins.returned(output)
        return output

    def note_loader(run: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
        leader.draws.add(LOADER, None, [], [])
        return run()

    around(torch.nn.Module, "__call__", note_output)
    around(torch.utils.data.DataLoader, "__iter__", note_loader)
    after(torch.optim.Optimizer, "__init__", leader.rates.built)
    after(np.random, "seed", lambda *_: leader.seeded.add("numpy"))
    after(random, "seed", lambda *_: leader.seeded.add("python"))
    after(torch, "save", lambda *_: setattr(leader.origins, "has_saved", True))
    leader.rates.start()
    with _Operators(leader):
        run_watched(leader)


def repeat_program(job: dict[str, Any], journal: Journal) -> None:
    follower = Follower(job, journal, PyTorch(), _prepare(job), _nudging(job["nudge"]))
    _connect(follower)
    run_watched(follower)


def _prepare(job: dict[str, Any]) -> Project:
    isolate(job)
    stay_on_cpu()
    torch.manual_seed(job["seed"])
    seed_host(job["seed"])
    return Project(root_in_mirror(job["folder"], job["root"]))


def _connect(observer: Observer) -> None:
    def call(run: Callable[[], Any], module: Any, /, *args: Any, **kwargs: Any) -> Any:
        return observer.call(module, run, args, kwargs)

    def backward(run: Callable[[], Any], tensors: Any, *args: Any, **kwargs: Any) -> Any:
        return observer.backward(run, tensors)

    def grad(run: Callable[[], Any], outputs: Any, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return observer.grad(run, outputs, inputs)

    def step(run: Callable[[], Any], optimizer: Any, has_closure: bool) -> Any:
        groups = optimizer.param_groups
        gradients = {id(x): x.grad for group in groups for x in group["params"]}
        return observer.update(Update(optimizer, groups, None if has_closure else gradients), run)

    observer.watch_modules(torch.nn.Module)
    around(torch.nn.Module, "__call__", call)
    around(torch.autograd, "backward", backward)
    around(torch.autograd, "grad", grad)
    around_steps(torch.optim.Optimizer, step)


def _nudging(number: int) -> Nudge:
    """Nudges come in opposite pairs, so that one of the two crosses any corner that is near."""
    pair, is_opposite = divmod(number, 2)
    noise = np.random.RandomState(pair).standard_normal(_PATTERN_SIZE)
    factors = 1 + noise * (-_NUDGE if is_opposite else _NUDGE)

    def nudge(values: Array, slot: Slot) -> Array:
        # Whole numbers that do not train are masks and indices, which rounding leaves alone.
        if values.dtype.kind not in "fc" or slot["role"] in ("buffer", "attribute"):
            return values
        if slot["role"] != "parameter" and np.array_equal(values, values.round()):
            return values
        return (values * np.resize(factors, values.size)).astype(values.dtype)

    return nudge


JOBS = {"record_program": record_program, "repeat_program": repeat_program}
