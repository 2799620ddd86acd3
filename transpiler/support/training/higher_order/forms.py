"""Fused operators, written again from operators whose higher derivatives are right.

Each takes the intercepted operation, the kernel's outputs and the kernel's operands.
"""

from __future__ import annotations

import math
from typing import Any

from mindspore import Tensor, ops

from ...core.engine import Tape
from ...nn.functions.recurrence import advance
from .operations import Operation, Tensors

_REDUCTIONS = {0: ops.sum, 1: ops.mean, 2: lambda loss: loss}


def log_softmax(_: Operation, outputs: Tensors, x: Tensor, axis: int) -> Tensor:
    exponentials, shifted = _exponentials(x, axis)
    return shifted - ops.log(exponentials.sum(axis, keepdims=True))


def softmax(_: Operation, outputs: Tensors, x: Tensor, axes: tuple[int, ...]) -> Tensor:
    exponentials = _exponentials(x, axes[0])[0]
    return exponentials / exponentials.sum(axes[0], keepdims=True)


def _exponentials(x: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    shifted = x - ops.amax(ops.stop_gradient(x), axis, True)
    return ops.exp(shifted), shifted


def group_norm(
    _: Operation, outputs: Tensors, x: Tensor, groups: int, weight: Any, bias: Any, eps: float
) -> Tensor:
    result = _standardized(x.reshape(x.shape[0], groups, -1), (2,), eps).reshape(x.shape)
    return result * _by_channel(weight, x) + _by_channel(bias, x)


def batch_norm(_: Operation, outputs: Tensors, x: Tensor, *operands: Any) -> Tensor:
    weight, bias, mean, variance, is_training, eps = operands[:6]
    if is_training:
        result = _standardized(x, (0, *range(2, x.ndim)), eps, "batch normalisation")
    else:
        result = (x - _by_channel(mean, x)) * ops.rsqrt(_by_channel(variance, x) + eps)
    return result * _by_channel(weight, x) + _by_channel(bias, x)


def _standardized(x: Tensor, axes: tuple[int, ...], eps: float, inexact: str = "") -> Tensor:
    """`inexact` names an operator whose third derivative PyTorch gets wrong."""
    centred = x - x.mean(axes, True)
    variance = (centred * centred).mean(axes, True)
    if inexact:
        variance = Tape.higher_order.unlike_pytorch(variance, 3, inexact)
    return centred * ops.rsqrt(variance + eps)


def _by_channel(values: Tensor, x: Tensor) -> Tensor:
    return values.reshape((-1,) + (1,) * max(x.ndim - 2, 0))


def prelu(_: Operation, outputs: Tensors, x: Tensor, weight: Tensor) -> Tensor:
    return ops.select(x > 0, x, x * _by_channel(weight, x))


def dropout(_: Operation, outputs: Tensors, x: Tensor, keep: float, *seeds: int) -> Tensor:
    return x * ((outputs[1] != 0).astype(x.dtype) / keep)


def channel_dropout(operation: Operation, outputs: Tensors, x: Tensor) -> Tensor:
    return dropout(operation, outputs, x, operation.header[0].keep_prob)


def max_pool_with_indices(_: Operation, outputs: Tensors, x: Tensor) -> Tensor:
    rows = (x.shape[0], x.shape[1], -1)
    chosen = ops.gather_elements(x.reshape(rows), 2, outputs[1].reshape(rows))
    return chosen.reshape(outputs[0].shape)


def max_pool(operation: Operation, outputs: Tensors, x: Tensor) -> Tensor:
    """The kernel keeps no indices, so one that does is run. It too takes the first of equals."""
    size, stride = (operation.attributes[name][-2:] for name in ("kernel_size", "strides"))
    covered = [(n - 1) * s + k for n, s, k in zip(outputs[0].shape[2:], stride, size)]
    rows, columns = (max(wanted - n, 0) for wanted, n in zip(covered, x.shape[2:]))
    if rows or columns:  # pad_mode="same"
        amounts = (columns // 2, columns - columns // 2, rows // 2, rows - rows // 2)
        x = ops.pad(x, amounts, value=-math.inf)
    pool = ops.MaxPool3DWithArgmax((1, *size), (1, *stride), 0)
    indices = pool(ops.stop_gradient(x).expand_dims(2))[1]
    return max_pool_with_indices(operation, (outputs[0], indices), x)


def binary_cross_entropy(
    _: Operation, outputs: Tensors, x: Tensor, target: Tensor, weight: Any, reduction: int
) -> Tensor:
    true, false = (ops.log(ops.clamp(p, min=1e-12)) for p in (x, 1 - x))
    return _reduced((target - 1) * false - target * true, weight, reduction)


def binary_cross_entropy_with_logits(
    _: Operation, outputs: Tensors, x: Tensor, target: Tensor, *options: Any
) -> Tensor:
    weight, positive, reduction = options
    factor = 1 if positive is None else 1 + (positive - 1) * target
    return _reduced((1 - target) * x + factor * _softplus(-x), weight, reduction)


def _softplus(x: Tensor) -> Tensor:
    """It neither overflows nor has a kink at 0."""
    shift = ops.stop_gradient(ops.relu(x))
    return shift + ops.log(ops.exp(-shift) + ops.exp(x - shift))


def _reduced(loss: Tensor, weight: Tensor | None, reduction: int) -> Tensor:
    return _REDUCTIONS[reduction](loss if weight is None else loss * weight)


def lstm(
    operation: Operation, outputs: Tensors, steps: Tensor, h: Tensor, c: Tensor, column: Tensor
) -> Tensors:
    """One direction of one layer, with its weights in one column."""
    gates = 4 * h.shape[-1]
    sizes = [gates * steps.shape[-1], gates * h.shape[-1]]
    has_bias = operation.attributes["has_bias"]
    from_input, from_hidden, *bias = ops.split(column.reshape(-1), sizes + [gates] * has_bias)
    weights = (None, from_hidden.reshape(gates, -1), None, None, None)
    state, hidden = [h[0], c[0]], []
    for step in ops.unbind(ops.dense(steps, from_input.reshape(gates, -1), *bias)):
        state = advance("LSTM", step, state, weights)
        hidden.append(state[0])
    return ops.stack(hidden), state[0].expand_dims(0), state[1].expand_dims(0)


def cumulative_product(
    _: Operation, outputs: Tensors, x: Tensor, axis: int, *flags: bool
) -> Tensor:
    """By doubling the reach of each element. The kernel's gradient divides, also by zero."""
    x, reach = x.swapaxes(axis, -1), 1
    while reach < x.shape[-1]:
        x, reach = ops.cat([x[..., :reach], x[..., reach:] * x[..., :-reach]], -1), 2 * reach
    return x.swapaxes(axis, -1)


def product(operation: Operation, outputs: Tensors, x: Tensor, axis: int | None, *_: Any) -> Tensor:
    rows = x.reshape(-1) if axis is None or x.ndim == 0 else x.movedim(axis, -1)
    last = cumulative_product(operation, outputs, rows, -1)[..., -1]
    return last.reshape(outputs[0].shape).astype(outputs[0].dtype)


def gaussian(x: Tensor) -> Tensor:
    """The slope of erf."""
    return ops.exp(-x * x) * Tensor(2 / math.sqrt(math.pi), x.dtype)


def base_slope(x: Tensor, exponent: Any) -> Tensor:
    exponent = exponent if isinstance(exponent, Tensor) else Tensor(exponent, x.dtype)
    # The lowered exponent stops at 0, or else 0 ** -1 would turn a constant's slope into NaN.
    return exponent * ops.pow(x, exponent - (exponent != 0).astype(exponent.dtype))


def exponent_slope(x: Tensor, exponent: Tensor) -> Tensor:
    return ops.pow(x, exponent) * ops.log(x.masked_fill(x == 0, 1))


def elu_slope(x: Tensor, alpha: float) -> Tensor:
    is_positive = x > 0
    return ops.select(is_positive, ops.ones_like(x), alpha * ops.exp(x.masked_fill(is_positive, 0)))


def gelu_slope(x: Tensor) -> Tensor:
    """Of the tanh form, as x * sigmoid(2 u)."""
    scale = 2 * math.sqrt(2 / math.pi)
    gate = ops.sigmoid(scale * x * (1 + 0.044715 * x * x))
    return gate + x * gate * (1 - gate) * scale * (1 + 3 * 0.044715 * x * x)


def hardswish_slope(x: Tensor) -> Tensor:
    return (x / 3 + 0.5).masked_fill(x <= -3, 0).masked_fill(x >= 3, 1)


def logit_slope(x: Tensor, eps: float) -> Tensor:
    slope = 1 / (x * (1 - x))
    return slope if eps < 0 else slope.masked_fill((x < eps) | (x > 1 - eps), 0)
