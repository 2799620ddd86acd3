"""What the optimizers that update each parameter by itself have in common."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ..core.overwriting import is_assignable, overwrite
from ..training.grad_mode import enable_grad, no_grad
from ..training.gradients import grad_of
from .optimizer import Group, Optimizer, State

# These choose among PyTorch's implementations of one rule.
_IMPLEMENTATION_HINTS = frozenset({"foreach", "fused", "capturable", "differentiable"})
_NOT_NEGATIVE = ("lr", "eps", "weight_decay", "momentum", "alpha", "rho", "lr_decay")


class ElementwiseOptimizer(Optimizer):
    """A subclass defines `update`, for one parameter that has a gradient."""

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
        loss = None if closure is None else enable_grad()(closure)()
        with no_grad():
            for group in self.param_groups:
                options = {**group, "lr": float(group["lr"])}
                for parameter in group["params"]:
                    gradient = grad_of(parameter)
                    if gradient is not None:
                        gradient = -gradient if group["maximize"] else gradient
                        state = self.state.get(parameter, {})
                        self.update(parameter, gradient, state, options)
                        if state:
                            self.state[parameter] = state
        return loss

    def update(self, parameter: Tensor, gradient: Tensor, state: State, group: Group) -> None:
        raise NotImplementedError


def advance(state: State, parameter: Tensor, *moments: str) -> float:
    """Count one more step and return the count. Missing `moments` start at zero."""
    for name in moments:
        if name not in state:
            state[name] = ops.zeros_like(parameter)
    step = float(state.get("step", 0)) + 1
    state["step"] = Tensor(step, ms.float32)
    return step


def with_decay(gradient: Tensor, parameter: Tensor, group: Group) -> Tensor:
    """The gradient of the loss plus an L2 penalty."""
    return gradient + parameter * group["weight_decay"] if group["weight_decay"] else gradient


def average_into(average: Tensor, value: Tensor, keep: float) -> Tensor:
    """Move an exponential moving average towards `value`, in place."""
    overwrite(average, average * keep + value * (1 - keep))
    return average


def descend(parameter: Tensor, direction: Tensor, rate: float) -> None:
    overwrite(parameter, parameter - direction * rate)


def suits_kernels(*updated: Tensor) -> bool:
    """Given another dtype or a view, MindSpore's fused updates silently write to a copy."""
    return all(tensor.dtype == ms.float32 and is_assignable(tensor) for tensor in updated)


@functools.lru_cache(maxsize=64)
def scalar(value: float) -> Tensor:
    """A kernel's argument. The parameters of a group share them, so they are made once a step."""
    return Tensor(float(value), ms.float32)


@functools.cache
def kernel(primitive: type) -> Any:
    return primitive()
