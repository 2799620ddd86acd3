"""The error for a matrix that has no inverse or factor, which programs catch to fall back."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy as np
from mindspore import Tensor

from ..not_a_number import is_on_host

__all__ = ["LinAlgError"]


class LinAlgError(RuntimeError):
    pass


# A graph cannot even read a function that raises this error, so each check has two parts.
def require_invertible(a: Tensor) -> None:
    """In a graph or on a device, it is left to the kernel to raise an error of its own."""
    if is_on_host(a):
        _check_determinants(a.asnumpy())


def _check_determinants(matrices: Any) -> None:
    finite = matrices[np.isfinite(matrices).all((-2, -1))]
    if finite.size and (np.linalg.slogdet(finite)[0] == 0).any():
        raise LinAlgError("the matrix is singular")


def require_positive_definite(a: Tensor) -> None:
    if is_on_host(a):
        _check_factors(a.asnumpy())


def _check_factors(matrices: Any) -> None:
    with contextlib.suppress(np.linalg.LinAlgError):
        if not np.isnan(np.linalg.cholesky(matrices)).any():
            return
    raise LinAlgError("the matrix is not positive-definite")
