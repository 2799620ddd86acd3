"""What the optimizers that update each parameter by itself have in common."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from mindspore import Tensor, ops

from ..training.grad_mode import GradMode, no_grad
from ..training.gradients import stored_grad
from .optimizer import Group, Optimizer, State
from .updates import Update, apply_update

Plan = tuple[Update, tuple[Tensor, ...]]  # and the state that the update changes

# These choose among PyTorch's implementations of one rule.
_IMPLEMENTATION_HINTS = frozenset({"foreach", "fused", "capturable", "differentiable"})
_NOT_NEGATIVE = ("lr", "eps", "weight_decay", "momentum", "alpha", "rho", "lr_decay")


class ElementwiseOptimizer(Optimizer):
    """A subclass defines `plan`, for one parameter that has a gradient."""

    def __init__(self, params: Iterable[Any], hints: Group, **defaults: Any) -> None:
        for name in hints.keys() - _IMPLEMENTATION_HINTS - {"maximize"}:
            raise TypeError(f"{type(self).__name__} has no option '{name}'")
        if hints.get("differentiable"):
            raise NotImplementedError("an optimizer step cannot be differentiated")
        for name in _NOT_NEGATIVE:
            if defaults.get(name, 0) < 0:
                raise ValueError(f"{name} must not be negative, but is {defaults[name]}")
        if not all(0 <= beta < 1 for beta in defaults.get("betas", ())):
            raise ValueError(f"betas must lie in [0, 1), but are {defaults['betas']}")
        super().__init__(params, {**defaults, "maximize": False, **hints})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None if closure is None else GradMode(enabled=True)(closure)()
        with no_grad():
            for group in self.param_groups:
                options, batches = {**group, "lr": float(group["lr"])}, defaultdict(list)
                for parameter in group["params"]:
                    if (gradient := stored_grad(parameter)) is not None:
                        state = self.state.get(parameter, {})
                        update, changed = self.plan(parameter, state, options)
                        batches[update].append((parameter, gradient, *changed))
                        if state:
                            self.state[parameter] = state
                for update, rows in batches.items():
                    apply_update(update, rows, group["maximize"])
        return loss

    def plan(self, parameter: Tensor, state: State, group: Group) -> Plan:
        raise NotImplementedError


def advance(state: State) -> float:
    """Count one more step, and return the count."""
    return keep_number(state, "step", kept_number(state, "step", 0) + 1)


def moments(state: State, parameter: Tensor, *names: str) -> tuple[Tensor, ...]:
    """Those that are missing start at zero."""
    for name in names:
        if name not in state:
            state[name] = ops.zeros_like(parameter)
    return tuple(state[name] for name in names)


def keep_number(state: State, name: str, value: float) -> float:
    """PyTorch keeps it as a tensor. This one shares an array, so reading it waits for no device."""
    array = np.array(value, np.float32)
    state[name] = Tensor.from_numpy(array)
    state[name]._array = array
    return value


def kept_number(state: State, name: str, default: float) -> float:
    kept: Any = state.get(name, default)
    return float(kept._array if hasattr(kept, "_array") else kept)


def average(old: Tensor, new: Tensor, keep: Any) -> Tensor:
    return old * keep + new * (1 - keep)
