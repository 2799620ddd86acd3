"""A parametrization that keeps a weight's rows or columns orthonormal."""

from __future__ import annotations

import numpy as np
from mindspore import Tensor, nn, ops

from ... import init
from ...core.cell import Cell
from ...core.overwriting import overwrite
from ...math.linalg.decompositions import identity_like, transposed
from ...math.linalg.reflections import householder_product
from ...math.linalg.solvers import matrix_exp, solve_matrices
from ..spatial.padding import pad
from .parametrize import register_parametrization

__all__ = ["parametrized_orthogonal"]

_MAPS = ("matrix_exp", "cayley", "householder")


class _Orthogonal(Cell):
    """The weight is `base`, turned by a rotation that the original's lower triangle describes."""

    def __init__(self, weight: Tensor, orthogonal_map: str) -> None:
        super().__init__()
        self.orthogonal_map = orthogonal_map
        self.is_wide = weight.shape[-2] < weight.shape[-1]
        side = max(weight.shape[-2:])
        self.register_buffer("base", ops.zeros(weight.shape[:-2] + (side, side), weight.dtype))

    def construct(self, original: Tensor) -> Tensor:
        tall = transposed(original) if self.is_wide else original
        if self.orthogonal_map == "householder":
            below = ops.tril(tall, -1)
            signs = ops.stop_gradient(ops.trunc(tall.diagonal(0, -2, -1))).unsqueeze(-2)
            turn = householder_product(below, 2 / (1 + (below * below).sum(-2))) * signs
        else:
            lower = pad(ops.tril(tall), (0, tall.shape[-2] - tall.shape[-1]))
            turn = self._rotation(lower - transposed(lower))[..., : tall.shape[-1]]
        weight = ops.matmul(self.base, turn)
        return transposed(weight) if self.is_wide else weight

    def _rotation(self, skew: Tensor) -> Tensor:
        if self.orthogonal_map == "matrix_exp":
            return matrix_exp(skew)
        return solve_matrices(identity_like(skew) - skew / 2, identity_like(skew) + skew / 2)

    def right_inverse(self, weight: Tensor) -> Tensor:
        """Make `base` an orthonormal basis that starts with the weight, and start from no turn."""
        tall = (transposed(weight) if self.is_wide else weight).asnumpy()
        rest = ops.zeros(tall.shape[:-1] + (tall.shape[-2] - tall.shape[-1],), weight.dtype)
        columns = np.concatenate([tall, init.normal_(rest).asnumpy()], -1)
        basis, triangle = np.linalg.qr(columns)
        overwrite(self.base, Tensor(basis * np.sign(triangle.diagonal(0, -2, -1))[..., None, :]))
        return ops.zeros_like(weight) - ops.eye(*weight.shape[-2:], weight.dtype)


def parametrized_orthogonal(
    module: nn.Cell, name: str = "weight", orthogonal_map: str | None = None
) -> nn.Cell:
    weight = getattr(module, name)
    if weight.ndim < 2:
        raise ValueError(f"'{name}' is no matrix, so it cannot be orthogonal")
    if orthogonal_map is None:
        orthogonal_map = "matrix_exp" if weight.shape[-2] == weight.shape[-1] else "householder"
    if orthogonal_map not in _MAPS:
        raise ValueError(f"orthogonal_map must be one of {_MAPS}, not {orthogonal_map!r}")
    return register_parametrization(module, name, _Orthogonal(weight, orthogonal_map), unsafe=True)
