"""Ready-made parametrizations, with the keys that they have in PyTorch's checkpoints."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn, ops

from ... import init
from ...core.cell import Cell
from ..image_layers.convolution import ConvTransposeNd
from .parametrize import register_parametrization
from .reparametrization import as_matrix, join, length_axes, length_of, refine, unit

__all__ = ["parametrized_spectral_norm", "parametrized_weight_norm"]

_FIRST_POWER_ITERATIONS = 15


class _WeightNorm(Cell):
    def __init__(self, dim: int | None) -> None:
        super().__init__()
        self.dim = -1 if dim is None else dim

    def construct(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return join(weight_g, weight_v, length_axes(weight_v.ndim, self.dim))

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return length_of(weight, self.dim), weight


def parametrized_weight_norm(module: nn.Cell, name: str = "weight", dim: int | None = 0) -> nn.Cell:
    """`weight_norm` under its newer keys, `parametrizations.weight.original0` and `original1`."""

    def accept_older_keys(_cell: nn.Cell, state: dict[str, Any], prefix: str, *_: Any) -> None:
        for number, key in enumerate((f"{prefix}{name}_g", f"{prefix}{name}_v")):
            if key in state:
                state[f"{prefix}parametrizations.{name}.original{number}"] = state.pop(key)

    module.register_load_state_dict_pre_hook(accept_older_keys)
    return register_parametrization(module, name, _WeightNorm(dim), unsafe=True)


class _SpectralNorm(Cell):
    def __init__(self, weight: Tensor, n_power_iterations: int, dim: int, eps: float) -> None:
        super().__init__()
        self.n_power_iterations, self.dim, self.eps = n_power_iterations, dim % weight.ndim, eps
        if weight.ndim > 1:
            matrix = as_matrix(weight, self.dim)
            for name, size in zip(("_u", "_v"), matrix.shape):
                self.register_buffer(name, unit(init.normal_(ops.zeros(size, weight.dtype)), eps))
            refine(matrix.T, self._v, self._u, _FIRST_POWER_ITERATIONS, eps)

    def construct(self, weight: Tensor) -> Tensor:
        if weight.ndim == 1:
            return unit(weight, self.eps)
        matrix = as_matrix(weight, self.dim)
        if self.training:
            refine(matrix.T, self._v, self._u, self.n_power_iterations, self.eps)
        return weight / (matrix * ops.stop_gradient(self._u.unsqueeze(1) * self._v)).sum()

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def parametrized_spectral_norm(
    module: nn.Cell,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> nn.Cell:
    """As `spectral_norm`, but each read of the weight in training refines the estimate."""
    if dim is None:
        dim = 1 if isinstance(module, ConvTransposeNd) else 0
    norm = _SpectralNorm(getattr(module, name), n_power_iterations, dim, eps)
    return register_parametrization(module, name, norm)
