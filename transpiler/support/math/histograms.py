"""Histograms with their bin edges."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, ops

from ..tensors.axes import element_count

__all__ = ["histogram", "histogramdd"]


def histogram(
    x: Tensor, bins: Any = 100, limits: Any = None, weight: Any = None, density: bool = False
) -> tuple[Tensor, Tensor]:
    counts, edges = histogramdd(x.reshape(x.size, 1), (bins,), limits, weight, density)
    return counts, edges[0]


def histogramdd(
    points: Tensor, bins: Any, limits: Any = None, weight: Any = None, density: bool = False
) -> tuple[Tensor, tuple[Tensor, ...]]:
    """The last axis holds each point's coordinates. Only the last bin has its right edge."""
    rank = points.shape[-1]
    points = ops.stop_gradient(points).reshape(points.size // rank, rank)
    weights = ops.ones(points.shape[0], points.dtype) if weight is None else weight.reshape(-1)
    places, volumes = ops.zeros_like(weights).long(), ops.ones((), points.dtype)
    all_edges = []
    for axis in range(rank):
        values = points[:, axis]
        edges = bins if isinstance(bins, int) else bins[axis]
        if not isinstance(edges, Tensor):
            edges = _even_edges(values, edges, None if limits is None else limits[2 * axis :])
        all_edges.append(edges)
        volumes = volumes.expand_dims(-1) * (edges[1:] - edges[:-1])
        if points.size:
            last = edges.shape[0] - 2
            found = ops.searchsorted(edges, values, right=True) - 1
            places = places * (last + 1) + ops.clamp(found, 0, last)
            weights = ops.where((values >= edges[0]) & (values <= edges[-1]), weights, 0)
    counts = ops.zeros_like(volumes)
    if points.size:
        totals = ops.unsorted_segment_sum(weights.double(), places, element_count(counts.shape))
        counts = totals.astype(points.dtype).reshape(counts.shape)
    return counts / counts.sum() / volumes if density else counts, tuple(all_edges)


def _even_edges(values: Tensor, count: int, limits: Any) -> Tensor:
    if limits is None and values.size:
        low, high = values.min(), values.max()
    else:
        one = ops.ones((), values.dtype)
        low, high = (one * 0, one) if limits is None else (one * limits[0], one * limits[1])
    margin = (low == high).double() / 2
    shares = ops.arange(count + 1).double() / count
    return ((low - margin) * (1 - shares) + (high + margin) * shares).astype(values.dtype)
