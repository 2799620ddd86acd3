"""`target += other` and its kin, for a target that may or may not be a tensor.

A tensor is written to, since MindSpore's own operators would only give the name a new one. Where
the gradient needs the old values, they are copied first.
"""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

from ..math.operators import floor_divide
from .writing import write

__all__ = [
    "iadd",
    "iand",
    "ifloordiv",
    "ilshift",
    "imatmul",
    "imod",
    "imul",
    "ior",
    "ipow",
    "irshift",
    "isub",
    "itruediv",
    "ixor",
]


def iadd(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, target + other)
    target += other
    return target


def isub(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, target - other)
    target -= other
    return target


def imul(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, ops.deepcopy(target) * other)
    target *= other
    return target


def itruediv(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, ops.deepcopy(target) / other)
    target /= other
    return target


def ifloordiv(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, floor_divide(target, other))
    target //= other
    return target


def imod(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, ops.deepcopy(target) % other)
    target %= other
    return target


def ipow(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, ops.deepcopy(target) ** other)
    target **= other
    return target


def imatmul(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, ops.deepcopy(target) @ other)
    target @= other
    return target


def iand(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, target & other)
    target &= other
    return target


def ior(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, target | other)
    target |= other
    return target


def ixor(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, target ^ other)
    target ^= other
    return target


def ilshift(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, target * 2**other)
    target <<= other
    return target


def irshift(target: Any, other: Any) -> Any:
    if isinstance(target, ms.Tensor):
        return write(target, target // 2**other)
    target >>= other
    return target
