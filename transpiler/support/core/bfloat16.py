"""bfloat16 on CPU, where MindSpore has few kernels for it.

Each operator computes in float32 and rounds its result, which is also what PyTorch's do. A result
that needs a gradient stays float32, since the backward step of a subscript cannot be helped so.
"""

from __future__ import annotations

import atexit
import functools
import threading
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from .nested import map_tensors, tensors_in
from .user_code import user_place

# These take any dtype, and some must return or change the very memory that they are given.
_AS_THEY_ARE = (
    *("Assign", "BroadcastTo", "Cast", "Chunk", "Contiguous", "ExpandDims", "Flatten", "Inplace"),
    *("Narrow", "Reshape", "SelectExt", "SliceExt", "Split", "Squeeze", "StopGradient"),
    *("Transpose", "Unstack", "View"),
)


class _InFloat32(ms.MsDispatchMode):
    def __ms_dispatch__(self, func: Any, args: Any, kwargs: Any = None) -> Any:
        operands = tensors_in(args)
        if func.name.startswith(_AS_THEY_ARE) or all(t.dtype != ms.bfloat16 for t in operands):
            return func(*args)
        result = func(*map_tensors(args, lambda t: _cast(t, ms.bfloat16, ms.float32)))
        if any(t.ndim and t.dtype in (ms.float16, ms.float32) for t in operands):
            return result
        if any(t._requires_grad for t in tensors_in(result)):
            _warn_of_gradients()
            return result
        return map_tensors(result, lambda t: _cast(t, ms.float32, ms.bfloat16))


@functools.cache
def _warn_of_gradients() -> None:
    user_place().warn("on CPU, what is computed from bfloat16 is float32 if it needs a gradient")


def _cast(tensor: Tensor, old: Any, new: Any) -> Tensor:
    return ops.cast(tensor, new) if tensor.dtype == old else tensor


def prepare_for(dtype: Any) -> None:
    """A mode slows every operator down, so it waits for the first weight that needs it."""
    if dtype == ms.bfloat16 and threading.current_thread() is threading.main_thread():
        _start()


@functools.cache
def _start() -> None:
    if ms.get_context("device_target") == "CPU":
        # A mode that is still entered when Python exits aborts the process.
        atexit.register(_InFloat32().__enter__().__exit__, None, None, None)
