"""Normalisation layers without running statistics, whose parameters are `weight` and `bias`."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, ops

from ...core.cell import Cell
from ...training.autocast import stays_lowered
from ..functions.normalization import layer_norm, local_response_norm, rms_norm
from ..spatial.per_axis import to_tuple
from .weighted import new_parameter, reset_affine

__all__ = ["GroupNorm", "LayerNorm", "LocalResponseNorm", "RMSNorm"]


class _TrailingNorm(Cell):
    """Normalises over the last axes, whose sizes are `normalized_shape`."""

    def __init__(
        self, normalized_shape: Any, eps: Any, affine: bool, device: Any, dtype: Any
    ) -> None:
        super().__init__()
        self.normalized_shape = tuple(int(size) for size in to_tuple(normalized_shape, 1))
        self.eps, self.elementwise_affine = eps, affine
        self.weight = new_parameter(self.normalized_shape, dtype, device) if affine else None

    def extend_repr(self) -> str:
        return f"{self.normalized_shape}, eps={self.eps}"


class LayerNorm(_TrailingNorm):
    def __init__(
        self,
        normalized_shape: Any,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(normalized_shape, eps, elementwise_affine, device, dtype)
        shifts = elementwise_affine and bias
        self.bias = new_parameter(self.normalized_shape, dtype, device) if shifts else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_affine(self.weight, self.bias)

    def construct(self, input: Tensor) -> Tensor:
        return layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)


class RMSNorm(_TrailingNorm):
    def __init__(
        self,
        normalized_shape: Any,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(normalized_shape, eps, elementwise_affine, device, dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_affine(self.weight, None)

    def construct(self, x: Tensor) -> Tensor:
        return rms_norm(x, self.normalized_shape, self.weight, self.eps)


class GroupNorm(Cell):
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if num_channels % num_groups:
            raise ValueError(f"{num_groups} groups do not divide {num_channels} channels")
        self.num_groups, self.num_channels = int(num_groups), int(num_channels)
        self.eps, self.affine = float(eps), affine
        self.weight = new_parameter((num_channels,), dtype, device) if affine else None
        self.bias = new_parameter((num_channels,), dtype, device) if affine and bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_affine(self.weight, self.bias)

    def construct(self, input: Tensor) -> Tensor:
        # Bundled only with: autocast
        if stays_lowered(input):
            return self.construct(input.float()).astype(input.dtype)
        return ops.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extend_repr(self) -> str:
        return f"{self.num_groups}, {self.num_channels}, eps={self.eps}"


class LocalResponseNorm(Cell):
    def __init__(self, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> None:
        super().__init__()
        self.size, self.alpha, self.beta, self.k = size, alpha, beta, k

    def construct(self, input: Tensor) -> Tensor:
        return local_response_norm(input, self.size, self.alpha, self.beta, self.k)
