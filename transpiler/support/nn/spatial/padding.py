"""Padding in every mode."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, ops

from ...core.engine import compiling
from ...tensors.empty_batches import constant_for, has_no_elements
from ...tensors.filling import filled

__all__ = ["pad"]


def pad(input: Tensor, padding: Any, mode: str = "constant", value: Any = None) -> Tensor:
    """Pad by (before, after) pairs, last axis first. A negative amount crops."""
    amounts = [int(amount) for amount in padding]
    if ops.isconstant(amounts) and ops.isconstant(input.shape):
        shape = _padded_shape(input.shape, amounts)
        if has_no_elements(input) or 0 in shape:
            return constant_for(shape, 0 if value is None else value, input.dtype, input)
    if mode == "constant" and not ops.isconstant(amounts):
        return _pad_by_computed(input, amounts, 0 if value is None else value)
    if mode == "constant":
        return _cropped(_extended(input, [max(n, 0) for n in amounts], value), amounts)
    if value is not None and value != 0:
        raise ValueError(f"padding mode '{mode}' takes no value")
    if mode == "circular":
        return _wrapped(_cropped(input, amounts), [max(n, 0) for n in amounts])
    if mode == "reflect" and len(amounts) == 6:
        return _reflect_volume(input, amounts)
    return ops.pad(input, amounts, mode)


def _extended(input: Tensor, amounts: list[int], value: Any) -> Tensor:
    """Joins on blocks of the value, which on a CPU is seven times as fast as the kernel.

    In a graph, that kernel's gradient is right only the first time it runs.
    """
    if not compiling() and input.device != "CPU":
        return ops.pad(input, amounts, value=value)
    if amounts.count(0) == len(amounts):
        return input if compiling() else ops.deepcopy(input)
    for pair in range(len(amounts) // 2):
        axis, before, after = input.ndim - 1 - pair, amounts[2 * pair], amounts[2 * pair + 1]
        if before or after:
            parts = (
                _blocks(input, axis, before, value) + [input] + _blocks(input, axis, after, value)
            )
            input = ops.cat(parts, axis)
    return input


def _blocks(input: Tensor, axis: int, length: int, value: Any) -> list[Tensor]:
    if length == 0:
        return []
    shape = input.shape[:axis] + (length,) + input.shape[axis + 1 :]
    if value is None:
        return [ops.zeros(shape, input.dtype)]
    return [filled(ops.zeros(shape, input.dtype), value)]


def _padded_shape(shape: tuple[int, ...], amounts: list[int]) -> tuple[int, ...]:
    sizes = list(shape)
    for pair in range(len(amounts) // 2):
        sizes[-1 - pair] += amounts[2 * pair] + amounts[2 * pair + 1]
    return tuple(sizes)


def _cropped(input: Tensor, amounts: list[int]) -> Tensor:
    """The kernel would forget negative amounts after its first run, and overrun its output."""
    for pair in range(len(amounts) // 2):
        before, after = max(-amounts[2 * pair], 0), max(-amounts[2 * pair + 1], 0)
        if before + after > 0:
            axis = input.ndim - 1 - pair
            input = ops.narrow(input, axis, before, input.shape[axis] - before - after)
    return input


def _wrapped(input: Tensor, amounts: list[int]) -> Tensor:
    """Ascend has no kernel for circular padding."""
    for pair in range(len(amounts) // 2):
        axis, before, after = input.ndim - 1 - pair, amounts[2 * pair], amounts[2 * pair + 1]
        length = input.shape[axis]
        if max(before, after) > length:
            raise ValueError(f"circular padding cannot wrap more than once round {length} places")
        input = ops.gather(input, ops.arange(length - before, 2 * length + after) % length, axis)
    return input


def _pad_by_computed(input: Tensor, amounts: list[int], value: Any) -> Tensor:
    """In a graph the kernel needs its amounts in advance, so gather the places and mask them."""
    for pair in range(len(amounts) // 2):
        axis, before = input.ndim - 1 - pair, amounts[2 * pair]
        length = input.shape[axis]
        places = ops.arange(length + before + amounts[2 * pair + 1]) - before
        inside = ops.logical_and(places >= 0, places < length)
        taken = ops.gather(input, ops.where(inside, places, ops.zeros_like(places)), axis)
        filler = (ops.zeros_like(taken) + value).astype(input.dtype)
        input = ops.where(inside.reshape((-1,) + (1,) * pair), taken, filler)
    return input


def _reflect_volume(input: Tensor, amounts: list[int]) -> Tensor:
    """The kernel reflects two axes at most, so pad each plane and then the depth."""
    leading, depth = input.shape[:-3], input.shape[-3]
    planes = ops.pad(input.reshape((-1,) + input.shape[-3:]), amounts[:4], "reflect")
    rows = planes.reshape(planes.shape[0], depth, -1)
    padded = ops.pad(rows, [0, 0] + amounts[4:], "reflect")
    return padded.reshape(leading + (-1,) + planes.shape[-2:])
