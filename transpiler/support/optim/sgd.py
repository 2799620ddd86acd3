"""Stochastic gradient descent."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from mindspore import Tensor, ops

from .elementwise import (
    ElementwiseOptimizer,
    Plan,
    advance,
    average,
    keep_number,
    kept_number,
    moments,
)
from .optimizer import Group, State
from .updates import Tensors, Update

_MOMENTUM_KERNEL = ops.ApplyMomentum()


class SGD(ElementwiseOptimizer):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        **hints: Any,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError("Nesterov momentum needs a momentum and no dampening")
        super().__init__(
            params,
            hints,
            lr=lr,
            momentum=momentum,
            dampening=dampening,
            weight_decay=weight_decay,
            nesterov=nesterov,
        )

    def plan(self, parameter: Tensor, state: State, group: Group) -> Plan:
        lr, momentum, penalty = group["lr"], group["momentum"], group["weight_decay"]
        if not momentum:
            return Update(_descend, (lr,), None, penalty), ()
        is_first = state.get("momentum_buffer") is None
        if is_first:
            state["momentum_buffer"] = ops.zeros_like(parameter)
        share = 1 if is_first else 1 - group["dampening"]
        rule = _nesterov if group["nesterov"] else _with_momentum
        # The CPU kernel ignores its Nesterov option.
        kernel = None if group["dampening"] or group["nesterov"] else _fused_momentum
        return Update(rule, (lr, momentum, share), kernel, penalty), (state["momentum_buffer"],)


def _descend(p: Tensor, g: Tensor, rate: Any) -> Tensors:
    return (p - g * rate,)


def _with_momentum(p: Tensor, g: Tensor, velocity: Tensor, *numbers: Any) -> Tensors:
    rate, momentum, share = numbers
    velocity = velocity * momentum + g * share
    return p - velocity * rate, velocity


def _fused_momentum(p: Tensor, g: Tensor, velocity: Tensor, *numbers: Tensor) -> None:
    _MOMENTUM_KERNEL(p, velocity, numbers[0], g, numbers[1])


def _nesterov(p: Tensor, g: Tensor, velocity: Tensor, *numbers: Any) -> Tensors:
    rate, momentum, _ = numbers
    velocity = velocity * momentum + g
    return p - (g + velocity * momentum) * rate, velocity


class ASGD(ElementwiseOptimizer):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        **hints: Any,
    ) -> None:
        super().__init__(
            params, hints, lr=lr, lambd=lambd, alpha=alpha, t0=t0, weight_decay=weight_decay
        )

    def plan(self, parameter: Tensor, state: State, group: Group) -> Plan:
        step, lr, lambd = advance(state), group["lr"], group["lambd"]
        numbers = kept_number(state, "eta", lr), lambd, kept_number(state, "mu", 1)
        keep_number(state, "eta", lr / (1 + lambd * lr * step) ** group["alpha"])
        keep_number(state, "mu", 1 / max(1, step - group["t0"]))
        return Update(_averaged, numbers, None, group["weight_decay"]), moments(
            state, parameter, "ax"
        )


def _averaged(p: Tensor, g: Tensor, mean: Tensor, *numbers: Any) -> Tensors:
    rate, lambd, weight = numbers
    p = p - (g + p * lambd) * rate
    return p, average(p, mean, weight)
