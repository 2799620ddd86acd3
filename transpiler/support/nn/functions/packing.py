"""Batches of sequences of different lengths: padded to one length, or packed without padding."""

from __future__ import annotations

from typing import Any, NamedTuple

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ...core.engine import compiling
from ...random.ties import descending_order
from ...tensors.joining import stack
from .encoding import as_lengths

__all__ = [
    "PackedSequence",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


class _PackedFields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(_PackedFields):
    """The steps of a batch in order of time, and longest sequence first within each time.

    A graph needs fixed shapes and loses gradients through a named tuple. There the packing
    functions pass a dict with the padded batch and its lengths. Its item 0 is still `data`.
    """

    def __new__(
        cls,
        data: Tensor,
        batch_sizes: Tensor,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> PackedSequence:
        if unsorted_indices is None and sorted_indices is not None:
            unsorted_indices = Tensor(np.argsort(sorted_indices.asnumpy()))
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)


def pack_padded_sequence(
    input: Tensor, lengths: Any, batch_first: bool = False, enforce_sorted: bool = True
) -> Any:
    padded = input.swapaxes(0, 1) if batch_first else input
    if compiling():
        return _packed_in_graph(padded, lengths, enforce_sorted)
    counts = _as_array(lengths)
    if len(counts) != padded.shape[1] or counts.min() < 1 or counts.max() > padded.shape[0]:
        raise ValueError(f"lengths {counts} do not fit a batch of shape {input.shape}")
    if enforce_sorted and (np.diff(counts) > 0).any():
        raise ValueError("lengths must be in decreasing order, unless enforce_sorted=False")
    batch_sizes = Tensor((counts > np.arange(counts.max())[:, None]).sum(axis=1))
    order = None if enforce_sorted else Tensor(descending_order(counts.astype(np.int64)))
    return packed_like(PackedSequence(None, batch_sizes, order), padded)


def pad_packed_sequence(
    sequence: Any,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The padded batch, in its original order, and the length of each sequence."""
    padded, lengths = padded_form(sequence)
    if total_length is not None:
        padded = _lengthened(padded, int(total_length), 0, "right")[: int(total_length)]
    elif isinstance(sequence, dict):
        given = sequence["lengths"]
        padded = padded[: given.max() if isinstance(given, Tensor) else max(given)]
    beyond = ops.arange(padded.shape[0]).expand_dims(1) >= lengths
    for _ in range(padded.ndim - 2):
        beyond = beyond.expand_dims(-1)
    padded = padded.masked_fill(beyond, ops.full((), padding_value, dtype=padded.dtype))
    return padded.swapaxes(0, 1) if batch_first else padded, lengths


def pad_sequence(
    sequences: Any,
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack tensors whose first axes differ in length."""
    longest = max([sequence.shape[0] for sequence in sequences])
    rows = [_lengthened(sequence, longest, padding_value, padding_side) for sequence in sequences]
    return stack(rows, 0 if batch_first else 1)


def unpad_sequence(padded_sequences: Tensor, lengths: Any, batch_first: bool = False) -> list[Any]:
    rows = padded_sequences if batch_first else padded_sequences.swapaxes(0, 1)
    return [rows[row, : int(lengths[row])] for row in range(rows.shape[0])]


def pack_sequence(sequences: Any, enforce_sorted: bool = True) -> Any:
    lengths = [sequence.shape[0] for sequence in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, False, enforce_sorted)


def unpack_sequence(packed_sequences: Any) -> list[Any]:
    return unpad_sequence(*padded_form(packed_sequences))


def padded_form(sequence: Any) -> tuple[Tensor, Tensor]:
    """A packed batch as (time, batch, ...) with any values as padding, and its lengths."""
    if isinstance(sequence, dict):
        return sequence["padded"], as_lengths(sequence["lengths"])
    if compiling():
        raise TypeError("a graph cannot read a PackedSequence; pack the batch inside the graph")
    times, rows = _positions(sequence)
    sources = np.zeros((times.max() + 1, rows.max() + 1), np.int64)
    sources[times, rows] = np.arange(len(times))
    return ops.gather(sequence.data, Tensor(sources), 0), Tensor(np.bincount(rows))


def packed_like(sequence: Any, padded: Tensor) -> Any:
    """`padded`, packed with the lengths and the order of `sequence`."""
    if isinstance(sequence, dict):
        return _packed_in_graph(padded, sequence["lengths"], sequence["sorted"])
    times, rows = _positions(sequence)
    steps = padded.reshape((-1,) + padded.shape[2:])
    data = ops.gather(steps, Tensor(times * padded.shape[1] + rows), 0)
    return PackedSequence(data, *sequence[1:])


def came_sorted(sequence: Any) -> bool:
    """Whether the batch was packed in the order that it was given."""
    return sequence["sorted"] if isinstance(sequence, dict) else sequence.sorted_indices is None


def _packed_in_graph(padded: Tensor, lengths: Any, is_sorted: bool) -> dict[Any, Any]:
    """The graph drops item 0, whose shape depends on the lengths, unless something reads it."""
    counts = as_lengths(lengths)
    steps, batch = padded.shape[:2]
    order = ops.argsort((ops.arange(batch) - counts * batch).astype(ms.float32))
    times = ops.arange(steps).expand_dims(1)
    sources = ops.masked_select(times * batch + order, times < ops.gather(counts, order, 0))
    data = ops.gather(padded.reshape((-1,) + padded.shape[2:]), sources, 0)
    return {0: data, "padded": padded, "lengths": lengths, "sorted": is_sorted}


def _positions(sequence: PackedSequence) -> tuple[Any, Any]:
    """The time and the original batch row of each packed step."""
    sizes = _as_array(sequence.batch_sizes)
    times, ranks = np.nonzero(np.arange(sizes[0]) < sizes[:, None])
    order = sequence.sorted_indices
    return times, ranks if order is None else _as_array(order)[ranks]


def _as_array(values: Any) -> Any:
    if isinstance(values, Tensor):
        return values.asnumpy().astype(np.int64)
    return np.array([int(value) for value in values], np.int64)


def _lengthened(sequence: Tensor, length: int, value: float, side: str) -> Tensor:
    if side not in ("left", "right"):
        raise ValueError(f"padding_side must be 'left' or 'right', not '{side}'")
    missing = length - sequence.shape[0]
    if missing <= 0:
        return sequence
    filler = ops.full((missing,) + sequence.shape[1:], value, dtype=sequence.dtype)
    return ops.cat((sequence, filler) if side == "right" else (filler, sequence))
