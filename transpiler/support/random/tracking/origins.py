"""Tells from its values which view, or which slice of one, a packed operand is a copy of."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from mindspore import Tensor

from ..layouts import memory_order

_STEPS = (1, 2, 3, 4)
_MOST_PLACES_TRIED = 4


def was_copied_from(operand: Tensor, view: Tensor) -> bool:
    if view.shape != operand.shape or view.dtype != operand.dtype:
        return False
    if not np.array_equal(values := view.asnumpy(), operand.asnumpy()):
        return False
    # A symmetric or constant tensor equals its own transpose without being a copy of it.
    order = memory_order(view.shape, view.stride())
    is_transposed = order != tuple(range(view.ndim))
    return not (is_transposed and np.array_equal(values.transpose(order).ravel(), values.ravel()))


def strides_as_part_of(operand: Tensor, whole: Tensor, strides: Sequence[int]) -> tuple[int, ...]:
    """Its strides if it is a slice of `whole`, which has `strides`. Otherwise nothing."""
    lengths = [size for size in operand.shape if size > 1]
    room = iter(whole.shape)
    fits = all(any(size >= length for size in room) for length in lengths)
    is_smaller = operand.size < whole.size or operand.ndim != whole.ndim
    if not (fits and is_smaller) or operand.dtype != whole.dtype:
        return ()
    part, values = operand.asnumpy().reshape(lengths), whole.asnumpy()
    inner = np.unravel_index(np.abs(part).argmax(), lengths)  # the value least likely to repeat
    if (part == part[inner]).all():
        return ()
    for flat in np.flatnonzero(values == part[inner])[:_MOST_PLACES_TRIED]:
        outer = np.unravel_index(flat, values.shape)
        for key in _slices_through(outer, values.shape, inner, lengths):
            if np.array_equal(values[key], part):
                steps = (s.step * to for s, to in zip(key, strides) if isinstance(s, slice))
                return tuple(next(steps) if size > 1 else 1 for size in operand.shape)
    return ()


def _slices_through(
    outer: Sequence[Any], shape: Sequence[int], inner: Sequence[Any], lengths: Sequence[int]
) -> Iterator[tuple[Any, ...]]:
    """Each key that gives a part of those lengths, with the element at `outer` at `inner`."""
    if not lengths:
        yield tuple(outer)
    elif len(shape) >= len(lengths):
        for step in _STEPS:
            start = outer[0] - inner[0] * step
            last = start + (lengths[0] - 1) * step
            if start >= 0 and last < shape[0]:
                for rest in _slices_through(outer[1:], shape[1:], inner[1:], lengths[1:]):
                    yield (slice(start, last + 1, step), *rest)
        for rest in _slices_through(outer[1:], shape[1:], inner, lengths):
            yield (outer[0], *rest)
