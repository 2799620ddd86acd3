"""The Python and NumPy values that any checkpoint may hold."""

from __future__ import annotations

import argparse
import collections
import datetime
import math
import pathlib
import re
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from .unpickling import CheckpointError, Global, callable_as, real_dict

_DTYPE_CODE = re.compile(r"[biufcSUO]\d{1,7}")
_RENAMED_MODULES = {
    "__builtin__": "builtins",
    "numpy._core.multiarray": "numpy.core.multiarray",
    "numpy._core.numeric": "numpy.core.numeric",
    "pathlib._local": "pathlib",
}


def find_value(module: str, name: str) -> Global | None:
    return _VALUES.get(f"{_RENAMED_MODULES.get(module, module)}.{name}")


def set_attributes(target: Any, state: Any) -> Any:
    """Restore what `object.__reduce_ex__` saves: a dict, or a pair of a dict and slot values."""
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    if attributes:
        vars(target).update(real_dict(attributes))
    for name, value in real_dict(slots or {}).items():
        if not isinstance(getattr(type(target), name, None), types.MemberDescriptorType):
            raise ValueError(f"{type(target).__name__} has no slot {name!r}")
        object.__setattr__(target, name, value)
    return target


def _as_bytes(data: Any = b"", encoding: str = "latin1") -> bytes:
    """Protocol 2 and Python 2 both hold bytes as text."""
    if isinstance(data, str) and encoding in ("latin1", "latin-1"):
        return data.encode("latin1")
    if isinstance(data, (bytes, bytearray)):
        return bytes(data)
    raise ValueError("expected bytes")


def _from_items(kind: Callable[..., Any]) -> Global:
    def build(items: Any = (), *rest: Any) -> Any:
        # A `range` would let a few bytes ask for any amount of memory.
        if not isinstance(items, (list, tuple, dict)):
            raise ValueError("expected a list of items")
        return kind(items, *rest)

    return Global(kind, call=build)


def _keep_metadata(mapping: Any, state: dict[str, Any]) -> Any:
    if "_metadata" in state:
        mapping._metadata = state["_metadata"]
    return mapping


def _default_dict(factory: Any = None) -> Any:
    if not any(factory is kind for kind in (None, dict, list, set, int, float, str, bool)):
        raise CheckpointError("it holds a defaultdict whose factory is not a built-in type")
    return collections.defaultdict(factory)


def _dtype(code: str, *_: Any) -> Any:
    if not _DTYPE_CODE.fullmatch(code):
        raise CheckpointError(f"it holds NumPy data of the unsupported type {code!r}")
    return np.dtype(code)


def _finish_dtype(dtype: Any, state: tuple[Any, ...]) -> Any:
    # NumPy trusts the rest of this state, and can be made to read bytes as pointers.
    return dtype.newbyteorder(state[1])


def _array(data: Any, dtype: Any, shape: tuple[int, ...], order: Any = "C") -> Any:
    if not isinstance(dtype, np.dtype):
        raise ValueError("an array has no dtype")
    if dtype.hasobject and isinstance(data, list):
        flat = np.empty(len(data), object)
        for position, item in enumerate(data):
            flat[position] = item
        return flat.reshape(shape)
    if math.prod(shape) == 0:
        return np.empty(shape, dtype)
    return np.frombuffer(bytearray(_as_bytes(data)), dtype).reshape(shape, order=order)


def _finish_array(_: Any, state: tuple[Any, ...]) -> Any:
    shape, dtype, is_fortran, data = state[-4:]
    return _array(data, dtype, shape, "F" if is_fortran else "C")


def _plain_object(kind: type) -> Global:
    return Global(kind, call=lambda: kind(), new=lambda: kind(), fill=set_attributes)


_NUMPY_TYPES = (
    *("bool_", "uint8", "int8", "int16", "int32", "int64"),
    *("float16", "float32", "float64", "ndarray"),
)
_SAFE_TO_CALL = (
    *(complex, range, slice),
    *(datetime.date, datetime.time, datetime.datetime, datetime.timedelta, datetime.timezone),
)
_VALUES: dict[str, Global] = {
    **{f"builtins.{kind.__name__}": Global(kind) for kind in (bool, int, float, str)},
    **{f"numpy.{name}": Global(getattr(np, name)) for name in _NUMPY_TYPES},
    **{f"{kind.__module__}.{kind.__name__}": Global(kind, call=kind) for kind in _SAFE_TO_CALL},
    **{
        f"{kind.__module__}.{kind.__name__}": _from_items(kind)
        for kind in (tuple, list, dict, set, frozenset, collections.deque, collections.Counter)
    },
    # Protocol 2 writes Python 2's names.
    "builtins.long": Global(int),
    "builtins.unicode": Global(str),
    "builtins.xrange": Global(range, call=range),
    "builtins.bytes": Global(bytes, call=_as_bytes),
    "builtins.bytearray": Global(bytearray, call=lambda *args: bytearray(_as_bytes(*args))),
    "_codecs.encode": callable_as(_as_bytes),
    "collections.OrderedDict": Global(
        collections.OrderedDict,
        call=_from_items(collections.OrderedDict).call,
        fill=_keep_metadata,
    ),
    "collections.defaultdict": Global(collections.defaultdict, call=_default_dict),
    "argparse.Namespace": _plain_object(argparse.Namespace),
    "types.SimpleNamespace": _plain_object(types.SimpleNamespace),
    "pathlib.PosixPath": callable_as(pathlib.Path),
    "pathlib.WindowsPath": callable_as(pathlib.Path),
    "pathlib.PurePosixPath": callable_as(pathlib.PurePosixPath),
    "numpy.dtype": Global(np.dtype, call=_dtype, fill=_finish_dtype),
    "numpy.core.multiarray._reconstruct": Global(
        object(), call=lambda *_: np.empty(0), fill=_finish_array
    ),
    "numpy.core.multiarray.scalar": callable_as(lambda dtype, data: _array(data, dtype, ())[()]),
    "numpy.core.numeric._frombuffer": callable_as(_array),
}
