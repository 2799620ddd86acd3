"""What layers with a weight and a bias have in common."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import Parameter, ops

from ... import init

__all__ = ["seeded"]


def new_parameter(shape: tuple[int, ...], dtype: Any = None, device: Any = None) -> Parameter:
    sizes = tuple(int(size) for size in shape)
    return Parameter(ops.zeros(sizes, ms.float32 if dtype is None else dtype))


def reset_uniform(weight: Parameter, bias: Parameter | None, fan_in: int) -> None:
    bound = 1 / math.sqrt(fan_in) if fan_in else 0
    init.uniform_(weight, -bound, bound)
    if bias is not None:
        init.uniform_(bias, -bound, bound)


def seeded(layer_class: Any, *args: Any, **kwargs: Any) -> Any:
    """MindSpore's own layer, with the weights that PyTorch's would draw."""
    layer = layer_class(*args, weight_init="zeros", bias_init="zeros", **kwargs)
    layer.init_parameters_data()
    reset_uniform(layer.weight, layer.bias, init.fans(layer.weight)[0])
    return layer


def reset_affine(weight: Parameter | None, bias: Parameter | None) -> None:
    if weight is not None:
        init.ones_(weight)
    if bias is not None:
        init.zeros_(bias)
