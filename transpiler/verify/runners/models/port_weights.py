"""Puts PyTorch's weights into the port, which may use MindSpore's own layers and their names."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import nn

from ..measures import mismatch
from ..members import BATCH_COUNTER, find_tensor, fits
from ..nested_values import dtype_name
from ..schema import Measured, Stored, Weight
from ..store import Store


def to_tensor(stored: Stored, store: Store) -> Any:
    tensor = ms.Tensor(store.get(stored["array"]))
    return tensor.astype(ms.bfloat16) if stored["dtype"] == "bfloat16" else tensor


def load_weights(net: Any, weights: list[Weight], store: Store) -> list[Measured]:
    """Returns a measure for each weight: no error, or why it does not fit."""
    measures: list[Measured] = []
    filled = set()
    for weight in weights:
        first = find_tensor(net, weight["names"][0])
        for name in weight["names"]:
            tensor = find_tensor(net, name)
            filled.add(id(tensor))
            if tensor is None and (weight["role"] == "attribute" or name.endswith(BATCH_COUNTER)):
                continue
            problem = _load(net, name, tensor, weight, store)
            if not problem and weight["role"] == "parameter" and tensor is not first:
                problem = f"is not the same parameter as {weight['names'][0]}"
            exact = Measured(name=name, error=0.0, rounding=None, threshold=0.0, problem=None)
            measures.append(mismatch(name, problem) if problem else exact)
    extra = [
        mismatch(name, "is not in the PyTorch model")
        for name, parameter in nn.Cell.parameters_and_names(net)
        if parameter.requires_grad and id(parameter) not in filled
    ]
    return measures + extra


def _load(net: Any, name: str, tensor: Any, weight: Weight, store: Store) -> str | None:
    if tensor is None:
        return "is missing"
    array, role = store.get(weight["value"]["array"]), weight["role"]
    if not fits(tensor.shape, array.shape):
        return f"has shape {tuple(tensor.shape)}, not {array.shape}"
    if isinstance(tensor, np.ndarray):
        tensor[...] = array
        return None
    value = ms.Tensor(array.reshape(tensor.shape))
    value = value if value.dtype == tensor.dtype else value.astype(tensor.dtype)
    if isinstance(tensor, ms.Parameter):
        tensor.set_data(value)
    else:
        tensor.assign_value(value)
    if role != "attribute" and dtype_name(tensor) != weight["value"]["dtype"]:
        return f"is {dtype_name(tensor)}, not {weight['value']['dtype']}"
    is_trained = isinstance(tensor, ms.Parameter) and tensor.requires_grad
    if role != "attribute" and is_trained != (role == "parameter"):
        return (
            "is trained, and PyTorch's is not" if is_trained else "is frozen, and PyTorch's is not"
        )
    return None
