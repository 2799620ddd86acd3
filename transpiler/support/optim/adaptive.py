"""Optimizers that give each element a rate of its own, other than Adam."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from .elementwise import (
    ElementwiseOptimizer,
    Plan,
    advance,
    average,
    moments,
)
from .optimizer import Group, State, parameters_of
from .updates import Tensors, Update

_ADADELTA_KERNEL = ops.ApplyAdadelta()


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

    def plan(self, parameter: Tensor, state: State, group: Group) -> Plan:
        advance(state)
        numbers = group["lr"], group["rho"], group["eps"]
        update = Update(_adadelta, numbers, _fused_adadelta, group["weight_decay"])
        return update, moments(state, parameter, "square_avg", "acc_delta")


def _adadelta(p: Tensor, g: Tensor, square: Tensor, moved: Tensor, *numbers: Any) -> Tensors:
    rate, rho, eps = numbers
    square = average(square, g * g, rho)
    delta = g * ((moved + eps) / (square + eps)).sqrt()
    return p - delta * rate, square, average(moved, delta * delta, rho)


def _fused_adadelta(p: Tensor, g: Tensor, *rest: Tensor) -> None:
    _ADADELTA_KERNEL(p, *rest, g)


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

    def plan(self, parameter: Tensor, state: State, group: Group) -> Plan:
        if not state:
            state.update(self._first_state(parameter))
        rate = group["lr"] / (1 + (advance(state) - 1) * group["lr_decay"])
        return Update(_adagrad, (rate, group["eps"]), None, group["weight_decay"]), (state["sum"],)

    def _first_state(self, parameter: Tensor) -> State:
        start = self.defaults["initial_accumulator_value"]
        total = ops.zeros(parameter.shape, parameter.dtype) + start
        return {"step": Tensor(0.0, ms.float32), "sum": total}


def _adagrad(p: Tensor, g: Tensor, total: Tensor, rate: Any, eps: Any) -> Tensors:
    total = total + g * g
    return p - g / (total.sqrt() + eps) * rate, total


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

    def plan(self, parameter: Tensor, state: State, group: Group) -> Plan:
        advance(state)
        optional = {"grad_avg": group["centered"], "momentum_buffer": group["momentum"]}
        names = "square_avg", *(name for name in optional if optional[name])
        numbers = group["lr"], group["alpha"], group["eps"], group["momentum"]
        rule = _centred_rmsprop if group["centered"] else _rmsprop
        return Update(rule, numbers, None, group["weight_decay"]), moments(state, parameter, *names)


def _rmsprop(p: Tensor, g: Tensor, square: Tensor, *rest: Any) -> Tensors:
    """MindSpore's kernel adds eps under the root, which is another rule."""
    square = average(square, g * g, rest[-3])
    moved = _move_by_spread(p, g, square, rest)
    return moved[:1] + (square,) + moved[1:]


def _centred_rmsprop(p: Tensor, g: Tensor, square: Tensor, mean: Tensor, *rest: Any) -> Tensors:
    square, mean = average(square, g * g, rest[-3]), average(mean, g, rest[-3])
    moved = _move_by_spread(p, g, square - mean * mean, rest)
    return moved[:1] + (square, mean) + moved[1:]


def _move_by_spread(p: Tensor, g: Tensor, spread: Tensor, rest: Any) -> Tensors:
    """`rest` is the velocity, if there is one, and then the numbers."""
    rate, _, eps, momentum = rest[-4:]
    direction = g / (spread.sqrt() + eps)
    if len(rest) == 4:
        return (p - direction * rate,)
    velocity = rest[0] * momentum + direction
    return p - velocity * rate, velocity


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

    def plan(self, parameter: Tensor, state: State, group: Group) -> Plan:
        if advance(state) == 1:
            state["step_size"] = ops.zeros_like(parameter) + group["lr"]
        numbers = *group["etas"], *map(float, group["step_sizes"])
        return Update(_rprop, numbers), moments(state, parameter, "prev", "step_size")


def _rprop(p: Tensor, g: Tensor, previous: Tensor, size: Tensor, *numbers: Any) -> Tensors:
    shrink, grow, smallest, largest = numbers
    agreement = g * previous
    size = ops.where(agreement > 0, size * grow, ops.where(agreement < 0, size * shrink, size))
    size = ops.clamp(size, smallest, largest)
    g = ops.where(agreement < 0, ops.zeros_like(g), g)
    return p - ops.sign(g) * size, g, size
