"""The LDL factorisation of real symmetric matrices, in LAPACK's packed form.

It runs on the host, in SciPy, which MindSpore installs. PyTorch has no gradient for it either.
"""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor
from scipy.linalg import get_lapack_funcs

from ..complex_numbers import holds_complex
from ..undefined import warn_unless_finite
from .solvers import solve_matrices

__all__ = ["ldl_factor", "ldl_solve"]


def _on_host(matrices: Tensor) -> Any:
    if holds_complex(matrices):
        raise TypeError("the LDL factorisation takes real matrices")
    return matrices.asnumpy()


def ldl_factor(a: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """(L and D in one matrix, pivots, info)."""
    warn_unless_finite("a factorisation", a)
    matrices = _on_host(a)
    packed = np.zeros_like(matrices)
    pivots, info = np.zeros(a.shape[:-1], np.int32), np.zeros(a.shape[:-2], np.int32)
    factorise = get_lapack_funcs("sytrf", (matrices,))
    for at in np.ndindex(info.shape) if a.size else ():
        packed[at], pivots[at], info[at] = factorise(matrices[at], lower=True)
    return ms.from_numpy(np.tril(packed)), ms.from_numpy(pivots), ms.from_numpy(info)


def ldl_solve(packed: Tensor, pivots: Tensor, b: Tensor) -> Tensor:
    factors, swaps = _on_host(packed), pivots.asnumpy()
    matrices = np.zeros_like(factors)
    for at in np.ndindex(packed.shape[:-2]):
        matrices[at] = _multiplied_out(factors[at], swaps[at])
    return solve_matrices(ms.from_numpy(matrices), b)


def _multiplied_out(packed: Any, pivots: Any) -> Any:
    lower, blocks, start = np.eye(len(packed)), np.zeros(packed.shape), 0
    while start < len(packed):
        end = start + (1 if pivots[start] > 0 else 2)  # a negative pivot marks a 2 by 2 block
        swapped = [end - 1, abs(pivots[start]) - 1]
        lower[:, swapped] = lower[:, swapped[::-1]]
        lower[:, start:end] += lower[:, end:] @ packed[end:, start:end]
        block = np.tril(packed[start:end, start:end])
        blocks[start:end, start:end] = block + np.tril(block, -1).T
        start = end
    return lower @ blocks @ lower.T
