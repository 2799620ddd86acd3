"""Tensors that share the memory of an array or of another tensor."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import ops

from ..core.engine import compiling
from ..core.overwriting import is_assignable, known_assignable

__all__ = ["detached_state", "from_numpy", "shared_parameter"]


def from_numpy(array: Any) -> ms.Tensor:
    """A tensor on the array's own memory. `ms.from_numpy` copies one that is not contiguous."""
    return ms.from_numpy(array) if compiling() else _on_memory_of(array)


def _on_memory_of(array: Any) -> ms.Tensor:
    if not isinstance(array, np.ndarray) or array.flags.c_contiguous or min(array.strides) < 0:
        return ms.from_numpy(array)
    steps = tuple(stride // array.itemsize for stride in array.strides)
    if any(stride % array.itemsize for stride in array.strides):
        raise ValueError("the strides of the array are no multiples of its item size")
    length = 1 + sum((size - 1) * step for size, step in zip(array.shape, steps))
    spanned = np.lib.stride_tricks.as_strided(array, (length,), (array.itemsize,))
    return ops.auto_generate.as_strided(ms.from_numpy(spanned), array.shape, steps, 0)


def shared_parameter(data: ms.Tensor, requires_grad: bool = True) -> ms.Parameter:
    """A Parameter on the memory of `data`, which `ms.Parameter` would copy. A view is copied."""
    with ms._no_grad():
        if not (data.size and data.dtype != ms.bfloat16 and is_assignable(data)):
            return ms.Parameter(ops.stop_gradient(data), requires_grad=requires_grad)
        # Given a keyword, it would copy even a tensor that nothing else holds.
        parameter = ms.Parameter(ops.stop_gradient(data), None, requires_grad)
        parameter.data = ops.stop_gradient(data)
    return known_assignable(parameter)


def detached_state(state: Any) -> Any:
    """A `state_dict` whose weights pass no gradient. MindSpore lists the parameters themselves."""
    for key, weight in state.items() if isinstance(state, dict) else ():
        if isinstance(weight, ms.Parameter) and weight.requires_grad and not weight.is_meta:
            state[key] = ms.Parameter(ms.Tensor(0.0), weight.name, requires_grad=False)
            state[key].data = ops.stop_gradient(weight)
    return state
