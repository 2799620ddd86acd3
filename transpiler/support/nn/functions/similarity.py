"""Directions of vectors, and distances between them."""

from __future__ import annotations

from typing import Any

import numpy as np
from mindspore import Tensor, ops

from ...math.extremes import clamp
from ...math.norms import vector_norm
from ...math.sums import total

__all__ = ["cosine_similarity", "normalize", "pairwise_distance", "pdist"]


def normalize(input: Tensor, p: float = 2.0, dim: Any = 1, eps: float = 1e-12) -> Tensor:
    """Divide by the `p`-norm along `dim`, or by `eps` where the norm is smaller."""
    return input / clamp(vector_norm(input, p, dim, True), min=eps)


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """`eps` bounds each norm, where `ops.cosine_similarity` bounds their product."""
    if x1.ndim != x2.ndim or (x1.ndim and x1.shape[dim] != x2.shape[dim]):
        x1, x2 = x1 + ops.zeros_like(x2), x2 + ops.zeros_like(x1)
    products = normalize(x1, 2, dim, eps) * normalize(x2, 2, dim, eps)
    return total(products, dim)


def pdist(input: Tensor, p: float = 2.0) -> Tensor:
    """The distance between each two rows, in the order of a matrix's upper triangle."""
    first, second = _row_pairs(input.shape[0])
    return vector_norm(ops.gather(input, first, 0) - ops.gather(input, second, 0), p, -1, False)


@ops.constexpr(reuse_result=False)
def _row_pairs(rows: int) -> tuple[Tensor, ...]:
    return tuple(map(Tensor, np.triu_indices(rows, 1)))


def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    return vector_norm(x1 - x2 + eps, p, -1, keepdim)
