"""How near a matrix is to singular, and the solvers that report a failure and do not raise.

Their `info` is LAPACK's: 0 for success, or else the place, from 1, of the pivot that failed.
"""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ..norms import matrix_norm
from .decompositions import (
    cholesky,
    identity_like,
    inverse,
    singular_values,
    transposed,
    zero_for_each,
)
from .solvers import is_vector, lu_factor, solve

__all__ = [
    "cholesky_ex",
    "condition_number",
    "inv_ex",
    "is_positive_definite",
    "lu_factor_ex",
    "solve_ex",
]


def _first_failure(failed: Tensor) -> Tensor:
    return ((ops.argmax(failed.int(), -1) + 1) * failed.any(-1)).int()


def _usable(a: Tensor, info: Tensor) -> Tensor:
    """The identity in place of each matrix that failed, so that a kernel takes the others."""
    return ops.where((info == 0)[..., None, None], a, identity_like(a))


def _spoiled(result: Tensor, info: Tensor, rank: int = 2) -> Tensor:
    """NaN in the results of the matrices that failed, which PyTorch leaves undefined."""
    return ops.where((info == 0).reshape(info.shape + (1,) * rank), result, math.nan)


def lu_factor_ex(a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    packed, pivots = lu_factor(a)
    if a.size == 0:
        return packed, pivots, zero_for_each(a, ms.int32)
    return packed, pivots, _first_failure(ops.diagonal(ops.stop_gradient(packed), 0, -2, -1) == 0)


def solve_ex(a: Tensor, b: Tensor, left: bool = True) -> tuple[Tensor, Tensor]:
    info = lu_factor_ex(ops.stop_gradient(a))[2]
    if a.size == 0 or b.size == 0:
        return solve(a, b, left), info
    return _spoiled(solve(_usable(a, info), b, left), info, 1 if is_vector(a, b) else 2), info


def inv_ex(a: Tensor) -> tuple[Tensor, Tensor]:
    return solve_ex(a, identity_like(a) + ops.zeros_like(a))


def cholesky_ex(a: Tensor, upper: bool = False) -> tuple[Tensor, Tensor]:
    if a.size == 0:
        return ops.zeros_like(a), zero_for_each(a, ms.int32)
    rest, pivots = ops.stop_gradient(transposed(a) if upper else a), []
    for step in range(a.shape[-1]):
        column = rest[..., step : step + 1]
        pivots.append(column[..., step, :])
        rest = rest - column * transposed(column) / column[..., step : step + 1, :]
    info = _first_failure(~(ops.cat(pivots, -1) > 0))
    return _spoiled(cholesky(_usable(a, info), upper), info), info


def condition_number(a: Tensor, p: Any = None) -> Tensor:
    if a.size == 0:
        return zero_for_each(a)
    if p is None or (not isinstance(p, str) and abs(p) == 2):
        values = singular_values(a)
        ratio = values[..., 0] / values[..., -1]
        return ratio if p is None or p > 0 else values[..., -1] / values[..., 0]
    info = lu_factor_ex(ops.stop_gradient(a))[2]
    product = matrix_norm(a, p) * matrix_norm(inverse(_usable(a, info)), p)
    return ops.where(info == 0, product, math.inf)


def is_positive_definite(a: ms.Tensor) -> ms.Tensor:
    """As in PyTorch, a batch with an asymmetric matrix is only tested for symmetry."""
    matrices = a.asnumpy()
    found = np.isclose(matrices, matrices.swapaxes(-1, -2), atol=1e-6).all((-2, -1))
    if found.all():
        found = np.linalg.eigvalsh(matrices.astype(np.float64))[..., 0] > 0
    return ms.Tensor(np.asarray(found))
