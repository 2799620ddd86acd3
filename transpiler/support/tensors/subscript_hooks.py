"""Corrections to subscripts that no line of the source shows the need for.

They go in MindSpore's table of tensor operators, when a port that has them imports this.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, bool_
from mindspore.common._register_for_tensor import tensor_operator_registry

from ..core.overwriting import overwrite
from .subscripts import get_item, items_of
from .writing import is_recorded, warn_if_gradient_is_lost

__all__ = ["NUMPY_KEY_HOOKS", "SELECTION_HOOKS"]


def _put_around(hook: Callable[..., Any], *operators: str) -> list[str]:
    """Returns those of the operators that this release has."""
    found = [name for name in operators if hasattr(tensor_operator_registry, name)]
    for name in found:
        setattr(tensor_operator_registry, name, partial(hook, tensor_operator_registry.get(name)))
    return found


def _assign_to_own(assign: Any, tensor: Tensor, key: Any, value: Any) -> Any:
    """Reach all that share the tensor's memory, and nothing else."""
    if _forwards(tensor, key) is not key:
        return (tensor,)
    if not _gives_a_view(tensor.index_of_parent_):
        tensor.parent_tensor_ = None  # MindSpore writes back to `x` from any `x[key]`.
    if isinstance(tensor, ms.Parameter):
        warn_if_gradient_is_lost(value)
    elif is_recorded(tensor, value):
        return assign(tensor, key, value)
    with ms._no_grad():
        # After `x[:] = ...`, `x` counts as a view, of which an optimizer would update a copy.
        result = assign(tensor.data if _gives_a_view(key) else tensor, key, value)
    # MindSpore swaps the memory for any result but a tuple. `overwrite` itself assigns to `[:]`.
    if isinstance(result, tuple):
        return (tensor,)
    return result if type(key) is slice and key == slice(None) else (overwrite(tensor, result),)


def _gives_a_view(key: Any) -> bool:
    for entry in key if isinstance(key, tuple) else (key,):
        if isinstance(entry, Tensor) and (entry.ndim or entry.dtype == bool_):
            return False
        if isinstance(entry, (list, tuple, range, np.ndarray, bool)):
            return False
    return True


def _forwards(tensor: Tensor, key: Any) -> Any:
    """MindSpore gives a slice that ends before it starts a negative length, and a gradient."""
    entries = key if isinstance(key, tuple) else (key,)
    if not (any(map(_may_run_backwards, entries)) and _gives_a_view(key)):
        return key
    like, given = np.broadcast_to(0, tensor.shape), entries
    for n in (n for n, entry in enumerate(entries) if _may_run_backwards(entry)):
        emptied = (*entries[:n], slice(0, 0), *entries[n + 1 :])
        if like[emptied].shape == like[entries].shape:
            entries = emptied
    return key if entries is given else entries


def _may_run_backwards(entry: Any) -> bool:
    if not (type(entry) is slice and type(entry.start) is type(entry.stop) is int):
        return False
    return not (0 <= entry.start <= entry.stop or entry.start <= entry.stop < 0)


def _read(read: Any, tensor: Tensor, key: Any) -> Any:
    if tensor._requires_grad and (emptied := _forwards(tensor, key)) is not key:
        return get_item(tensor, emptied)
    return get_item(tensor, key) if _is_from_numpy(key) else read(tensor, key)


def _assign(assign: Any, tensor: Tensor, key: Any, value: Any) -> Any:
    if not (_is_from_numpy(key) or isinstance(value, np.generic)):
        return assign(tensor, key, value)
    items_of(tensor)[key] = value
    return tensor


def _is_from_numpy(key: Any) -> bool:
    if isinstance(key, slice):
        key = (key.start, key.stop, key.step)
    if isinstance(key, (tuple, list)):
        return any(map(_is_from_numpy, key))
    return isinstance(key, (np.ndarray, np.integer, range))


SELECTION_HOOKS = _put_around(_assign_to_own, "_tensor_setitem_origin")
NUMPY_KEY_HOOKS = (
    _put_around(_read, "_tensor_getitem_origin", "_tensor_getitem"),
    _put_around(_assign, "_tensor_setitem_origin", "_tensor_setitem"),
)
