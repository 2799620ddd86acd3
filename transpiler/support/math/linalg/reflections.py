"""Products of Householder reflections, as `geqrf` packs them."""

from __future__ import annotations

from mindspore import Tensor, ops

from .decompositions import identity_like, transposed

__all__ = ["apply_reflections", "householder_product"]


def householder_product(packed: Tensor, tau: Tensor) -> Tensor:
    """The leading columns of Q. `ops.orgqr` has no gradient."""
    if packed.size == 0:
        return ops.zeros_like(packed)
    columns = identity_like(packed)[:, : packed.shape[-1]]
    return apply_reflections(packed, tau, columns.broadcast_to(packed.shape))


def apply_reflections(
    packed: Tensor, tau: Tensor, other: Tensor, left: bool = True, transpose: bool = False
) -> Tensor:
    """Q, or its transpose, times `other`, or with `other` first if not `left`."""
    if other.size == 0:
        return ops.zeros_like(other)
    result = other if left else transposed(other)
    rows, count = ops.arange(packed.shape[-2]).expand_dims(-1), tau.shape[-1]
    for turn in range(count):
        step = turn if left == transpose else count - 1 - turn
        normal = ops.where(
            rows > step, packed[..., step : step + 1], (rows == step).astype(tau.dtype)
        )
        scale = tau[..., step : step + 1].expand_dims(-1)
        result = result - scale * normal * ops.sum(normal * result, -2, True)
    return result if left else transposed(result)
