"""Vector and matrix norms, and distances. Their gradient at zero is zero, as in PyTorch."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.user_code import user_place
from ..tensors.axes import broadcast_batches, narrowed, reduced_axes, widened
from ..tensors.empty_batches import constant_for
from .complex_numbers import absolute, squared_magnitude
from .extremes import amax, amin
from .linalg.decompositions import singular_values, zero_for_each
from .not_a_number import is_on_host, nan_or_zero
from .reductions import safe_root
from .sums import total

__all__ = ["cdist", "linalg_norm", "matrix_norm", "norm", "renorm", "vector_norm"]


def vector_norm(
    x: ms.Tensor, ord: float = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> ms.Tensor:
    if dtype is not None:
        x = x.astype(dtype)
    axes = reduced_axes(x, dim)
    if ord == 2:
        squares = total(squared_magnitude(widened(x)), axes, keepdim)
        # Bundled only with: start_higher_derivatives
        if is_on_host(squares) and squares._requires_grad and not squares.asnumpy().all():
            user_place().warn("this norm is 0, where its second derivative is NaN only in PyTorch")
        return narrowed(safe_root(squares), x)
    sizes = absolute(x)
    if x.size == 0:
        return total(sizes, axes, keepdim)
    if ord == math.inf:
        return amax(sizes, axes, keepdim)
    if ord == -math.inf:
        return amin(sizes, axes, keepdim)
    if ord == 0:
        return total((sizes != 0).astype(sizes.dtype), axes, keepdim)
    if ord == 1:
        return total(sizes, axes, keepdim)
    powers = safe_root(widened(sizes), 1 / ord) if 0 < ord < 1 else widened(sizes) ** ord
    sums = total(powers, axes, keepdim)
    return narrowed(safe_root(sums, ord) if ord > 0 else sums ** (1 / ord), x)


def matrix_norm(
    x: ms.Tensor, ord: Any = "fro", dim: Any = (-2, -1), keepdim: bool = False, dtype: Any = None
) -> ms.Tensor:
    if dtype is not None:
        x = x.astype(dtype)
    rows, columns = reduced_axes(x, dim)
    matrices = ops.movedim(x, (rows, columns), (-2, -1))
    if x.size == 0:
        result = zero_for_each(matrices)
    elif isinstance(ord, str):
        is_nuclear = ord == "nuc"
        result = singular_values(matrices).sum(-1) if is_nuclear else vector_norm(x, 2, dim)
    else:
        candidates = _norm_candidates(matrices, abs(ord))
        result = amax(candidates, -1) if ord > 0 else amin(candidates, -1)
    if not keepdim:
        return result
    return result.expand_dims(min(rows, columns)).expand_dims(max(rows, columns))


def _norm_candidates(matrices: ms.Tensor, order: float) -> ms.Tensor:
    """The values of which a matrix norm of this order is the largest or the smallest."""
    if order == 2:
        return singular_values(matrices)
    if order == 1:
        return absolute(matrices).sum(-2)
    if order != math.inf:
        raise ValueError("a matrix norm's order is 'fro', 'nuc', or plus or minus 1, 2 or inf")
    return absolute(matrices).sum(-1)


def norm(
    x: ms.Tensor, p: Any = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> ms.Tensor:
    """A numeric `p` always means a vector norm here, where `ops.norm` takes a matrix norm."""
    if isinstance(p, str) and p == "nuc":
        return matrix_norm(x, p, dim, keepdim, dtype)
    return vector_norm(x, 2 if p is None or isinstance(p, str) else p, dim, keepdim, dtype)


def linalg_norm(
    x: ms.Tensor, ord: Any = None, dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> ms.Tensor:
    """A matrix norm over two axes, and a vector norm otherwise."""
    if ord is not None and len(reduced_axes(x, dim)) == 2:
        return matrix_norm(x, ord, dim, keepdim, dtype)
    return norm(x, ord, dim, keepdim, dtype)


def renorm(x: ms.Tensor, p: float, dim: int, maxnorm: float) -> ms.Tensor:
    """Scale down each slice along `dim` whose norm is over `maxnorm`."""
    kept = reduced_axes(x, dim)[0]
    norms = vector_norm(x, p, [axis for axis in range(x.ndim) if axis != kept], True)
    return x * ops.where(norms > maxnorm, maxnorm / (norms + 1e-7), 1)


def cdist(x1: ms.Tensor, x2: ms.Tensor, p: float = 2.0) -> ms.Tensor:
    """As `ops.cdist`, for any batch axes that broadcast."""
    x1, x2 = broadcast_batches(x1, x2)
    if 0 in x1.shape or 0 in x2.shape:
        return constant_for(x1.shape[:-1] + (x2.shape[-2],), 0, x1.dtype, x1, x2)
    first, second = x1.reshape((-1,) + x1.shape[-2:]), x2.reshape((-1,) + x2.shape[-2:])
    distances = ops.cdist(first, second, float(p))
    if p in (0, math.inf):  # which count or compare, and so pass over NaN
        distances = (
            distances + nan_or_zero(first).sum(-1, True) + nan_or_zero(second).sum(-1)[:, None]
        )
    return distances.reshape(x1.shape[:-1] + (x2.shape[-2],))
