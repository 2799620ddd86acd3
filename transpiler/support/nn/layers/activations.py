"""Activation layers. They accept `inplace`, and always return a new tensor."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn, ops

from ...core.cell import Cell
from ...init import constant_
from ..functions.activations import (
    elu,
    gelu,
    hardshrink,
    hardswish,
    hardtanh,
    leaky_relu,
    log_sigmoid,
    log_softmax,
    mish,
    prelu,
    relu,
    relu6,
    rrelu,
    selu,
    softmax,
    softplus,
    softshrink,
    tanh,
    threshold,
)
from .weighted import new_parameter

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "GLU",
    "SELU",
    "Hardshrink",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Mish",
    "PReLU",
    "RReLU",
    "ReLU",
    "ReLU6",
    "SiLU",
    "Sigmoid",
    "Softmax",
    "Softmax2d",
    "Softmin",
    "Softplus",
    "Softshrink",
    "Softsign",
    "Tanh",
    "Tanhshrink",
    "Threshold",
]


class _Activation(Cell):
    def __init__(self, inplace: bool = False) -> None:
        super().__init__()
        self.inplace = inplace


class _AlongAxis(Cell):
    def __init__(self, dim: int | None = None) -> None:
        super().__init__()
        self.dim = dim


class ReLU(_Activation, nn.ReLU):
    def construct(self, input: Tensor) -> Tensor:
        return relu(input)


class ReLU6(_Activation, nn.ReLU6):
    def construct(self, input: Tensor) -> Tensor:
        return relu6(input)


class SiLU(_Activation, nn.SiLU):
    def construct(self, input: Tensor) -> Tensor:
        return ops.silu(input)


class Hardswish(_Activation, nn.HSwish):
    def construct(self, input: Tensor) -> Tensor:
        return hardswish(input)


class Hardsigmoid(_Activation, nn.HSigmoid):
    def construct(self, input: Tensor) -> Tensor:
        return ops.hardsigmoid(input)


class SELU(_Activation):
    def construct(self, input: Tensor) -> Tensor:
        return selu(input)


class Mish(_Activation):
    def construct(self, input: Tensor) -> Tensor:
        return mish(input)


class Sigmoid(Cell, nn.Sigmoid):
    def construct(self, input: Tensor) -> Tensor:
        return ops.sigmoid(input)


class Tanh(Cell, nn.Tanh):
    def construct(self, input: Tensor) -> Tensor:
        return tanh(input)


class Softsign(Cell):
    def construct(self, input: Tensor) -> Tensor:
        return ops.softsign(input)


class Tanhshrink(Cell):
    def construct(self, input: Tensor) -> Tensor:
        return input - tanh(input)


class LogSigmoid(Cell):
    def construct(self, input: Tensor) -> Tensor:
        return log_sigmoid(input)


class Softmax2d(Cell):
    def construct(self, input: Tensor) -> Tensor:
        return softmax(input, -3)


class LeakyReLU(_Activation, nn.LeakyReLU):
    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.negative_slope = negative_slope

    def construct(self, input: Tensor) -> Tensor:
        return leaky_relu(input, self.negative_slope)


class ELU(_Activation, nn.ELU):
    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.alpha = alpha

    def construct(self, input: Tensor) -> Tensor:
        return elu(input, self.alpha)


class CELU(_Activation):
    def __init__(self, alpha: float = 1.0, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.alpha = alpha

    def construct(self, input: Tensor) -> Tensor:
        return ops.celu(input, float(self.alpha))


class Hardtanh(_Activation):
    def __init__(self, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.min_val, self.max_val = min_val, max_val

    def construct(self, input: Tensor) -> Tensor:
        return hardtanh(input, self.min_val, self.max_val)


class Threshold(_Activation):
    def __init__(self, threshold: float, value: float, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.threshold, self.value = threshold, value

    def construct(self, input: Tensor) -> Tensor:
        return threshold(input, self.threshold, self.value)


class RReLU(_Activation):
    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.lower, self.upper = lower, upper

    def construct(self, input: Tensor) -> Tensor:
        return rrelu(input, self.lower, self.upper, self.training)


class GELU(Cell, nn.GELU):
    def __init__(self, approximate: str = "none") -> None:
        super().__init__()
        self.approximate = approximate

    def construct(self, input: Tensor) -> Tensor:
        return gelu(input, self.approximate)


class Softplus(Cell):
    def __init__(self, beta: float = 1.0, threshold: float = 20.0) -> None:
        super().__init__()
        self.beta, self.threshold = beta, threshold

    def construct(self, input: Tensor) -> Tensor:
        return softplus(input, self.beta, self.threshold)


class Hardshrink(Cell):
    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.lambd = lambd

    def construct(self, input: Tensor) -> Tensor:
        return hardshrink(input, self.lambd)


class Softshrink(Cell):
    def __init__(self, lambd: float = 0.5) -> None:
        super().__init__()
        self.lambd = lambd

    def construct(self, input: Tensor) -> Tensor:
        return softshrink(input, self.lambd)


class GLU(Cell, nn.GLU):
    def __init__(self, dim: int = -1) -> None:
        super().__init__()
        self.dim = dim

    def construct(self, input: Tensor) -> Tensor:
        return ops.glu(input, self.dim)


class Softmax(_AlongAxis, nn.Softmax):
    def construct(self, input: Tensor) -> Tensor:
        return softmax(input, self.dim)


class LogSoftmax(_AlongAxis, nn.LogSoftmax):
    def construct(self, input: Tensor) -> Tensor:
        return log_softmax(input, self.dim)


class Softmin(_AlongAxis):
    def construct(self, input: Tensor) -> Tensor:
        return softmax(-input, self.dim)


class PReLU(Cell):
    def __init__(
        self, num_parameters: int = 1, init: float = 0.25, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__()
        self.num_parameters, self.init = num_parameters, init
        self.weight = new_parameter((num_parameters,), dtype, device)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        constant_(self.weight, self.init)

    def construct(self, input: Tensor) -> Tensor:
        return prelu(input, self.weight)
