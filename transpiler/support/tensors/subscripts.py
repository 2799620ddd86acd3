"""Subscripts with PyTorch's meaning, for the keys that MindSpore refuses or reads differently.

Those are ranges, NumPy values, byte masks, tensors with negative indices, masks beside other
indices, a number that a slice separates from an index tensor, and slices with a step.
"""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import ops

from ..core.engine import compiling
from .creation import as_tensor
from .empty_batches import constant_for, has_no_elements, tied_to

__all__ = ["get_item", "items_of", "span"]

# A graph cannot compile `is Ellipsis`.
ELLIPSIS = type(...)


def from_start(index: ms.Tensor, length: int) -> ms.Tensor:
    """Negative indices counted from the start. MindSpore gives them no gradient."""
    return ops.where(index < 0, index + length, index)


def span(*bounds: Any) -> Any:
    """`slice`, which a graph cannot work out where a bound mentions a tensor, as `len(x)` does."""
    start, stop = (None, bounds[0]) if len(bounds) == 1 else bounds[:2]
    step = bounds[2] if len(bounds) == 3 else None
    if compiling() and True in [isinstance(bound, ms.Tensor) for bound in bounds]:
        return {"start": start, "stop": stop, "step": step}  # a graph's slice cannot hold one
    return slice(start, stop, step)


def get_item(container: Any, key: Any) -> Any:
    """`container[key]`. Anything but a tensor is subscripted as usual."""
    if not isinstance(container, ms.Tensor):
        return container[key]
    basic, dims, indices = _separate(_entries(key), container.ndim)
    sliced = _sliced(container, basic)
    return _gather(sliced, dims, indices) if dims else sliced


def items_of(container: Any) -> Any:
    """What to assign to in place of `container`, if it may be empty or get NumPy's indices."""
    return _Items(container) if isinstance(container, ms.Tensor) else container


class _Items:
    def __init__(self, tensor: ms.Tensor) -> None:
        self.tensor = tensor

    def __getitem__(self, key: Any) -> Any:
        return get_item(self.tensor, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        entries = tuple(_entries(key))
        if self.tensor.size == 0:
            return
        if any(isinstance(entry, ms.Tensor) and entry.size == 0 for entry in entries):
            if getattr(value, "_requires_grad", False):
                self.tensor[...] = tied_to(self.tensor, value)
            return
        if isinstance(value, (np.ndarray, np.generic)):
            value = as_tensor(value, self.tensor.dtype)
        while isinstance(value, ms.Tensor) and value.shape[:1] == (1,):
            value = value.squeeze(0)  # it may have more of these axes than its place has
        self.tensor[entries if len(entries) != 1 else entries[0]] = value


def _entries(key: Any) -> list[Any]:
    """The parts of the key, with index tensors for all kinds of sequence."""
    if isinstance(key, list) and True in [_addresses_a_dimension(item) for item in key]:
        key = tuple(key)
    return [_entry(item) for item in (key if isinstance(key, tuple) else (key,))]


def _addresses_a_dimension(item: Any) -> bool:
    """A list with such an item stands for a tuple, and not for one sequence of indices."""
    return item is None or isinstance(item, (ELLIPSIS, slice, list, tuple, ms.Tensor))


def _entry(item: Any) -> Any:
    if item is None or isinstance(item, (ELLIPSIS, int, dict)):
        return item
    if isinstance(item, slice):
        return slice(_bound(item.start), _bound(item.stop), _bound(item.step))
    if isinstance(item, np.integer):
        return int(item)
    index = as_tensor(item)
    return index.astype(ms.bool_ if index.dtype in (ms.bool_, ms.uint8) else ms.int64)


def _bound(value: Any) -> Any:
    return int(value) if isinstance(value, (np.integer, ms.Tensor)) else value


def _dimensions_taken(entry: Any) -> int:
    if entry is None or isinstance(entry, (ELLIPSIS, bool)):
        return 0
    return int(entry.ndim) if isinstance(entry, ms.Tensor) and entry.dtype == ms.bool_ else 1


def _separate(entries: list[Any], ndim: int) -> tuple[list[Any], list[int], list[ms.Tensor]]:
    """A key without tensors, and the dimensions of its result that the tensors then index."""
    skipped = ndim - sum([_dimensions_taken(entry) for entry in entries])
    basic: list[Any] = []
    dims: list[int] = []
    indices: list[ms.Tensor] = []
    dim = 0
    for entry in entries:
        if isinstance(entry, ms.Tensor):
            if entry.dtype == ms.bool_ and entry.ndim == 0:
                basic, columns = basic + [None], [ops.nonzero(entry.reshape(1))[:, 0]]
            else:
                columns = list(ops.nonzero(entry).unbind(1)) if entry.dtype == ms.bool_ else [entry]
                basic = basic + [slice(None)] * len(columns)
            for column in columns:
                dims, indices, dim = dims + [dim], indices + [column], dim + 1
        elif isinstance(entry, ELLIPSIS):
            basic, dim = basic + [slice(None)] * skipped, dim + skipped
        else:
            basic = basic + [entry]
            if not _drops_dimension(entry):
                dim += 1
    return basic, dims, indices


def _sliced(input: ms.Tensor, key: list[Any]) -> ms.Tensor:
    """On CPU, the gradient of a slice fails if it is empty or steps along an inner dimension."""
    plain = tuple([slice(None) if _is_gathered(entry) else entry for entry in key])
    if has_no_elements(input):  # and a negative bound fails on an empty axis
        sliced = constant_for(_shape_under(input.shape, plain), 0, input.dtype, input)
    else:
        sliced = input[plain]
        if has_no_elements(sliced):
            sliced = constant_for(sliced.shape, 0, input.dtype, input)
    for dim, entry in enumerate([k for k in key if not _drops_dimension(k)]):
        if _is_gathered(entry):
            sliced = ops.gather(sliced, _places(entry, sliced.shape[dim]), dim)
    return sliced


def _is_gathered(entry: Any) -> bool:
    return isinstance(entry, dict) or (isinstance(entry, slice) and entry.step is not None)


def _places(entry: Any, length: int) -> ms.Tensor:
    if isinstance(entry, dict):
        start, stop, step = entry["start"], entry["stop"], entry["step"]
    else:
        start, stop, step = entry.start, entry.stop, entry.step
        if ops.isconstant((start, stop, step, length)):
            return _constant_places(start, stop, step, length)
    first = _within(0 if start is None else start, length)
    end = _within(length if stop is None else stop, length)
    return ops.range(first, ops.maximum(first, end), _as_place(1 if step is None else step))


def _within(bound: Any, length: int) -> ms.Tensor:
    place, end = _as_place(bound), _as_place(length)
    return ops.minimum(ops.maximum(ops.where(place < 0, place + end, place), 0), end)


def _as_place(number: Any) -> ms.Tensor:
    return (ops.zeros((), ms.int64) + number).long().reshape(())


@ms.constexpr(reuse_result=False)
def _constant_places(start: int | None, stop: int | None, step: int, length: int) -> ms.Tensor:
    return ms.Tensor(np.arange(length)[start:stop:step])


@ms.constexpr(reuse_result=False)
def _shape_under(shape: tuple[int, ...], key: Any) -> tuple[int, ...]:
    return tuple(np.broadcast_to(0, shape)[key].shape)


def _drops_dimension(entry: Any) -> bool:
    return isinstance(entry, int) and not isinstance(entry, bool)


def _gather(input: ms.Tensor, dims: list[int], indices: list[ms.Tensor]) -> ms.Tensor:
    others = [dim for dim in range(input.ndim) if dim not in dims]
    # Adding broadcasts the indices even where a graph does not know their shapes.
    zeros = ops.zeros_like(sum(indices))
    columns = [from_start(indices[i], input.shape[dims[i]]) + zeros for i in range(len(dims))]
    # The gradient of gather_nd needs indices of two dimensions at least.
    coordinates = ops.stack(columns, -1).unsqueeze(0)
    picked = ops.gather_nd(input.permute(dims + others), coordinates).squeeze(0)

    # The new dimensions stay in front, unless the old ones were neighbours.
    spanned = [dims[i] for i in range(len(dims)) if indices[i].ndim > 0]
    if not spanned:
        return picked
    before = len([dim for dim in others if dim < spanned[0]])
    if before == 0 or before < len([dim for dim in others if dim < spanned[-1]]):
        return picked
    order = list(range(picked.ndim))
    new = zeros.ndim
    return picked.permute(order[new : new + before] + order[:new] + order[new + before :])
