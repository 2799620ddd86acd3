"""Follows the memory layout that each tensor would have in PyTorch, which draws in memory order.

There `x.transpose(0, 1) + 1` is stored transposed, as its operand is. MindSpore stores every result
row by row. So once a seed is set, a dispatch mode notes the results for which the two differ.
"""

from __future__ import annotations

import atexit
import collections
import contextlib
import functools
from threading import current_thread, main_thread
from typing import Any, NamedTuple

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ..core.engine import compiling
from .layouts import memory_order, order_of

# MindSpore's operators whose results PyTorch lays out like their operands.
_ELEMENTWISE = frozenset(
    """
    Abs Add AddExt AddScalar Cast CeLU ClampScalar ClampTensor Cos Div Divs Elu EluExt Erf Exp Expm1
    GeLU GeluExt HSigmoid HSwish Identity LeakyReLUExt Log Log1p Maximum Minimum Mish Mul Muls Neg
    OnesLike Pow PowTensorScalar PReLU RealDiv Reciprocal ReLU ReLU6 Rsqrt SeLU Select Sigmoid SiLU
    Sin Softplus SoftplusExt Sqrt Square StopGradient Sub SubExt SubScalar Tanh ZerosLike
    Equal NotEqual Greater GreaterEqual Less LessEqual
    """.split()
)
# Those that keep the channels last, if an image has them so.
_ON_IMAGES = frozenset(
    """
    AdaptiveAvgPool2D AvgPool BatchNorm BiasAdd Concat Conv2D Conv2DTranspose GroupNorm MaxPool
    MaxPoolWithArgmaxV2 ResizeBilinearV2 ResizeNearestNeighborV2 UpsampleBilinear2D
    UpsampleNearest2D
    """.split()
)
_RESHAPING = frozenset(["Flatten", "Reshape"])
_CHANNELS_LAST = (0, 2, 3, 1)
_REMEMBERED = 64  # results, and a quarter as many views


class _Record(NamedTuple):
    memory: Any  # held, so that no other tensor gets its address
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def offset(self, position: int) -> int:
        """Where PyTorch has the element that MindSpore has at this position."""
        total = 0
        for size, stride in zip(self.shape[::-1], self.strides[::-1]):
            position, index = divmod(position, size)
            total += index * stride
        return total


_records: dict[int, _Record] = {}
_views: collections.deque[Tensor] = collections.deque(maxlen=_REMEMBERED // 4)


def strides_of(tensor: Tensor) -> tuple[int, ...]:
    tensor = _original(tensor)
    own = tuple(tensor.stride())
    record = _record_of(tensor)
    if record is None:
        return own
    strides = tuple(record.offset(step) for step in own)
    ends = zip(tensor.shape, own, strides)
    # A reshape that merges axes which lie apart makes PyTorch copy.
    is_view = all(record.offset(step * (size - 1)) == to * (size - 1) for size, step, to in ends)
    return strides if is_view else own


def contiguous(input: Tensor) -> Tensor:
    if compiling() or not input.is_contiguous() or order_of(input) is None:
        return input.contiguous()
    copy = ops.deepcopy(input)
    _records.pop(_address(copy), None)
    _remember(copy, tuple(copy.stride()))
    return copy


def after_seeding() -> None:
    """A mode belongs to its thread, and a graph knows no layouts."""
    # Bundled only with: dropout, kept, rand_like, randn_like, normal_like, uniform_like
    if ms.get_context("mode") == ms.PYNATIVE_MODE and current_thread() is main_thread():
        _start_tracking()


@functools.cache
def _start_tracking() -> None:
    # A mode that is still entered when Python exits aborts the process.
    atexit.register(_Tracker().__enter__().__exit__, None, None, None)


class _Tracker(ms.MsDispatchMode):
    def __ms_dispatch__(self, func: Any, args: Any, kwargs: Any = None) -> Any:
        result, name = func(*args), func.name
        if args and isinstance(args[0], ops.Primitive):  # an older operator, its name, its inputs
            args = args[2]
        first = result[0] if isinstance(result, tuple) and result else result
        if not _has_layout(first):
            return result
        if not first.is_contiguous():
            views = result if isinstance(result, tuple) else [result]
            _views.extendleft(view for view in views[:3] if order_of(view) is not None)
        elif name in _ELEMENTWISE:
            _follow_operands(first, [_original(v) for v in args if _has_layout(v)], name)
        elif name in _ON_IMAGES and first.ndim == 4:
            _follow_images(first, args[0] if name == "Concat" else args[:1])
        elif name in _RESHAPING and not args[0].is_contiguous():
            _follow_reshape(first, args[0])
        elif name == "Contiguous":  # so that it does not pass for the view that it copies
            _remember(first, tuple(first.stride()))
        return result


def _original(operand: Tensor) -> Tensor:
    """MindSpore swaps a view for a packed copy unseen, and only its values tell of which view."""
    for view in _views:
        is_alike = view.shape == operand.shape and view.dtype == operand.dtype != ms.bfloat16
        if not (is_alike and _is_plain(operand)):
            continue
        if np.array_equal(values := view.asnumpy(), operand.asnumpy()):
            # A symmetric or constant tensor equals its own transpose without being a copy of it.
            stored = values.transpose(memory_order(view.shape, view.stride()))
            if not np.array_equal(stored.ravel(), values.ravel()):
                return view
    return operand


def _address(tensor: Tensor) -> int:
    return int(tensor.untyped_storage().data_ptr())


def _has_layout(value: Any) -> bool:
    return isinstance(value, Tensor) and value.size > 1 and not value.is_meta


def _record_of(tensor: Tensor) -> _Record | None:
    if not (_records and tensor.size > 1):
        return None
    return _records.get(_address(tensor))


def _is_plain(tensor: Tensor) -> bool:
    return bool(tensor.is_contiguous()) and _record_of(tensor) is None


def _follow_operands(result: Tensor, operands: list[Tensor], name: str) -> None:
    if all(map(_is_plain, operands)):
        return
    if name == "Identity" and 0 not in (strides := strides_of(operands[0])):
        # A port changes a slice in place by way of a copy, which must keep the gaps.
        _note(result, strides)
    else:
        _note_order(result, memory_order(result.shape, *(_spread(t, result) for t in operands)))


def _spread(operand: Tensor, result: Tensor) -> list[int]:
    """Its strides once it is broadcast."""
    own = [step * (size > 1) for size, step in zip(operand.shape, strides_of(operand))]
    return [0] * (result.ndim - operand.ndim) + own


def _follow_images(result: Tensor, images: Any) -> None:
    orders = (memory_order(image.shape, strides_of(image)) for image in images)
    if all(order == _CHANNELS_LAST for order in orders):
        _note_order(result, _CHANNELS_LAST)


def _follow_reshape(result: Tensor, source: Tensor) -> None:
    """MindSpore copies in some cases where PyTorch, like NumPy, makes a view."""
    if _address(result) == _address(source):
        return
    unread = np.lib.stride_tricks.as_strided(np.zeros(1, np.int8), source.shape, strides_of(source))
    with contextlib.suppress(AttributeError):
        unread.shape = result.shape
        _note(result, unread.strides)


def _note_order(result: Tensor, order: tuple[int, ...]) -> None:
    strides, step = [0] * result.ndim, 1
    for axis in reversed(order):
        strides[axis], step = step, step * result.shape[axis]
    _note(result, tuple(strides))


def _note(result: Tensor, strides: tuple[int, ...]) -> None:
    if strides != tuple(result.stride()):
        _remember(result, strides)


def _remember(result: Tensor, strides: tuple[int, ...]) -> None:
    memory = result.untyped_storage()
    _records.setdefault(memory.data_ptr(), _Record(memory, result.shape, strides))
    if len(_records) > _REMEMBERED:
        del _records[next(iter(_records))]
