"""Linear systems, LU factors, and functions of a square matrix."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

from ...tensors.axes import broadcast_batches, element_count
from ...tensors.shapes import narrow
from ..undefined import warn_if_half, warn_unless_finite
from .decompositions import (
    identity_like,
    inverse,
    matrix_rank,
    nan_unless_finite,
    pinv,
    singular_values,
    transposed,
    zero_for_each,
)
from .failures import require_invertible

__all__ = [
    "cholesky_solve",
    "det",
    "logdet",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_solve",
    "lu_unpack",
    "matrix_exp",
    "matrix_power",
    "slogdet",
    "solve",
    "solve_triangular",
    "tensor_inverse",
    "tensor_solve",
]

_HALVINGS = 32  # brings a norm of 1e8 within reach of the Taylor terms below
_TAYLOR_TERMS = 6


def is_vector(a: ms.Tensor, b: ms.Tensor) -> bool:
    return bool(b.ndim == 1 or b.shape == a.shape[:-1])


def solve_matrices(a: ms.Tensor, b: ms.Tensor, left: bool = True) -> ms.Tensor:
    a, b = broadcast_batches(a, b)
    if b.size == 0:
        return ops.zeros_like(b)
    if left:
        return ops.matrix_solve(a, b)
    return transposed(ops.matrix_solve(transposed(a), transposed(b)))


def solve(a: ms.Tensor, b: ms.Tensor, left: bool = True) -> ms.Tensor:
    """X with `a @ X == b`, or with `X @ a == b` if not `left`."""
    require_invertible(a)
    if is_vector(a, b):
        return solve_matrices(a, b.expand_dims(-1), left).squeeze(-1)
    return solve_matrices(a, b, left)


def tensor_inverse(a: ms.Tensor, ind: int = 2) -> ms.Tensor:
    """The inverse under a `tensordot` over `ind` axes."""
    size, shape = element_count(a.shape[:ind]), a.shape[ind:] + a.shape[:ind]
    return inverse(a.reshape(size, size)).reshape(shape)


def tensor_solve(a: ms.Tensor, b: ms.Tensor, dims: Any = None) -> ms.Tensor:
    """X whose `tensordot` with `a` is `b`, once the axes `dims` of `a` are moved to the end."""
    if dims:
        a = ops.movedim(a, tuple(dims), tuple(range(-len(dims), 0)))
    return solve(a.reshape(b.size, b.size), b.reshape(b.size)).reshape(a.shape[b.ndim :])


def solve_triangular(
    a: ms.Tensor, b: ms.Tensor, upper: bool, left: bool = True, unitriangular: bool = False
) -> ms.Tensor:
    if a.size == 0:
        return solve_matrices(a, b, left)
    offset = 1 if unitriangular else 0
    triangle = ops.triu(a, offset) if upper else ops.tril(a, -offset)
    return solve_matrices(triangle + offset * identity_like(a), b, left)


def cholesky_solve(b: ms.Tensor, factor: ms.Tensor, upper: bool = False) -> ms.Tensor:
    lower = transposed(factor) if upper else factor
    return solve_matrices(transposed(lower), solve_matrices(lower, b, True), True)


def lstsq(
    a: ms.Tensor, b: ms.Tensor, rcond: Any = None, driver: str | None = None
) -> tuple[ms.Tensor, ms.Tensor, ms.Tensor, ms.Tensor]:
    """(solution, residuals, rank, singular values). The driver decides which are left empty."""
    is_single = is_vector(a, b)
    targets = b.expand_dims(-1) if is_single else b
    solution = pinv(a, rtol=rcond) @ targets
    residuals = singular = ops.zeros(0, a.dtype)
    if driver in ("gels", "gelsd", "gelss") and a.shape[-2] > a.shape[-1]:
        residuals = ops.square(a @ solution - targets).sum(-2)
    if driver in ("gelsd", "gelss"):
        singular = singular_values(ops.stop_gradient(a))
    rank = ops.zeros(0, ms.int64) if driver == "gels" else matrix_rank(a, rtol=rcond)
    return solution.squeeze(-1) if is_single else solution, residuals, rank, singular


def _swap_rows(matrices: ms.Tensor, row: int, other: ms.Tensor) -> ms.Tensor:
    """Exchange `row` with another, which `other` gives for each matrix as shape (..., 1)."""
    rows = ops.arange(matrices.shape[-2])
    order = ops.where(rows == row, other, ops.where(rows == other, row, rows))
    return ops.gather_elements(matrices, -2, order.expand_dims(-1).broadcast_to(matrices.shape))


def lu_factor(a: ms.Tensor) -> tuple[ms.Tensor, ms.Tensor]:
    """L and U packed in one matrix, and LAPACK's pivots, which count from 1."""
    if a.size == 0:
        return a, ops.zeros(a.shape[:-2] + (min(a.shape[-2:]),), ms.int32)
    warn_unless_finite("a factorisation", a)
    rows, columns = ops.arange(a.shape[-2]), ops.arange(a.shape[-1])
    pivots = []
    for step in range(min(a.shape[-2:])):
        pivot = ops.argmax(ops.where(rows >= step, ops.abs(a[..., step]), -1), -1, True)
        a = _swap_rows(a, step, pivot)
        row, column = a[..., step : step + 1, :], a[..., step : step + 1]
        corner = row[..., step : step + 1]
        below = (rows > step).expand_dims(-1)
        factors = column / ops.where(corner == 0, 1, corner)
        rest = ops.where(below & (columns > step), a - factors * row, a)
        a = ops.where(below & (columns == step), factors, rest)
        pivots.append(pivot + 1)
    return a, ops.cat(pivots, -1).int()


def lu_unpack(
    packed: ms.Tensor, pivots: ms.Tensor, unpack_data: bool = True, unpack_pivots: bool = True
) -> tuple[ms.Tensor, ms.Tensor, ms.Tensor]:
    """(P, L, U) from the results of `lu_factor`. What is not asked for is left empty."""
    size, identity = min(packed.shape[-2:]), identity_like(packed)
    permutation = lower = upper = ops.zeros(0, packed.dtype)
    if unpack_pivots:
        swaps = identity + ops.zeros(packed.shape[:-2] + identity.shape, packed.dtype)
        for step in range(size if packed.size else 0):
            swaps = _swap_rows(swaps, step, pivots[..., step : step + 1].long() - 1)
        permutation = transposed(swaps)
    if unpack_data and packed.size == 0:
        lower, upper = narrow(packed, -1, 0, size), narrow(packed, -2, 0, size)
    elif unpack_data:
        lower = ops.tril(packed[..., :size], -1) + identity[:, :size]
        upper = ops.triu(packed[..., :size, :])
    return permutation, lower, upper


def lu(a: ms.Tensor) -> tuple[ms.Tensor, ms.Tensor, ms.Tensor]:
    packed, pivots = lu_factor(a)
    return lu_unpack(packed, pivots)


def lu_solve(
    packed: ms.Tensor, pivots: ms.Tensor, b: ms.Tensor, left: bool = True, adjoint: bool = False
) -> ms.Tensor:
    if packed.size == 0:
        return solve_matrices(packed, b, left)
    permutation, lower, upper = lu_unpack(packed, pivots)
    a = permutation @ lower @ upper
    return solve_matrices(transposed(a) if adjoint else a, b, left)


def det(a: ms.Tensor) -> ms.Tensor:
    """`ops.det` takes no matrix of fewer than two rows."""
    if a.size == 0:
        return zero_for_each(a) + 1
    return a[..., 0, 0] if a.shape[-2:] == (1, 1) else ops.det(a)


def slogdet(a: ms.Tensor) -> tuple[ms.Tensor, ms.Tensor]:
    if a.size == 0 or a.shape[-1] == 1:
        return ops.sign(det(a)), ops.log(ops.abs(det(a)))
    warn_unless_finite("a determinant", a)
    sign, magnitude = ops.slogdet(a)
    return sign, magnitude + nan_unless_finite(a)


def logdet(a: ms.Tensor) -> ms.Tensor:
    sign, magnitude = slogdet(a)
    return magnitude + ops.log(ops.stop_gradient(sign))


def matrix_power(a: ms.Tensor, n: int) -> ms.Tensor:
    """By repeated squaring, since `ops.matrix_power` lists only CPU."""
    if a.size == 0:
        return ops.zeros_like(a)
    if n < 0:
        a, n = inverse(a), -n
    result = identity_like(a).broadcast_to(a.shape)
    while n > 0:
        if n % 2 == 1:
            result = result @ a
        a, n = a @ a, n // 2
    return result


def matrix_exp(a: ms.Tensor) -> ms.Tensor:
    """Scaling and squaring, on exp(a) - I so that the small terms are not rounded away."""
    if a.size == 0:
        return ops.zeros_like(a)
    warn_if_half("matrix_exp", a)
    small = a.double() / 2**_HALVINGS
    excess = small / _TAYLOR_TERMS
    for term in range(_TAYLOR_TERMS - 1, 0, -1):
        excess = (small + small @ excess) / term
    for _ in range(_HALVINGS):
        excess = 2 * excess + excess @ excess
    return (identity_like(excess) + excess).astype(a.dtype)
