"""The arithmetic that a quantisable model keeps in a cell. A port runs it in floating point."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mindspore import Tensor

from ...core.cell import Cell
from ...tensors.joining import cat
from ..functions.activations import relu

__all__ = ["FloatFunctional"]


def _joined(x: Sequence[Tensor], dim: int) -> Tensor:
    """Inside a method named `cat`, a graph takes that name for the method itself."""
    return cat(x, dim)


class FloatFunctional(Cell):
    def add(self, x: Tensor, y: Any) -> Tensor:
        return x + y

    def mul(self, x: Tensor, y: Any) -> Tensor:
        return x * y

    def add_relu(self, x: Tensor, y: Tensor) -> Tensor:
        return relu(x + y)

    def matmul(self, x: Tensor, y: Tensor) -> Tensor:
        return x @ y

    def cat(self, x: Sequence[Tensor], dim: int = 0) -> Tensor:
        return _joined(x, dim)

    add_scalar, mul_scalar = add, mul
