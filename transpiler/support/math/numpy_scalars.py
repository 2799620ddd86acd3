"""Lets a NumPy scalar stand on the left of a tensor, where the source does not show it.

NumPy would turn the tensor into an array, which has no gradient.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from mindspore import Tensor

__all__ = ["NUMPY_HOOK"]

_OPERATORS = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.true_divide: operator.truediv,
    np.floor_divide: operator.floordiv,
    np.remainder: operator.mod,
    np.power: operator.pow,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
}


def _apply(_: Tensor, function: Any, method: str, *inputs: Any, **options: Any) -> Any:
    is_operator = function in _OPERATORS and method == "__call__" and not options
    if is_operator and isinstance(inputs[0], (np.generic, np.ndarray)) and not inputs[0].ndim:
        return _OPERATORS[function](inputs[0].item(), inputs[1])
    options = {name: _as_arrays(value) for name, value in options.items()}
    return getattr(function, method)(*_as_arrays(inputs), **options)


def _as_arrays(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_as_arrays, value))
    return np.asarray(value) if isinstance(value, Tensor) else value


NUMPY_HOOK = Tensor.__array_ufunc__ = _apply
