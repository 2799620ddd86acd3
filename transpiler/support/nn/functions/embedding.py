"""Looking rows up in a table."""

from __future__ import annotations

import mindspore as ms
from mindspore import Tensor, ops

from ...core.engine import first_order_only
from ...tensors.empty_batches import constant_for, has_no_elements

__all__ = ["embedding", "embedding_bag"]


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
) -> Tensor:
    """The rows of `weight` at `input`. The row at `padding_idx` gets no gradient."""
    if has_no_elements(input):
        return constant_for(input.shape + weight.shape[1:], 0, weight.dtype, weight)
    if max_norm is not None:
        _shorten_rows(weight, _occurrences(input, weight) > 0, max_norm, norm_type)
    output = ops.gather(weight, input, 0)
    if scale_grad_by_freq:
        fixed = ops.stop_gradient(output)
        counts = ops.gather(_occurrences(input, weight), input, 0)
        change = ops.where(
            ops.isinf(fixed), 0, first_order_only(output, "scale_grad_by_freq") - fixed
        )
        output = fixed + change / counts.unsqueeze(-1)
    if padding_idx is not None:
        padded = (input == padding_idx % weight.shape[0]).unsqueeze(-1)
        output = ops.where(padded, ops.stop_gradient(output), output)
    return output


def embedding_bag(
    input: Tensor,
    weight: Tensor,
    offsets: Tensor | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Tensor:
    """The sum, mean or maximum of each bag's rows. An empty bag gives zeros."""
    if mode not in ("sum", "mean", "max"):
        raise ValueError("mode must be 'sum', 'mean' or 'max'")
    ids = input.reshape(-1)
    bags, count = _bags(input, offsets, include_last_offset)
    if padding_idx is not None:
        bags = ops.where(ids == padding_idx % weight.shape[0], count, bags)
    if has_no_elements(ids):
        return constant_for((count, weight.shape[1]), 0, weight.dtype, weight, per_sample_weights)
    rows = embedding(ids, weight, None, max_norm, norm_type, scale_grad_by_freq)
    if per_sample_weights is not None:
        rows = rows * per_sample_weights.reshape(-1, 1)
    # What belongs to no bag goes to one more, which is dropped.
    sizes = ops.unsorted_segment_sum(ops.ones((ids.size, 1), rows.dtype), bags, count + 1)[:count]
    if mode == "max":
        largest = ops.unsorted_segment_max(rows, bags, count + 1)[:count]
        return ops.where(sizes == 0, ops.zeros_like(largest), largest)
    sums = ops.unsorted_segment_sum(rows, bags, count + 1)[:count]
    return sums if mode == "sum" else sums / ops.clamp(sizes, min=1)


def _bags(input: Tensor, offsets: Tensor | None, include_last_offset: bool) -> tuple[Tensor, int]:
    """The bag of each entry of `input`, and the number of bags."""
    positions = ops.arange(input.size)
    if input.ndim == 2:
        return positions // input.shape[1], input.shape[0]
    if offsets is None:
        raise ValueError("a 1-D input needs offsets")
    starts = offsets.astype(ms.int64)
    bags = ops.searchsorted(starts, positions, right=True) - 1
    return bags, offsets.size - 1 if include_last_offset else offsets.size


def _occurrences(input: Tensor, weight: Tensor) -> Tensor:
    ones = ops.ones(input.size, weight.dtype)
    return ops.unsorted_segment_sum(ones, input.reshape(-1), weight.shape[0])


def _shorten_rows(weight: Tensor, used: Tensor, max_norm: float, norm_type: float) -> None:
    rows = ops.stop_gradient(weight)
    norms = (ops.abs(rows) ** norm_type).sum(1) ** (1.0 / norm_type)
    scale = ops.where(ops.logical_and(used, norms > max_norm), max_norm / (norms + 1e-7), 1.0)
    ops.assign(weight, rows * scale.unsqueeze(1))
