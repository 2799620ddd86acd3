"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import ops

from ...core.arguments import as_shape, is_integral
from ...tensors.axes import element_count, reduced_axes
from ...tensors.creation import as_tensor
from ...tensors.empty_batches import constant_for, has_no_elements
from ..complex_numbers import conjugate, multiply
from ..sums import total
from ..undefined import warn_of

__all__ = ["addmv", "cross", "matmul", "multi_dot", "scaled_sum", "tensordot", "vecdot"]


def matmul(a: Any, b: Any) -> Any:
    """`a @ b`. Over an axis of length 0, MindSpore leaves its result unwritten."""
    if not (isinstance(a, ms.Tensor) and isinstance(b, ms.Tensor)):
        return a @ b
    if has_no_elements(a) or has_no_elements(b):
        return constant_for(_product_shape(a.shape, b.shape), 0, a.dtype, a, b)
    # The gradient fails for one matrix that has batch axes of length 1.
    if 2 < b.ndim <= a.ndim and ops.isconstant(b.shape) and element_count(b.shape[:-2]) == 1:
        b = b.reshape(b.shape[-2:])
    return a @ b


@ms.constexpr
def _product_shape(left: tuple[int, ...], right: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(np.matmul(np.broadcast_to(0, left), np.broadcast_to(0, right)).shape)


def addmv(x: ms.Tensor, mat: ms.Tensor, vec: ms.Tensor, beta: Any = 1, alpha: Any = 1) -> ms.Tensor:
    if has_no_elements(mat) and x.shape != mat.shape[:1]:
        warn_of("for an empty matrix PyTorch does not broadcast `input`, and the port does")
    return scaled_sum(x, matmul(mat, vec), beta, alpha)


def scaled_sum(x: ms.Tensor, product: ms.Tensor, beta: Any = 1, alpha: Any = 1) -> ms.Tensor:
    """`beta * x + alpha * product`. With beta 0, x is not read: it is often uninitialised."""
    if not isinstance(beta, ms.Tensor) and beta == 0:
        return _scaled(product, alpha)
    x, product = _scaled(x, beta), _scaled(product, alpha)
    return x | product if product.dtype == ms.bool_ else x + product


def _scaled(x: ms.Tensor, factor: Any) -> ms.Tensor:
    """The factor takes the dtype of `x`, so one for integers loses its fraction."""
    if isinstance(factor, int) and factor == 1:
        return x
    if not is_integral(x):
        return x * factor
    factor = as_tensor(factor).astype(x.dtype)
    return x & factor if x.dtype == ms.bool_ else x * factor


def cross(a: ms.Tensor, b: ms.Tensor, dim: int | None = None) -> ms.Tensor:
    """The default axis is the first of size 3. `ops.cross` reads garbage when shapes differ."""
    if dim is None:
        dim = [axis for axis in range(a.ndim) if a.shape[axis] == 3][0]  # noqa: RUF015
    a0, a1, a2 = ops.unbind(a, dim)
    b0, b1, b2 = ops.unbind(b, dim)
    return ops.stack((a1 * b2 - a2 * b1, a2 * b0 - a0 * b2, a0 * b1 - a1 * b0), dim)


def multi_dot(matrices: Any) -> ms.Tensor:
    product = matrices[0]
    for matrix in matrices[1:]:
        product = matmul(product, matrix)
    return product


def vecdot(x: ms.Tensor, y: ms.Tensor, dim: int = -1) -> ms.Tensor:
    terms = multiply(conjugate(x), y)
    return total(terms, reduced_axes(terms, dim))


def tensordot(a: ms.Tensor, b: ms.Tensor, dims: Any = 2) -> ms.Tensor:
    """Contract the last `dims` axes of a with the first of b, or two lists of axes."""
    if isinstance(dims, int):
        dims = tuple(range(a.ndim - dims, a.ndim)), tuple(range(dims))
    of_a, of_b = as_shape(dims[0]), as_shape(dims[1])
    for first, second in zip(of_a, of_b):
        if a.shape[first] == 1 and b.shape[second] != 1:
            b = total(b, second, True)
        elif b.shape[second] == 1 and a.shape[first] != 1:
            a = total(a, first, True)
    left, left_shape = _as_matrix(a, of_a)
    right, right_shape = _as_matrix(b, of_b)
    return matmul(left, right.T).reshape(left_shape + right_shape)


def _as_matrix(x: ms.Tensor, dims: Any) -> tuple[ms.Tensor, tuple[int, ...]]:
    """x with `dims` flattened into columns, and the shape that was flattened into rows."""
    summed = reduced_axes(x, dims) if len(dims) > 0 else ()
    kept = [axis for axis in range(x.ndim) if axis not in summed]
    moved = ops.permute(x, tuple(kept) + summed) if x.ndim else x
    shape = moved.shape[: len(kept)]
    return moved.reshape(element_count(shape), element_count(moved.shape[len(kept) :])), shape
