"""Real changes in place, for tensors that a caller, a container or another name also holds.

MindSpore's own in-place methods do nothing on CPU, and each mode has one way that works.
"""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import nn, ops

from ..core.engine import compiling
from ..core.overwriting import overwrite
from ..core.package import is_support_module
from ..training.grad_mode import enable_grad
from .filling import filled
from .scatter import index_put

__all__ = [
    "iadd",
    "imul",
    "in_place",
    "isub",
    "itruediv",
    "kept_data",
    "positions",
    "put_back",
    "set_data",
    "with_data",
    "with_item",
    "write",
    "write_data",
    "write_item",
]


def write(tensor: ms.Tensor, values: ms.Tensor) -> ms.Tensor:
    """Give `tensor` the contents of `values`, and their gradient."""
    if not isinstance(tensor, ms.Tensor):
        return tensor  # a container, whose item `with_item` has written to
    if isinstance(tensor, ms.Parameter):
        return write_data(tensor, values)
    values = _fitted(tensor, values)
    if compiling():
        tensor.copy_(values)
    elif tensor.ndim == 0:
        tensor[...] = values
    elif tensor.size > 0:
        tensor[:] = values
    return tensor


def write_data(tensor: ms.Tensor, values: ms.Tensor) -> ms.Tensor:
    """Give `tensor` the contents of `values`, unseen by autograd."""
    if compiling():
        ops.assign(tensor, ops.stop_gradient(values.astype(tensor.dtype)))
        return tensor
    return overwrite(tensor, _fitted(tensor, values))


def _fitted(tensor: ms.Tensor, values: Any) -> ms.Tensor:
    is_alike = isinstance(values, ms.Tensor) and values.shape == tensor.shape
    return values.astype(tensor.dtype) if is_alike or compiling() else filled(tensor, values)


def with_data(tensor: ms.Tensor, values: ms.Tensor) -> ms.Tensor:
    """`values`, with the gradient still going to `tensor` as if it had not changed."""
    values = ops.stop_gradient(values.astype(tensor.dtype))
    if not tensor.is_floating_point():
        return values
    with enable_grad():
        nothing = (tensor - ops.stop_gradient(tensor)).masked_fill(~ops.isfinite(tensor), 0)
        result = values + nothing
    return result


def set_data(tensor: ms.Tensor, values: ms.Tensor) -> None:
    """`tensor.data = values`. In a graph the shape must stay as it is."""
    if compiling():
        write_data(tensor, values)
    elif _has_graphs() and (tensor.shape, tensor.dtype) == (values.shape, values.dtype):
        overwrite(tensor, values)  # graphs that are already compiled keep the old memory
    else:
        tensor.data = values


def kept_data(tensor: ms.Tensor) -> ms.Tensor:
    """`tensor.data`, in a form that a later `set_data` leaves as it is."""
    data = ops.stop_gradient(tensor)
    return ops.deepcopy(data) if _has_graphs() else data


def _has_graphs() -> bool:
    return bool(ms.get_context("mode") == ms.GRAPH_MODE)


def with_item(items: Any, key: Any, values: ms.Tensor) -> Any:
    """A tensor with `values` at `key`, or the same container with that item written to."""
    if isinstance(items, ms.Tensor):
        return index_put(items, key, values)
    if isinstance(items, (list, tuple, dict)):
        write(items[key], values)
    else:
        items[key] = values
    return items


def write_item(items: Any, key: Any, values: ms.Tensor) -> ms.Tensor:
    """Write to `items[key]`, whether `items` is a tensor or holds tensors."""
    return write(items, with_item(items, key, values))[key]


def positions(tensor: ms.Tensor) -> ms.Tensor:
    """Each element's place in row-major order. A view of this says where its elements lie."""
    return ops.arange(tensor.numel()).reshape(tensor.shape)


def put_back(tensor: ms.Tensor, places: ms.Tensor, values: ms.Tensor) -> ms.Tensor:
    """`tensor` with `values` at the `places` that a view of its `positions` gives."""
    flat = index_put(tensor.reshape(-1), places.reshape(-1), values.reshape(-1))
    return flat.reshape(tensor.shape)


def iadd(target: Any, other: Any) -> Any:
    """`target += other`, in place for a tensor too."""
    if isinstance(target, ms.Tensor):
        return write(target, target + other)
    target += other
    return target


def isub(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, target - other)
    target -= other
    return target


def imul(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, ops.deepcopy(target) * other)
    target *= other
    return target


def itruediv(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, ops.deepcopy(target) / other)
    target /= other
    return target


class InPlace(nn.Cell):
    """A layer without weights that writes its result into its input."""

    def __init__(self, layer: nn.Cell) -> None:
        super().__init__()
        self.layer = layer

    def construct(self, x: ms.Tensor) -> ms.Tensor:
        written = write(x, self.layer(ops.deepcopy(x)))
        # In a graph, a cast of the tensor itself would read what it held before.
        return ops.deepcopy(written) if compiling() else written


def in_place(layer: nn.Cell, enabled: bool = True) -> nn.Cell:
    """A class from outside this package has its own reading of `inplace`, which its port keeps."""
    home = type(layer).__module__
    is_ours = home.startswith("mindspore.") or is_support_module(home)
    return InPlace(layer) if enabled and is_ours else layer
