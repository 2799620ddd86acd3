"""Adam and its relatives."""

from __future__ import annotations

import math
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
from .optimizer import Group, State


class Adam(ElementwiseOptimizer):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        decoupled_weight_decay: bool = False,
        **hints: Any,
    ) -> None:
        super().__init__(
            params,
            hints,
            lr=lr,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            amsgrad=amsgrad,
            decoupled_weight_decay=decoupled_weight_decay,
        )

    def update(self, parameter: Tensor, gradient: Tensor, state: State, group: Group) -> None:
        step = advance(state, parameter, "exp_avg", "exp_avg_sq")
        beta1, beta2 = group["betas"]
        # With the bias corrections folded into these two, the rule is MindSpore's AdamWeightDecay.
        correction = math.sqrt(1 - beta2**step)
        rate, eps = group["lr"] * correction / (1 - beta1**step), group["eps"] * correction
        moments = state["exp_avg"], state["exp_avg_sq"]
        if not group["amsgrad"] and suits_kernels(parameter, *moments):
            decay = 0.0
            if group["decoupled_weight_decay"]:
                decay = group["weight_decay"] * (1 - beta1**step) / correction
            else:
                gradient = with_decay(gradient, parameter, group)
            options = map(scalar, (rate, beta1, beta2, eps, decay))
            kernel(ops.AdamWeightDecay)(parameter, *moments, *options, gradient)
            return
        mean, square = _average(_decay(parameter, gradient, group), state, group)
        if group["amsgrad"]:
            square = ops.maximum(state.get("max_exp_avg_sq", square), square)
            state["max_exp_avg_sq"] = square
        descend(parameter, mean / (square.sqrt() + eps), rate)


class AdamW(Adam):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        **hints: Any,
    ) -> None:
        super().__init__(
            params, lr, betas, eps, weight_decay, amsgrad, decoupled_weight_decay=True, **hints
        )


class Adamax(ElementwiseOptimizer):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        **hints: Any,
    ) -> None:
        super().__init__(params, hints, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay)

    def update(self, parameter: Tensor, gradient: Tensor, state: State, group: Group) -> None:
        step = advance(state, parameter, "exp_avg", "exp_inf")
        beta1, beta2 = group["betas"]
        gradient = with_decay(gradient, parameter, group)
        mean, peak = average_into(state["exp_avg"], gradient, beta1), state["exp_inf"]
        overwrite(peak, ops.maximum(peak * beta2, gradient.abs() + group["eps"]))
        descend(parameter, mean / peak, group["lr"] / (1 - beta1**step))


class NAdam(ElementwiseOptimizer):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        **hints: Any,
    ) -> None:
        super().__init__(
            params,
            hints,
            lr=lr,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            momentum_decay=momentum_decay,
            decoupled_weight_decay=decoupled_weight_decay,
        )

    def update(self, parameter: Tensor, gradient: Tensor, state: State, group: Group) -> None:
        step = advance(state, parameter, "exp_avg", "exp_avg_sq")
        beta1, beta2 = group["betas"]
        now, following = (
            beta1 * (1 - 0.96 ** (t * group["momentum_decay"]) / 2) for t in (step, step + 1)
        )
        product = float(state.get("mu_product", 1)) * now
        state["mu_product"] = Tensor(product, ms.float32)
        gradient = _decay(parameter, gradient, group)
        mean, square = _average(gradient, state, group)
        ahead = gradient * ((1 - now) / (1 - product))
        ahead = ahead + mean * (following / (1 - product * following))
        spread = (square / (1 - beta2**step)).sqrt() + group["eps"]
        descend(parameter, ahead / spread, group["lr"])


class RAdam(ElementwiseOptimizer):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        **hints: Any,
    ) -> None:
        super().__init__(
            params,
            hints,
            lr=lr,
            betas=betas,
            eps=eps,
            weight_decay=weight_decay,
            decoupled_weight_decay=decoupled_weight_decay,
        )

    def update(self, parameter: Tensor, gradient: Tensor, state: State, group: Group) -> None:
        step = advance(state, parameter, "exp_avg", "exp_avg_sq")
        beta1, beta2 = group["betas"]
        mean, square = _average(_decay(parameter, gradient, group), state, group)
        rate, correction = group["lr"] / (1 - beta1**step), 1 - beta2**step
        # The effective number of samples in the average of squares, now and in the limit.
        limit = 2 / (1 - beta2) - 1
        samples = limit - 2 * step * beta2**step / correction
        if samples <= 5:
            descend(parameter, mean, rate)
            return
        trust = (samples - 4) * (samples - 2) * limit / ((limit - 4) * (limit - 2) * samples)
        rate *= math.sqrt(trust * correction)
        descend(parameter, mean / (square.sqrt() + group["eps"]), rate)


def _decay(parameter: Tensor, gradient: Tensor, group: Group) -> Tensor:
    """Apply weight decay to the parameter or to the gradient, and return the gradient."""
    if not group["decoupled_weight_decay"]:
        return with_decay(gradient, parameter, group)
    descend(parameter, parameter, group["lr"] * group["weight_decay"])
    return gradient


def _average(gradient: Tensor, state: State, group: Group) -> tuple[Tensor, Tensor]:
    beta1, beta2 = group["betas"]
    mean = average_into(state["exp_avg"], gradient, beta1)
    return mean, average_into(state["exp_avg_sq"], ops.square(gradient), beta2)
