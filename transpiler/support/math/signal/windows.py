"""Window functions. One that is not symmetric is a symmetric one without its last point."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

__all__ = [
    "bartlett_window",
    "cosine_sum_window",
    "exponential_window",
    "gaussian_window",
    "kaiser_window",
    "sine_window",
]


def _span(length: int, sym: bool) -> int:
    """The distance from the first point to the last of the symmetric window."""
    return length - 1 if sym or length == 1 else length


def _points(length: int) -> Tensor:
    if length < 0:
        raise ValueError(f"a window cannot have the length {length}")
    return ops.arange(length).double()


def _offsets(length: int, sym: bool) -> Tensor:
    """Each point's distance from the middle."""
    return _points(length) - _span(length, sym) / 2


def _positions(length: int, sym: bool) -> Tensor:
    """The points on a scale on which the window runs from -1 to 1."""
    return 2 * _offsets(length, sym) / max(_span(length, sym), 1)


def _as_dtype(window: Tensor, dtype: Any) -> Tensor:
    return window.astype(ms.float32 if dtype is None else dtype)


def cosine_sum_window(
    length: int, weights: Sequence[float], sym: bool = True, dtype: Any = None
) -> Tensor:
    """The family of the Hann, Hamming, Blackman and Nuttall windows."""
    angles = _positions(length, sym) * math.pi
    window = ops.zeros_like(angles)
    for order, weight in enumerate(weights):
        window = window + weight * ops.cos(order * angles)
    return _as_dtype(ops.ones_like(window) if length == 1 else window, dtype)


def bartlett_window(length: int, sym: bool = True, dtype: Any = None) -> Tensor:
    return _as_dtype(1 - ops.abs(_positions(length, sym)), dtype)


def sine_window(length: int, sym: bool = True, dtype: Any = None) -> Tensor:
    return _as_dtype(ops.cos(_offsets(length, sym) * math.pi / (_span(length, sym) + 1)), dtype)


def gaussian_window(length: int, std: float = 1.0, sym: bool = True, dtype: Any = None) -> Tensor:
    return _as_dtype(ops.exp(-ops.square(_offsets(length, sym) / std) / 2), dtype)


def exponential_window(
    length: int, center: Any = None, tau: float = 1.0, sym: bool = True, dtype: Any = None
) -> Tensor:
    offsets = _offsets(length, sym) if center is None else _points(length) - center
    return _as_dtype(ops.exp(-ops.abs(offsets) / tau), dtype)


def kaiser_window(length: int, beta: float = 12.0, sym: bool = True, dtype: Any = None) -> Tensor:
    heights = ops.sqrt(1 - ops.square(_positions(length, sym)))
    return _as_dtype(ops.i0(beta * heights) / ops.i0(beta * ops.ones_like(heights)), dtype)
