"""Splits at places that MindSpore's own functions do not take."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

from .empty_batches import has_no_elements
from .shapes import narrow

__all__ = ["chunk", "hsplit", "split", "tensor_split"]


def split(input: ms.Tensor, sizes: Any, dim: int = 0) -> tuple[ms.Tensor, ...]:
    """The gradient of `ops.split` fails if a part is empty, as for an image with no boxes."""
    if not isinstance(sizes, int):
        sizes = int(sizes) if getattr(sizes, "ndim", 1) == 0 else [int(size) for size in sizes]
    if isinstance(sizes, int) or 0 not in sizes or sum(sizes) != input.shape[dim]:
        return tuple(ops.split(input, sizes, dim))
    return tuple([narrow(input, dim, sum(sizes[:n]), sizes[n]) for n in range(len(sizes))])


def chunk(input: ms.Tensor, chunks: int, dim: int = 0) -> tuple[ms.Tensor, ...]:
    """An empty axis gives as many parts as were asked for, where `ops.chunk` gives one."""
    if has_no_elements(input) and input.shape[dim] == 0:
        return (input,) * chunks
    return tuple(input.chunk(chunks, dim))


def tensor_split(input: ms.Tensor, places: Any, dim: int = 0) -> tuple[ms.Tensor, ...]:
    """`places` is a number of parts or the indices between them, and may be a tensor of either."""
    if isinstance(places, ms.Tensor):
        places = [int(place) for place in places] if places.ndim else int(places)
    if isinstance(places, int) and input.shape[dim] == 0:
        return (input,) * places
    return tuple(ops.tensor_split(input, places, dim))


def hsplit(input: ms.Tensor, places: Any) -> tuple[ms.Tensor, ...]:
    """As `ops.hsplit`, which refuses a vector."""
    return tensor_split(input, places, 0 if input.ndim == 1 else 1)
