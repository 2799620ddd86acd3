"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

from .axes import element_count, reduced_axes

__all__ = ["cross", "multi_dot", "scaled_sum", "tensordot"]


def scaled_sum(x: ms.Tensor, product: ms.Tensor, beta: Any = 1, alpha: Any = 1) -> ms.Tensor:
    """`beta * x + alpha * product`. With beta 0, x is not read: it is often uninitialised."""
    if not isinstance(beta, ms.Tensor) and beta == 0:
        return alpha * product
    return beta * x + alpha * product


def cross(a: ms.Tensor, b: ms.Tensor, dim: int | None = None) -> ms.Tensor:
    """The default axis is the first of size 3. `ops.cross` reads garbage when shapes differ."""
    if dim is None:
        dim = [axis for axis in range(a.ndim) if a.shape[axis] == 3][0]  # noqa: RUF015
    a0, a1, a2 = ops.unstack(a, dim)
    b0, b1, b2 = ops.unstack(b, dim)
    return ops.stack((a1 * b2 - a2 * b1, a2 * b0 - a0 * b2, a0 * b1 - a1 * b0), dim)


def multi_dot(matrices: Any) -> ms.Tensor:
    product = matrices[0]
    for matrix in matrices[1:]:
        product = product @ matrix
    return product


def tensordot(a: ms.Tensor, b: ms.Tensor, dims: Any = 2) -> ms.Tensor:
    """Contract the last `dims` axes of a with the first of b, or two lists of axes."""
    if isinstance(dims, int):
        dims = tuple(range(a.ndim - dims, a.ndim)), tuple(range(dims))
    left, left_shape = _as_matrix(a, dims[0])
    right, right_shape = _as_matrix(b, dims[1])
    return (left @ right.T).reshape(left_shape + right_shape)


def _as_matrix(x: ms.Tensor, dims: Any) -> tuple[ms.Tensor, tuple[int, ...]]:
    """x with `dims` flattened into columns, and the shape that was flattened into rows."""
    summed = reduced_axes(x, dims) if isinstance(dims, int) or len(dims) > 0 else ()
    kept = [axis for axis in range(x.ndim) if axis not in summed]
    moved = ops.permute(x, tuple(kept) + summed) if x.ndim else x
    shape = moved.shape[: len(kept)]
    return moved.reshape(element_count(shape), element_count(moved.shape[len(kept) :])), shape
