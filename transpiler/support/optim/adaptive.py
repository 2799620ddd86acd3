"""Optimizers that give each element a rate of its own, other than Adam."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ..core.overwriting import overwrite
from .elementwise import (
    ElementwiseOptimizer,
    advance,
    average_into,
    descend,
    kernel,
    scalar,
    suits_kernels,
    with_decay,
)
from .optimizer import Group, State, parameters_of


class Adadelta(ElementwiseOptimizer):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        **hints: Any,
    ) -> None:
        super().__init__(params, hints, lr=lr, rho=rho, eps=eps, weight_decay=weight_decay)

    def update(self, parameter: Tensor, gradient: Tensor, state: State, group: Group) -> None:
        advance(state, parameter, "square_avg", "acc_delta")
        gradient = with_decay(gradient, parameter, group)
        lr, rho, eps = group["lr"], group["rho"], group["eps"]
        square, moved = state["square_avg"], state["acc_delta"]
        if suits_kernels(parameter, square, moved):
            options = map(scalar, (lr, rho, eps))
            kernel(ops.ApplyAdadelta)(parameter, square, moved, *options, gradient)
            return
        average_into(square, ops.square(gradient), rho)
        delta = gradient * ((moved + eps) / (square + eps)).sqrt()
        average_into(moved, ops.square(delta), rho)
        descend(parameter, delta, lr)


class Adagrad(ElementwiseOptimizer):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        **hints: Any,
    ) -> None:
        super().__init__(
            params,
            hints,
            lr=lr,
            lr_decay=lr_decay,
            weight_decay=weight_decay,
            initial_accumulator_value=initial_accumulator_value,
            eps=eps,
        )
        for parameter in parameters_of(self):
            self.state[parameter] = self._first_state(parameter)

    def update(self, parameter: Tensor, gradient: Tensor, state: State, group: Group) -> None:
        if not state:
            state.update(self._first_state(parameter))
        step = advance(state, parameter)
        gradient, total = with_decay(gradient, parameter, group), state["sum"]
        overwrite(total, total + ops.square(gradient))
        rate = group["lr"] / (1 + (step - 1) * group["lr_decay"])
        descend(parameter, gradient / (total.sqrt() + group["eps"]), rate)

    def _first_state(self, parameter: Tensor) -> State:
        start = self.defaults["initial_accumulator_value"]
        total = ops.zeros(parameter.shape, parameter.dtype) + start
        return {"step": Tensor(0.0, ms.float32), "sum": total}


class RMSprop(ElementwiseOptimizer):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        **hints: Any,
    ) -> None:
        super().__init__(
            params,
            hints,
            lr=lr,
            alpha=alpha,
            eps=eps,
            weight_decay=weight_decay,
            momentum=momentum,
            centered=centered,
        )

    def update(self, parameter: Tensor, gradient: Tensor, state: State, group: Group) -> None:
        # MindSpore's kernel adds eps under the root, which is another rule.
        optional = {"momentum_buffer": group["momentum"], "grad_avg": group["centered"]}
        advance(state, parameter, "square_avg", *(name for name in optional if optional[name]))
        gradient = with_decay(gradient, parameter, group)
        spread = average_into(state["square_avg"], ops.square(gradient), group["alpha"])
        if group["centered"]:
            spread = spread - ops.square(average_into(state["grad_avg"], gradient, group["alpha"]))
        direction = gradient / (spread.sqrt() + group["eps"])
        if group["momentum"]:
            direction = state["momentum_buffer"] * group["momentum"] + direction
            overwrite(state["momentum_buffer"], direction)
        descend(parameter, direction, group["lr"])


class Rprop(ElementwiseOptimizer):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        **hints: Any,
    ) -> None:
        super().__init__(params, hints, lr=lr, etas=etas, step_sizes=step_sizes)

    def update(self, parameter: Tensor, gradient: Tensor, state: State, group: Group) -> None:
        if advance(state, parameter, "prev", "step_size") == 1:
            state["step_size"] = state["step_size"] + group["lr"]
        shrink, grow = group["etas"]
        size, agreement = state["step_size"], gradient * state["prev"]
        size = ops.where(agreement > 0, size * grow, ops.where(agreement < 0, size * shrink, size))
        state["step_size"] = ops.clamp(size, *map(float, group["step_sizes"]))
        state["prev"] = ops.where(agreement < 0, ops.zeros_like(gradient), gradient)
        descend(parameter, ops.sign(state["prev"]) * state["step_size"], 1.0)
