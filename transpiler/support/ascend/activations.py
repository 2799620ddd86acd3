"""Activations, each as one kernel of `mint`."""

from __future__ import annotations

import mindspore as ms
from mindspore import Tensor
from mindspore.mint.nn import functional as F

from ..nn.functions import activations as portable
from .limits import suits_kernels


def relu6(input: Tensor) -> Tensor:
    return F.relu6(input) if suits_kernels(input) else portable.relu6(input)


def leaky_relu(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    if suits_kernels(input):
        return F.leaky_relu(input, float(negative_slope))
    return portable.leaky_relu(input, negative_slope)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    return F.gelu(input, approximate=approximate)


def softplus(input: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    if suits_kernels(input):
        return F.softplus(input, beta, threshold)
    return portable.softplus(input, beta, threshold)


def log_sigmoid(input: Tensor) -> Tensor:
    return F.logsigmoid(input) if suits_kernels(input) else portable.log_sigmoid(input)


def tanh(input: Tensor) -> Tensor:
    return F.tanh(input) if suits_kernels(input) else portable.tanh(input)


def mish(input: Tensor) -> Tensor:
    is_supported = suits_kernels(input) and input.dtype != ms.bfloat16
    return F.mish(input) if is_supported else portable.mish(input)


def softmax_along(input: Tensor, axis: int) -> Tensor:
    return F.softmax(input, axis) if suits_kernels(input) else portable.softmax_along(input, axis)


def log_softmax_along(input: Tensor, axis: int) -> Tensor:
    if suits_kernels(input):
        return F.log_softmax(input, axis)
    return portable.log_softmax_along(input, axis)
