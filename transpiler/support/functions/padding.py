"""Padding in every mode."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, ops

__all__ = ["pad"]


def pad(input: Tensor, padding: Any, mode: str = "constant", value: Any = None) -> Tensor:
    """Pad by (before, after) pairs, last axis first. A negative amount crops."""
    amounts = [int(amount) for amount in padding]
    if mode == "constant":
        return ops.pad(input, amounts, value=value)
    if value is not None and value != 0:
        raise ValueError(f"padding mode '{mode}' takes no value")
    if mode == "reflect" and len(amounts) == 6:
        return _reflect_volume(input, amounts)
    return ops.pad(input, amounts, mode)


def _reflect_volume(input: Tensor, amounts: list[int]) -> Tensor:
    """The kernel reflects two axes at most, so pad each plane and then the depth."""
    leading, depth = input.shape[:-3], input.shape[-3]
    planes = ops.pad(input.reshape((-1,) + input.shape[-3:]), amounts[:4], "reflect")
    rows = planes.reshape(planes.shape[0], depth, -1)
    padded = ops.pad(rows, [0, 0] + amounts[4:], "reflect")
    return padded.reshape(leading + (-1,) + planes.shape[-2:])
