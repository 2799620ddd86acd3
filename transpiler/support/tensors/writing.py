"""Real changes in place, for tensors that a caller, a container or another name also holds.

MindSpore's own in-place methods do nothing on CPU, and each mode has one way that works.
"""

from __future__ import annotations

import weakref
from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.engine import compiling, has_graphs
from ..core.naming import named_tensors
from ..core.overwriting import overwrite, replace_data
from ..core.user_code import user_place
from ..training.grad_mode import enable_grad, is_grad_enabled
from ..training.gradients import claim, requires_grad_
from .filling import filled
from .scatter import index_put

__all__ = [
    "cast_or_same",
    "change_shape",
    "copy_if_tensor",
    "detach_in_place",
    "kept_data",
    "positions",
    "put_back",
    "set_data",
    "set_item",
    "with_data",
    "with_item",
    "write",
    "write_data",
    "write_item",
    "write_output",
]

# What `set_data` has moved into a tensor's memory, by that tensor's id
_lodgers: weakref.WeakValueDictionary[int, ms.Tensor] = weakref.WeakValueDictionary()


def write(tensor: ms.Tensor, values: ms.Tensor) -> ms.Tensor:
    """Give `tensor` the contents of `values`, and their gradient."""
    if not isinstance(tensor, ms.Tensor):
        return tensor  # a container, whose item `with_item` has written to
    if isinstance(tensor, ms.Parameter):
        if not compiling():
            warn_if_gradient_is_lost(values)
        return write_data(tensor, values)
    values = _fitted(tensor, values)
    if compiling():
        tensor.copy_(values)
        return tensor
    # Bundled only with: replace_grad
    claim(tensor)
    if not is_recorded(tensor, values):
        overwrite(tensor, values)  # A recorded assignment would give it memory of its own.
    elif tensor.ndim == 0:
        tensor[...] = values
    elif tensor.size > 0:
        tensor[:] = values
    return tensor


def warn_if_gradient_is_lost(values: Any) -> None:
    """A buffer is a Parameter here, which cannot take on the history of what it is given."""
    if getattr(values, "_requires_grad", False) and is_grad_enabled():
        user_place().warn(
            "this buffer drops the gradient of the value that it gets; if the loss reads the "
            "buffer, give it a new tensor with `=` instead, and if not, detach the value"
        )


def write_data(tensor: ms.Tensor, values: ms.Tensor) -> ms.Tensor:
    """Give `tensor` the contents of `values`, unseen by autograd."""
    if isinstance(tensor, (list, tuple, dict)):
        return tensor  # `with_item` has written to its item
    if compiling():
        ops.assign(tensor, ops.stop_gradient(values.astype(tensor.dtype)))
        return tensor
    # Bundled only with: replace_grad
    claim(tensor)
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


def set_data(tensor: Any, values: Any) -> None:
    """`tensor.data = values`. In a graph the shape must stay as it is."""
    if not isinstance(tensor, ms.Tensor):
        tensor.data = values
    elif compiling():
        write_data(tensor, values)
    elif has_graphs() and (tensor.shape, tensor.dtype) == (values.shape, values.dtype):
        _take_in(tensor, values)
    else:
        replace_data(tensor, values)
        tensor._may_be_view = True


def may_be_view(tensor: Any) -> bool:
    """If so, a fused kernel would update a copy of it."""
    return False if compiling() else hasattr(tensor, "_may_be_view")


def _take_in(tensor: ms.Tensor, values: ms.Tensor) -> None:
    """Graphs keep the old memory, so the two come to share that, until the next assignment."""
    lodger = _lodgers.pop(id(tensor), None)
    with ms._no_grad():
        if lodger is not None and lodger is not values:
            lodger.data = ops.deepcopy(lodger)
        overwrite(tensor, values)
        if values is not tensor and _can_move(values):
            values.data = tensor.data
            _lodgers[id(tensor)] = values


def _can_move(tensor: ms.Tensor) -> bool:
    """A model's own weight stays where its graphs expect it. A copy in a `state_dict` need not."""
    if isinstance(tensor, ms.Parameter):
        return named_tensors.get(tensor.name) is not tensor
    return not tensor._requires_grad


def cast_or_same(cast: ms.Tensor, tensor: ms.Tensor) -> ms.Tensor:
    """A cast that changes nothing gives the tensor itself, where MindSpore would copy a view."""
    is_same = cast.dtype == tensor.dtype and (compiling() or tensor.is_contiguous())
    return tensor if is_same else cast


def change_shape(tensor: ms.Tensor, reshaped: ms.Tensor) -> ms.Tensor:
    """What `unsqueeze_` and its like do to a tensor that others hold too."""
    if tensor._requires_grad and is_grad_enabled():
        user_place().warn("this tensor has a gradient, so its other names keep the old shape")
        return reshaped
    replace_data(tensor, reshaped)
    return tensor


def kept_data(tensor: ms.Tensor) -> ms.Tensor:
    """`tensor.data`, in a form that a later `set_data` leaves as it is."""
    data = ops.stop_gradient(tensor)
    return ops.deepcopy(data) if has_graphs() else data


def copy_if_tensor(value: Any) -> Any:
    return ops.deepcopy(value) if isinstance(value, ms.Tensor) else value


def detach_in_place(tensor: ms.Tensor) -> ms.Tensor:
    """`detach_` on a tensor that others hold too, which freezes a parameter."""
    if tensor._is_leaf:
        return requires_grad_(tensor, False) if tensor._requires_grad else tensor
    user_place().warn("this tensor is detached only here, and its other names keep their history")
    return ops.stop_gradient(tensor)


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


def set_item(items: Any, key: Any, values: Any) -> None:
    """`items[key] = values`, which also reaches the tensors that share the memory of `items`."""
    if isinstance(items, ms.Tensor) and not is_recorded(items, values):
        with ms._no_grad():
            items[key] = values
    else:
        items[key] = values


def write_output(out: Any, values: Any) -> Any:
    """Fill the tensor, or the tuple of them, that a call got as `out`. It takes on their shape."""
    if not isinstance(out, ms.Tensor):
        return tuple([write_output(part, value) for part, value in zip(out, values)])
    if out.shape == values.shape or compiling():
        return write(out, values)
    replace_data(out, ops.deepcopy(values.astype(out.dtype)))
    return out


def is_recorded(tensor: ms.Tensor, values: Any) -> bool:
    return is_grad_enabled() and (tensor._requires_grad or getattr(values, "_requires_grad", False))
