"""Matrix factorisations, batched and differentiable.

MindSpore has no usable gradient for several of them. Those are computed on a constant, and then
get their first-order change added: a term that is zero in value and carries the gradient.
Its kernels also refuse a tensor without elements, so each function answers that case itself.
"""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

from ...core.devices import accelerator_available
from ...core.engine import first_order_only
from ...tensors.shapes import narrow
from ..sums import mean_of
from ..undefined import warn_unless_finite
from .failures import require_invertible, require_positive_definite

__all__ = [
    "cholesky",
    "eig",
    "eigh",
    "geqrf",
    "inverse",
    "linalg_svd",
    "low_rank_pca",
    "low_rank_svd",
    "matrix_rank",
    "pinv",
    "qr",
    "singular_values",
    "svd",
]


def transposed(matrices: ms.Tensor) -> ms.Tensor:
    return matrices.swapaxes(-2, -1)


def identity_like(matrices: ms.Tensor) -> ms.Tensor:
    """The identity with as many rows as each matrix has."""
    return ops.eye(matrices.shape[-2], dtype=matrices.dtype)


def zero_for_each(matrices: ms.Tensor, dtype: Any = None) -> ms.Tensor:
    return ops.zeros(matrices.shape[:-2], matrices.dtype if dtype is None else dtype)


def nan_unless_finite(a: ms.Tensor) -> ms.Tensor:
    """NaN for each matrix that has a NaN or an infinity, which some kernels pass over, else 0."""
    return (ops.stop_gradient(a) - ops.stop_gradient(a)).sum((-2, -1))


def inverse(a: ms.Tensor) -> ms.Tensor:
    """On CPU, `ops.inverse` gives zeros for a matrix that is singular or badly conditioned."""
    if a.size == 0:
        return ops.zeros_like(a)
    require_invertible(a)
    if a.shape[-2:] == (1, 1):
        return ops.reciprocal(a)
    if accelerator_available():
        return ops.inverse(a)
    spoiled, identity = (
        nan_unless_finite(a)[..., None, None],
        identity_like(a).broadcast_to(a.shape),
    )
    return ops.matrix_solve(ops.where(spoiled == 0, a, identity), identity) + spoiled


def _unit_columns(a: ms.Tensor, rows: int, columns: int) -> ms.Tensor:
    """The leading columns of an identity, for each matrix of `a`."""
    diagonal = ops.arange(rows).expand_dims(-1) == ops.arange(columns)
    return diagonal.astype(a.dtype) + ops.zeros(a.shape[:-2] + (rows, columns), a.dtype)


def _change(x: ms.Tensor) -> ms.Tensor:
    return first_order_only(x, "a matrix decomposition") - ops.stop_gradient(x)


def _symmetric(a: ms.Tensor, upper: bool) -> ms.Tensor:
    """The matrix that one triangle of `a` stands for. Both triangles share its gradient."""
    lower = ops.stop_gradient(transposed(a) if upper else a)
    change = _change(a)
    return ops.tril(lower) + transposed(ops.tril(lower, -1)) + (change + transposed(change)) / 2


def cholesky(a: ms.Tensor, upper: bool = False) -> ms.Tensor:
    if a.size == 0:
        return ops.zeros_like(a)
    a = _symmetric(a, upper)
    require_positive_definite(a)
    lower = ops.stop_gradient(ops.cholesky(ops.stop_gradient(a)))
    whitening = inverse(lower)
    whitened = whitening @ _change(a) @ transposed(whitening)
    lower = lower + lower @ (ops.tril(whitened) - whitened * identity_like(a) / 2)
    return transposed(lower) if upper else lower


def qr(a: ms.Tensor, mode: str = "reduced") -> tuple[ms.Tensor, ms.Tensor]:
    rows, columns = a.shape[-2:]
    if a.size == 0:
        inner = rows if mode == "complete" else min(rows, columns)
        r = ops.zeros(a.shape[:-2] + (inner, columns), a.dtype)
        return ops.zeros(0, a.dtype) if mode == "r" else _unit_columns(a, rows, inner), r
    q, r = ops.stop_gradient(ops.operations.Qr(mode == "complete")(ops.stop_gradient(a)))
    if mode == "r":
        return ops.zeros(0, a.dtype), r
    if mode == "complete" and rows > columns:
        return q, r  # the extra columns are not unique, and PyTorch has no gradient either
    size = min(rows, columns)
    square = r[..., :size]
    # A zero on the diagonal has no gradient, but must not stop the factorisation.
    square = square + identity_like(square) * (square == 0)
    change = _change(a)[..., :size] @ inverse(square)
    within = transposed(q) @ change
    rotation = ops.tril(within, -1) - transposed(ops.tril(within, -1))
    q = q + q @ (rotation - within) + change
    return q, r + ops.triu(_change(transposed(q) @ a))


def geqrf(a: ms.Tensor) -> tuple[ms.Tensor, ms.Tensor]:
    if a.size == 0:
        return ops.zeros_like(a), ops.zeros(a.shape[:-2] + (min(a.shape[-2:]),), a.dtype)
    packed, tau = ops.geqrf(a)
    return packed, tau


def eig(a: ms.Tensor) -> tuple[ms.Tensor, ms.Tensor]:
    if a.size == 0:
        dtype = ms.complex128 if a.dtype in (ms.float64, ms.complex128) else ms.complex64
        return ops.zeros(a.shape[:-1], dtype), ops.zeros(a.shape, dtype)
    values, vectors = ops.eig(a)
    return values, vectors


def eigh(a: ms.Tensor, UPLO: str = "L") -> tuple[ms.Tensor, ms.Tensor]:
    """Ascending eigenvalues and their vectors, for real symmetric matrices."""
    if a.dtype not in (ms.float32, ms.float64):
        raise TypeError("eigh takes float32 or float64 matrices")
    if a.size == 0:
        return ops.zeros(a.shape[:-1], a.dtype), ops.zeros_like(a)
    warn_unless_finite("a factorisation", a)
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


def singular_values(a: ms.Tensor) -> ms.Tensor:
    if a.size == 0:
        return ops.zeros(a.shape[:-2] + (min(a.shape[-2:]),), a.dtype)
    return ops.svd(a, compute_uv=False) + nan_unless_finite(a)[..., None]


def svd(
    a: ms.Tensor, some: bool = True, compute_uv: bool = True
) -> tuple[ms.Tensor, ms.Tensor, ms.Tensor]:
    """(U, S, V), where `ops.svd` gives (S, U, V)."""
    batch, (rows, columns) = a.shape[:-2], a.shape[-2:]
    if not compute_uv:
        u = ops.zeros(batch + (rows, rows), a.dtype)
        return u, singular_values(a), ops.zeros(batch + (columns, columns), a.dtype)
    if a.size == 0:
        u = _unit_columns(a, rows, min(rows, columns) if some else rows)
        v = _unit_columns(a, columns, min(rows, columns) if some else columns)
        return u, singular_values(a), v
    warn_unless_finite("a factorisation", a)
    s, u, v = ops.svd(a)
    spoiled = nan_unless_finite(a)[..., None]
    s, u, v = s + spoiled, u + spoiled[..., None], v + spoiled[..., None]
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


def low_rank_svd(
    a: ms.Tensor, q: int | None = 6, subtracted: ms.Tensor | None = None
) -> tuple[ms.Tensor, ms.Tensor, ms.Tensor]:
    """(U, S, V) for the `q` largest singular values. It is exact, where PyTorch estimates."""
    u, s, v = svd(a if subtracted is None else a - subtracted)
    count = min(6 if q is None else q, s.shape[-1])
    return narrow(u, -1, 0, count), narrow(s, -1, 0, count), narrow(v, -1, 0, count)


def low_rank_pca(
    a: ms.Tensor, q: int | None = None, center: bool = True
) -> tuple[ms.Tensor, ms.Tensor, ms.Tensor]:
    return low_rank_svd(a, q, mean_of(a, -2, True) if center else None)


def _is_significant(a: ms.Tensor, singular: ms.Tensor, atol: Any, rtol: Any) -> ms.Tensor:
    if rtol is None:
        epsilon = 2.0**-52 if a.dtype == ms.float64 else 2.0**-23
        rtol = epsilon * max(a.shape[-2:]) * (1 if atol is None else atol == 0)
    floor = 0 if atol is None else _per_matrix(atol)
    return (singular > singular[..., :1] * _per_matrix(rtol)) & (singular > floor)


def _per_matrix(tolerance: Any) -> Any:
    return tolerance.expand_dims(-1) if isinstance(tolerance, ms.Tensor) else tolerance


def matrix_rank(
    a: ms.Tensor, atol: Any = None, rtol: Any = None, hermitian: bool = False
) -> ms.Tensor:
    if a.size == 0:
        return zero_for_each(a, ms.int64)
    a = _symmetric(a, False) if hermitian else a
    return _is_significant(a, singular_values(a), atol, rtol).sum(-1)


def pinv(a: ms.Tensor, atol: Any = None, rtol: Any = None, hermitian: bool = False) -> ms.Tensor:
    """The pseudo-inverse. Its gradient holds where singular values repeat, unlike the SVD's."""
    if a.size == 0:
        return ops.zeros_like(transposed(a))
    a = _symmetric(a, False) if hermitian else a
    s, u, v = ops.stop_gradient(ops.svd(ops.stop_gradient(a)))
    reciprocals = ops.where(_is_significant(a, s, atol, rtol), 1 / s, 0)
    pseudo = (v * reciprocals.expand_dims(-2)) @ transposed(u)
    change = _change(a)
    left = pseudo @ transposed(pseudo) @ transposed(change)
    right = transposed(change) @ transposed(pseudo) @ pseudo
    outside = left - left @ a @ pseudo + right - pseudo @ a @ right
    return pseudo - pseudo @ change @ pseudo + outside
