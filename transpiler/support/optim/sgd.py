"""Stochastic gradient descent."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ..core.overwriting import overwrite
from .elementwise import (
    ElementwiseOptimizer,
    advance,
    descend,
    kernel,
    scalar,
    suits_kernels,
    with_decay,
)
from .optimizer import Group, State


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

    def update(self, parameter: Tensor, gradient: Tensor, state: State, group: Group) -> None:
        gradient = with_decay(gradient, parameter, group)
        lr, momentum, velocity = group["lr"], group["momentum"], state.get("momentum_buffer")
        # The CPU kernel ignores its Nesterov option.
        classic = not (group["dampening"] or group["nesterov"])
        if not momentum:
            descend(parameter, gradient, lr)
        elif velocity is not None and classic and suits_kernels(parameter, velocity):
            kernel(ops.ApplyMomentum)(parameter, velocity, scalar(lr), gradient, scalar(momentum))
        else:
            if velocity is None:
                velocity = state["momentum_buffer"] = ops.deepcopy(gradient)
            else:
                overwrite(velocity, velocity * momentum + gradient * (1 - group["dampening"]))
            direction = gradient + velocity * momentum if group["nesterov"] else velocity
            descend(parameter, direction, lr)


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

    def update(self, parameter: Tensor, gradient: Tensor, state: State, group: Group) -> None:
        step = advance(state, parameter, "ax")
        lr, lambd = group["lr"], group["lambd"]
        rate, weight = (float(state["eta"]), float(state["mu"])) if step > 1 else (lr, 1.0)
        descend(parameter, with_decay(gradient, parameter, group) + parameter * lambd, rate)
        overwrite(state["ax"], state["ax"] * (1 - weight) + parameter * weight)
        state["eta"] = Tensor(lr / (1 + lambd * lr * step) ** group["alpha"], ms.float32)
        state["mu"] = Tensor(1 / max(1, step - group["t0"]), ms.float32)
