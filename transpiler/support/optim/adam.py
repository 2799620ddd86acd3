"""Adam and its relatives."""

from __future__ import annotations

import math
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

_ADAM_KERNEL = ops.AdamWeightDecay()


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
        rule = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        kind = {"amsgrad": amsgrad, "decoupled_weight_decay": decoupled_weight_decay}
        super().__init__(params, hints, **rule, **kind)

    def plan(self, parameter: Tensor, state: State, group: Group) -> Plan:
        step, (beta1, beta2) = advance(state), map(float, group["betas"])
        # With the bias corrections folded into these two, the rule is MindSpore's AdamWeightDecay.
        correction = math.sqrt(1 - beta2**step)
        rate, eps = group["lr"] * correction / (1 - beta1**step), group["eps"] * correction
        penalty, decay = _decays(group)
        numbers = rate, beta1, beta2, eps, decay * (1 - beta1**step) / correction
        averages = moments(state, parameter, "exp_avg", "exp_avg_sq")
        if group["amsgrad"]:
            peak = moments(state, parameter, "max_exp_avg_sq")
            return Update(_amsgrad, numbers, None, penalty), averages + peak
        return Update(_adam, numbers, _fused_adam, penalty), averages


def _adam(p: Tensor, g: Tensor, mean: Tensor, square: Tensor, *numbers: Any) -> Tensors:
    rate, beta1, beta2, eps, decay = numbers
    mean, square = average(mean, g, beta1), average(square, g * g, beta2)
    return p - (mean / (square.sqrt() + eps) + p * decay) * rate, mean, square


def _fused_adam(p: Tensor, g: Tensor, *rest: Tensor) -> None:
    _ADAM_KERNEL(p, *rest, g)


def _amsgrad(p: Tensor, g: Tensor, mean: Tensor, square: Tensor, *rest: Any) -> Tensors:
    peak, rate, beta1, beta2, eps, decay = rest
    mean, square = average(mean, g, beta1), average(square, g * g, beta2)
    peak = ops.maximum(peak, square)
    return p - (mean / (peak.sqrt() + eps) + p * decay) * rate, mean, square, peak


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


class SparseAdam(ElementwiseOptimizer):
    """Adam on the rows of an embedding that a step used, to judge by their dense gradient."""

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, {"maximize": maximize}, lr=lr, betas=betas, eps=eps)

    def plan(self, parameter: Tensor, state: State, group: Group) -> Plan:
        step, (beta1, beta2) = advance(state), group["betas"]
        rate = group["lr"] * math.sqrt(1 - beta2**step) / (1 - beta1**step)
        update = Update(_sparse_adam, (rate, beta1, beta2, group["eps"], 0.0))
        return update, moments(state, parameter, "exp_avg", "exp_avg_sq")


def _sparse_adam(p: Tensor, g: Tensor, mean: Tensor, square: Tensor, *numbers: Any) -> Tensors:
    is_used = (g != 0).any(1, True)
    updated = _adam(p, g, mean, square, *numbers)
    return tuple([ops.where(is_used, new, old) for new, old in zip(updated, (p, mean, square))])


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

    def plan(self, parameter: Tensor, state: State, group: Group) -> Plan:
        step, (beta1, beta2) = advance(state), group["betas"]
        numbers = group["lr"] / (1 - beta1**step), beta1, beta2, group["eps"]
        update = Update(_adamax, numbers, None, group["weight_decay"])
        return update, moments(state, parameter, "exp_avg", "exp_inf")


def _adamax(p: Tensor, g: Tensor, mean: Tensor, peak: Tensor, *numbers: Any) -> Tensors:
    rate, beta1, beta2, eps = numbers
    mean, peak = average(mean, g, beta1), ops.maximum(peak * beta2, g.abs() + eps)
    return p - mean / peak * rate, mean, peak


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

    def plan(self, parameter: Tensor, state: State, group: Group) -> Plan:
        step, (beta1, beta2) = advance(state), group["betas"]
        now, following = (
            beta1 * (1 - 0.96 ** (t * group["momentum_decay"]) / 2) for t in (step, step + 1)
        )
        product = keep_number(state, "mu_product", kept_number(state, "mu_product", 1) * now)
        shares = (1 - now) / (1 - product), following / (1 - product * following)
        penalty, decay = _decays(group)
        numbers = group["lr"], beta1, beta2, group["eps"], decay, 1 - beta2**step, *shares
        averages = moments(state, parameter, "exp_avg", "exp_avg_sq")
        return Update(_nadam, numbers, None, penalty), averages


def _nadam(p: Tensor, g: Tensor, mean: Tensor, square: Tensor, *numbers: Any) -> Tensors:
    rate, beta1, beta2, eps, decay, correction, of_gradient, of_mean = numbers
    mean, square = average(mean, g, beta1), average(square, g * g, beta2)
    direction = (g * of_gradient + mean * of_mean) / ((square / correction).sqrt() + eps)
    return p - (direction + p * decay) * rate, mean, square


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

    def plan(self, parameter: Tensor, state: State, group: Group) -> Plan:
        step, (beta1, beta2) = advance(state), group["betas"]
        rate, correction = group["lr"] / (1 - beta1**step), 1 - beta2**step
        # The effective number of samples in the average of squares, now and in the limit.
        limit = 2 / (1 - beta2) - 1
        samples = limit - 2 * step * beta2**step / correction
        if samples > 5:
            trust = (samples - 4) * (samples - 2) * limit / ((limit - 4) * (limit - 2) * samples)
            rate *= math.sqrt(trust * correction)
        penalty, decay = _decays(group)
        numbers = rate, beta1, beta2, group["eps"], decay * group["lr"] / rate if rate else 0.0
        rule, kernel = (_adam, _fused_adam) if samples > 5 else (_mean_only, None)
        averages = moments(state, parameter, "exp_avg", "exp_avg_sq")
        return Update(rule, numbers, kernel, penalty), averages


def _mean_only(p: Tensor, g: Tensor, mean: Tensor, square: Tensor, *numbers: Any) -> Tensors:
    rate, beta1, beta2, _, decay = numbers
    mean = average(mean, g, beta1)
    return p - (mean + p * decay) * rate, mean, average(square, g * g, beta2)


def _decays(group: Group) -> tuple[float, float]:
    """The weight decay that joins the gradient, and that which acts on the parameter."""
    amount = group["weight_decay"]
    return (0.0, amount) if group["decoupled_weight_decay"] else (amount, 0.0)
