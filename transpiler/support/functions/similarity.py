"""Directions of vectors, and distances between them."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, ops

from .norms import vector_norm

__all__ = ["cosine_similarity", "normalize", "pairwise_distance"]


def normalize(input: Tensor, p: float = 2.0, dim: Any = 1, eps: float = 1e-12) -> Tensor:
    """Divide by the `p`-norm along `dim`, or by `eps` where the norm is smaller."""
    return input / ops.clamp(vector_norm(input, p, dim, True), min=eps)


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """`eps` bounds each norm, where `ops.cosine_similarity` bounds their product."""
    if x1.ndim != x2.ndim or x1.shape[dim] != x2.shape[dim]:
        x1, x2 = x1 + ops.zeros_like(x2), x2 + ops.zeros_like(x1)
    return (normalize(x1, 2, dim, eps) * normalize(x2, 2, dim, eps)).sum(dim)


def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    return vector_norm(x1 - x2 + eps, p, -1, keepdim)
