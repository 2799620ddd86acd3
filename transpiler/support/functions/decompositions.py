"""Matrix factorisations, batched and differentiable.

MindSpore has no usable gradient for several of them. Those are computed on a constant, and then
get their first-order change added: a term that is zero in value and carries the gradient.
"""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

__all__ = ["cholesky", "eigh", "linalg_svd", "matrix_rank", "pinv", "qr", "svd"]


def transposed(matrices: ms.Tensor) -> ms.Tensor:
    return matrices.swapaxes(-2, -1)


def identity_like(matrices: ms.Tensor) -> ms.Tensor:
    """The identity with as many rows as each matrix has."""
    return ops.eye(matrices.shape[-2], dtype=matrices.dtype)


def _change(x: ms.Tensor) -> ms.Tensor:
    return x - ops.stop_gradient(x)


def _symmetric(a: ms.Tensor, upper: bool) -> ms.Tensor:
    """The matrix that one triangle of `a` stands for. Both triangles share its gradient."""
    lower = ops.stop_gradient(transposed(a) if upper else a)
    change = _change(a)
    return ops.tril(lower) + transposed(ops.tril(lower, -1)) + (change + transposed(change)) / 2


def cholesky(a: ms.Tensor, upper: bool = False) -> ms.Tensor:
    a = _symmetric(a, upper)
    lower = ops.stop_gradient(ops.cholesky(ops.stop_gradient(a)))
    inverse = ops.inverse(lower)
    whitened = inverse @ _change(a) @ transposed(inverse)
    lower = lower + lower @ (ops.tril(whitened) - whitened * identity_like(a) / 2)
    return transposed(lower) if upper else lower


def qr(a: ms.Tensor, mode: str = "reduced") -> tuple[ms.Tensor, ms.Tensor]:
    rows, columns = a.shape[-2:]
    q, r = ops.stop_gradient(ops.operations.Qr(mode == "complete")(ops.stop_gradient(a)))
    if mode == "r":
        return ops.zeros(0, a.dtype), r
    if mode == "complete" and rows > columns:
        return q, r  # the extra columns are not unique, and PyTorch has no gradient either
    size = min(rows, columns)
    square = r[..., :size]
    # A zero on the diagonal has no gradient, but must not stop the factorisation.
    square = square + identity_like(square) * (square == 0)
    change = _change(a)[..., :size] @ ops.inverse(square)
    within = transposed(q) @ change
    rotation = ops.tril(within, -1) - transposed(ops.tril(within, -1))
    q = q + q @ (rotation - within) + change
    return q, r + ops.triu(_change(transposed(q) @ a))


def eigh(a: ms.Tensor, UPLO: str = "L") -> tuple[ms.Tensor, ms.Tensor]:
    """Ascending eigenvalues and their vectors, for real symmetric matrices."""
    if a.dtype not in (ms.float32, ms.float64):
        raise TypeError("eigh takes float32 or float64 matrices")
    # MindSpore's own kernel takes no batch. Once every eigenvalue is shifted to be positive,
    # the singular value decomposition is the eigendecomposition.
    wide = _symmetric(a, UPLO == "U").double()
    shift = 2 * ops.stop_gradient(ops.amax(ops.abs(wide).sum(-1), -1, True))
    constant = ops.stop_gradient(identity_like(wide) * shift.expand_dims(-1) - wide)
    gaps, vectors, _ = ops.stop_gradient(ops.svd(constant))
    values = shift - gaps
    change = transposed(vectors) @ _change(wide) @ vectors
    distances = values.expand_dims(-2) - values.expand_dims(-1)
    mixing = ops.where(distances == 0, 0, change / ops.where(distances == 0, 1, distances))
    values = values + ops.diagonal(change, 0, -2, -1)
    return values.astype(a.dtype), (vectors + vectors @ mixing).astype(a.dtype)


def svd(
    a: ms.Tensor, some: bool = True, compute_uv: bool = True
) -> tuple[ms.Tensor, ms.Tensor, ms.Tensor]:
    """(U, S, V), where `ops.svd` gives (S, U, V)."""
    batch, (rows, columns) = a.shape[:-2], a.shape[-2:]
    if not compute_uv:
        u = ops.zeros(batch + (rows, rows), a.dtype)
        return u, ops.svd(a, compute_uv=False), ops.zeros(batch + (columns, columns), a.dtype)
    s, u, v = ops.svd(a)
    return (u, s, v) if some else (_completed(u), s, _completed(v))


def _completed(basis: ms.Tensor) -> ms.Tensor:
    """Orthonormal columns, extended to a square. `ops.svd` cannot differentiate its own."""
    rows, columns = basis.shape[-2:]
    if rows == columns:
        return basis
    return ops.cat((basis, qr(basis, "complete")[0][..., columns:]), -1)


def linalg_svd(a: ms.Tensor, full_matrices: bool = True) -> tuple[ms.Tensor, ms.Tensor, ms.Tensor]:
    """(U, S, V transposed)."""
    u, s, v = svd(a, not full_matrices)
    return u, s, transposed(v)


def _is_significant(a: ms.Tensor, singular: ms.Tensor, atol: Any, rtol: Any) -> ms.Tensor:
    if rtol is None:
        epsilon = 2.0**-52 if a.dtype == ms.float64 else 2.0**-23
        rtol = epsilon * max(a.shape[-2:]) if atol is None or atol == 0 else 0.0
    return (singular > singular[..., :1] * rtol) & (singular > (0 if atol is None else atol))


def matrix_rank(a: ms.Tensor, atol: Any = None, rtol: Any = None) -> ms.Tensor:
    return _is_significant(a, ops.svd(a, compute_uv=False), atol, rtol).sum(-1)


def pinv(a: ms.Tensor, atol: Any = None, rtol: Any = None) -> ms.Tensor:
    """The pseudo-inverse. Its gradient holds where singular values repeat, unlike the SVD's."""
    s, u, v = ops.stop_gradient(ops.svd(ops.stop_gradient(a)))
    reciprocals = ops.where(_is_significant(a, s, atol, rtol), 1 / s, 0)
    inverse = (v * reciprocals.expand_dims(-2)) @ transposed(u)
    change = _change(a)
    left = inverse @ transposed(inverse) @ transposed(change)
    right = transposed(change) @ transposed(inverse) @ inverse
    outside = left - left @ a @ inverse + right - inverse @ a @ right
    return inverse - inverse @ change @ inverse + outside
