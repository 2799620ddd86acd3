"""What is remembered of recent tensors: the strides that they would have in PyTorch."""

from __future__ import annotations

import collections
from typing import Any, NamedTuple, Optional

import mindspore as ms
from mindspore import Tensor

from ..layouts import memory_order
from .origins import strides_as_part_of, was_copied_from

Strides = Optional[tuple[int, ...]]  # None if they are in doubt

_REMEMBERED = 64  # results of each sort, and a quarter as many views
_MOST_RECORDS, _MOST_HELD = 4096, 2**28
_SLICED_WITHIN = 256  # operators


class _Record(NamedTuple):
    memory: Any  # held, so that no other tensor gets its address
    shape: tuple[int, ...]
    strides: Strides


class _Seen(NamedTuple):
    tensor: Tensor
    strides: Strides
    time: int


class _History:
    def __init__(self) -> None:
        self.time = 0
        self.held = 0  # bytes, by the records
        self.results: dict[int, Any] = {}  # by address, whatever their layout
        self.records: dict[int, _Record] = {}  # of those that PyTorch stores another way
        self.views: collections.deque[_Seen] = collections.deque(maxlen=_REMEMBERED // 4)
        self.plain_views: collections.deque[_Seen] = collections.deque(maxlen=2)
        self.computed: collections.deque[_Seen] = collections.deque(maxlen=_REMEMBERED // 8)


_history = _History()


def has_layout(value: Any) -> bool:
    return isinstance(value, Tensor) and value.size > 1 and not value.is_meta


def address(tensor: Tensor) -> int:
    return int(tensor.untyped_storage().data_ptr())


def is_row_by_row(shape: tuple[int, ...], strides: Strides) -> bool:
    return strides is not None and memory_order(shape, strides) == tuple(range(len(shape)))


def _recorded_strides(tensor: Tensor) -> Strides:
    own = tuple(tensor.stride())
    record = _history.records.get(address(tensor)) if _history.records and tensor.size > 1 else None
    if record is None:
        return own
    if record.strides is None:
        return None
    axes = list(zip(record.shape, record.strides))[::-1]

    def offset(position: int) -> int:
        """Where PyTorch has the element that MindSpore has at this position."""
        total = 0
        for size, stride in axes:
            position, index = divmod(position, size)
            total += index * stride
        return total

    strides = tuple(map(offset, own))
    ends = zip(tensor.shape, own, strides)
    # A reshape that merges axes which lie apart makes PyTorch copy.
    is_view = all(offset(step * (size - 1)) == to * (size - 1) for size, step, to in ends)
    return strides if is_view else own


def strides_in_pytorch(operand: Tensor) -> Strides:
    """MindSpore swaps a view for a packed copy unseen, and only its values tell of which view."""
    if not _may_be_a_copy(operand):
        return _recorded_strides(operand)
    for view in sorted([*_history.views, *_history.plain_views], key=lambda seen: -seen.time):
        if was_copied_from(operand, view.tensor):
            return view.strides
    for whole in (*_history.computed, *_history.views):
        if _history.time - whole.time < _SLICED_WITHIN:
            found = strides_as_part_of(
                operand, whole.tensor, whole.strides or whole.tensor.stride()
            )
            if found:
                return whole.strides and found
    return tuple(operand.stride())


def _may_be_a_copy(operand: Tensor) -> bool:
    if not (_history.views or _history.computed):
        return False
    if operand.is_meta or operand.dtype == ms.bfloat16 or not operand.is_contiguous():
        return False
    place = address(operand)
    is_known = place in _history.results or place in _history.records
    return not is_known and sum(size > 1 for size in operand.shape) > 1


def note_result(result: Tensor) -> None:
    _history.time += 1
    memory = result.untyped_storage()
    _history.results[memory.data_ptr()] = memory
    if len(_history.results) > _REMEMBERED:
        del _history.results[next(iter(_history.results))]


def note_view(view: Tensor) -> None:
    _history.time += 1
    seen = _Seen(view, _recorded_strides(view), _history.time)
    if is_row_by_row(view.shape, seen.strides):
        _history.plain_views.appendleft(seen)
    else:
        _history.views.appendleft(seen)


def note(result: Tensor, strides: Strides) -> None:
    """`result` is packed, and has memory of its own."""
    memory, records = result.untyped_storage(), _history.records
    _forget(memory.data_ptr())
    if strides != tuple(result.stride()):
        records[memory.data_ptr()] = _Record(memory, result.shape, strides)
        _history.held += memory.nbytes()
    while len(records) > _MOST_RECORDS or (
        len(records) > _REMEMBERED and _history.held > _MOST_HELD
    ):
        _forget(next(iter(records)))
    if not is_row_by_row(result.shape, strides):
        _history.computed.appendleft(_Seen(result, strides, _history.time))


def note_order(result: Tensor, order: tuple[int, ...]) -> None:
    strides, step = [0] * result.ndim, 1
    for axis in reversed(order):
        strides[axis], step = step, step * result.shape[axis]
    note(result, tuple(strides))


def _forget(place: int) -> None:
    if record := _history.records.pop(place, None):
        _history.held -= record.memory.nbytes()
