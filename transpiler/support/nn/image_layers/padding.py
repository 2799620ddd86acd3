"""Padding layers."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn

from ...core.cell import Cell
from ..spatial.padding import pad
from ..spatial.per_axis import to_tuple

__all__ = [
    "CircularPad1d",
    "CircularPad2d",
    "CircularPad3d",
    "ConstantPad1d",
    "ConstantPad2d",
    "ConstantPad3d",
    "ReflectionPad1d",
    "ReflectionPad2d",
    "ReflectionPad3d",
    "ReplicationPad1d",
    "ReplicationPad2d",
    "ReplicationPad3d",
    "ZeroPad1d",
    "ZeroPad2d",
    "ZeroPad3d",
]


class _Pad(Cell):
    _axes: int
    _pad_mode: str

    def __init__(self, padding: Any) -> None:
        super().__init__()
        self.padding = tuple(int(amount) for amount in to_tuple(padding, 2 * self._axes))

    def construct(self, input: Tensor) -> Tensor:
        return pad(input, self.padding, self._pad_mode)


class _ConstantPad(_Pad):
    def __init__(self, padding: Any, value: float = 0.0) -> None:
        super().__init__(padding)
        self.value = value

    def construct(self, input: Tensor) -> Tensor:
        return pad(input, self.padding, value=self.value)


class ConstantPad1d(_ConstantPad):
    _axes = 1


class ConstantPad2d(_ConstantPad):
    _axes = 2


class ConstantPad3d(_ConstantPad):
    _axes = 3


class ZeroPad1d(ConstantPad1d):
    pass


class ZeroPad2d(ConstantPad2d, nn.ZeroPad2d):
    pass


class ZeroPad3d(ConstantPad3d):
    pass


class ReflectionPad1d(_Pad):
    _axes, _pad_mode = 1, "reflect"


class ReflectionPad2d(_Pad, nn.ReflectionPad2d):
    _axes, _pad_mode = 2, "reflect"


class ReflectionPad3d(_Pad):
    _axes, _pad_mode = 3, "reflect"


class ReplicationPad1d(_Pad):
    _axes, _pad_mode = 1, "replicate"


class ReplicationPad2d(_Pad):
    _axes, _pad_mode = 2, "replicate"


class ReplicationPad3d(_Pad):
    _axes, _pad_mode = 3, "replicate"


class CircularPad1d(_Pad):
    _axes, _pad_mode = 1, "circular"


class CircularPad2d(_Pad):
    _axes, _pad_mode = 2, "circular"


class CircularPad3d(_Pad):
    _axes, _pad_mode = 3, "circular"
