"""Once a seed is set, a dispatch mode notes the results that PyTorch would store another way.

There `x.transpose(0, 1) + 1` is stored transposed, as its operand is. MindSpore stores every result
row by row.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
from threading import current_thread, main_thread
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ...core.engine import compiling
from ...core.user_code import user_place
from ..layouts import memory_order
from .operators import FOURIER, LIKE_OPERANDS, ON_IMAGES, RESHAPING, ROW_BY_ROW
from .records import (
    Strides,
    address,
    has_layout,
    is_row_by_row,
    note,
    note_order,
    note_result,
    note_view,
    strides_in_pytorch,
)

# Those that a model's weights were given
_formats: set[str] = set()


def strides_of(tensor: Tensor) -> tuple[int, ...]:
    """For a draw, so a doubt matters now."""
    strides = strides_in_pytorch(tensor)
    is_unseen = current_thread() is not main_thread() and _start_tracking.cache_info().currsize
    if (strides is None or is_unseen) and sum(size > 1 for size in tensor.shape) > 1:
        user_place().warn(
            "the port cannot tell how PyTorch would store this tensor, so its random numbers may "
            "land on other elements; to compare the two, make it .contiguous() on both sides"
        )
    return strides or tuple(tensor.stride())


def contiguous(input: Tensor) -> Tensor:
    if compiling() or input.is_meta or is_row_by_row(input.shape, strides_in_pytorch(input)):
        return input.contiguous()
    return stored_in(input, tuple(range(input.ndim)))


def stored_in(tensor: Tensor, order: tuple[int, ...] | None) -> Tensor:
    """A copy that counts as having its axes in this order in memory, or in doubt for None."""
    copy = ops.deepcopy(tensor.contiguous())
    if order is None:
        note(copy, None)
    else:
        note_order(copy, order)
    return copy


def channels_last(rank: int) -> tuple[int, ...]:
    return (0, *range(2, rank), 1)


def in_format(value: Any, memory_format: str) -> Any:
    if compiling():
        return value
    is_last = memory_format.startswith("channels_last")
    if not isinstance(value, Tensor):
        _formats.update([memory_format] * is_last)
    elif is_last or memory_format.startswith("contiguous"):
        return stored_in(value, channels_last(value.ndim) if is_last else tuple(range(value.ndim)))
    return value


def after_seeding() -> None:
    """A mode belongs to its thread. It does not see what a graph runs."""
    # Bundled only with: dropout, kept, rand_like, randn_like, normal_like, uniform_like
    if current_thread() is main_thread():
        _start_tracking()


@functools.cache
def _start_tracking() -> None:
    # A mode that is still entered when Python exits aborts the process.
    atexit.register(_Tracker().__enter__().__exit__, None, None, None)


class _Tracker(ms.MsDispatchMode):
    def __ms_dispatch__(self, func: Any, args: Any, kwargs: Any = None) -> Any:
        result = func(*args)
        if args and isinstance(args[0], ops.Primitive):  # an older operator, its name, its inputs
            args = args[2]
        first, *others = result if isinstance(result, (tuple, list)) and result else [result]
        if has_layout(first):
            _follow(func.name, args, first)
        for other in filter(has_layout, others[:2]):
            note_result(other)
        return result


def _follow(name: str, args: Any, result: Tensor) -> None:
    given = args[0] if args and isinstance(args[0], (tuple, list)) else args
    operands = [value for value in given if has_layout(value)]
    is_view = operands and name != "Contiguous" and address(result) == address(operands[0])
    if is_view and not (name in LIKE_OPERANDS and result.is_contiguous()):
        note_view(result)
        return
    if result.ndim > 1 and operands and name not in ROW_BY_ROW:
        _follow_operator(name, args, operands, result)
    note_result(result)


def _follow_operator(name: str, args: Any, operands: list[Tensor], result: Tensor) -> None:
    if name == "Pow" and not has_layout(args[0]):
        pass  # PyTorch stores the powers of a number row by row
    elif name in LIKE_OPERANDS:
        _follow_operands(name, operands, result)
    elif name in ON_IMAGES:
        if result.ndim == 4:
            _follow_images(name, operands if name == "Concat" else operands[:1], result)
    elif name == "Gather" and args[2] != 0:
        pass  # along the first axis it may be a subscript, which keeps the order of the others
    elif name in RESHAPING:
        _follow_reshape(operands[0], result)
    elif not is_row_by_row(operands[0].shape, strides_in_pytorch(operands[0])) or (
        name in FOURIER and not _are_last(args[2], result.ndim)
    ):
        note(result, None)


def _are_last(axes: Any, rank: int) -> bool:
    listed = [axes] if isinstance(axes, int) else list(axes or ())
    return sorted(axis % rank for axis in listed) == list(range(rank - len(listed), rank))


def _follow_operands(name: str, operands: list[Tensor], result: Tensor) -> None:
    found = [strides_in_pytorch(operand) for operand in operands]
    if all(
        strides == tuple(t.stride()) and t.is_contiguous() for t, strides in zip(operands, found)
    ):
        return
    known = [_spread(t, strides, result) for t, strides in zip(operands, found) if strides]
    decides = found[0] and operands[0].shape == result.shape and 0 not in found[0]
    if None in found and not decides:
        note(result, None)
    elif name == "Identity" and decides:
        # A port changes a slice in place by way of a copy, which must keep the gaps.
        note(result, found[0])
    else:
        note_order(result, memory_order(result.shape, *known))


def _spread(operand: Tensor, strides: tuple[int, ...], result: Tensor) -> list[int]:
    """Its strides once it is broadcast."""
    own = [step * (size > 1) for size, step in zip(operand.shape, strides)]
    return [0] * (result.ndim - operand.ndim) + own


def has_channels_last(shape: tuple[int, ...], strides: Strides) -> bool:
    return strides is not None and memory_order(shape, strides) == channels_last(len(shape))


def _follow_images(name: str, images: list[Tensor], result: Tensor) -> None:
    found = [(image.shape, strides_in_pytorch(image)) for image in images]
    if all(has_channels_last(*image) for image in found):
        note_order(result, channels_last(4))
    elif any(strides is None for _, strides in found) or (_formats and name.startswith("Conv")):
        note(result, None)


def _follow_reshape(source: Tensor, result: Tensor) -> None:
    """MindSpore copies in some cases where PyTorch, like NumPy, makes a view."""
    strides = strides_in_pytorch(source)
    if strides is None:
        note(result, None)
        return
    unread = np.lib.stride_tricks.as_strided(np.zeros(1, np.int8), source.shape, strides)
    with contextlib.suppress(AttributeError):
        unread.shape = result.shape
        note(result, unread.strides)
