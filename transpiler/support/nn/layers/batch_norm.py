"""Normalisation layers that can keep running statistics, under PyTorch's names for them."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ... import init
from ...core.cell import Cell
from ..functions.normalization import batch_norm, instance_norm
from .weighted import new_parameter, reset_affine

__all__ = [
    "BatchNorm",
    "BatchNorm1d",
    "BatchNorm2d",
    "BatchNorm3d",
    "InstanceNorm",
    "InstanceNorm1d",
    "InstanceNorm2d",
    "InstanceNorm3d",
    "NormBase",
]


class NormBase(Cell):
    """A scale and a shift for each channel, and its running mean and variance."""

    _input_ranks: tuple[int, ...] = (2, 3, 4, 5)

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features = int(num_features)
        self.eps = float(eps)
        self.momentum = None if momentum is None else float(momentum)
        self.affine, self.track_running_stats = affine, track_running_stats
        shape = (self.num_features,)
        self.weight = new_parameter(shape, dtype, device) if affine else None
        self.bias = new_parameter(shape, dtype, device) if affine and bias else None
        statistics = {
            "running_mean": new_parameter(shape, dtype, device),
            "running_var": new_parameter(shape, dtype, device),
            "num_batches_tracked": new_parameter((), ms.int64, device),
        }
        for name, value in statistics.items():
            self.register_buffer(name, value if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        if self.track_running_stats:
            init.zeros_(self.running_mean)
            init.ones_(self.running_var)
            init.zeros_(self.num_batches_tracked)

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        reset_affine(self.weight, self.bias)

    def extend_repr(self) -> str:
        return f"{self.num_features}, eps={self.eps}, momentum={self.momentum}"

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim not in self._input_ranks:
            raise ValueError(f"expected an input of rank {self._input_ranks}, got {input.ndim}")

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        # Checkpoints from before PyTorch 0.4.1, many ImageNet weights among them, have no counter.
        if self.num_batches_tracked is not None:
            state_dict.setdefault(prefix + "num_batches_tracked", self.num_batches_tracked)
        super()._load_from_state_dict(state_dict, prefix, *rest)


class BatchNorm(NormBase):
    """Batch normalisation for any rank. A momentum of None averages all batches equally."""

    def construct(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, variance = self.running_mean, self.running_var
        momentum = self.momentum
        if self.training and not self.track_running_stats:
            mean, variance = None, None
        elif self.training and self.num_batches_tracked is not None:
            batches = self.num_batches_tracked + 1
            ops.assign(self.num_batches_tracked, batches)
            if momentum is None:
                momentum = 1 / batches.astype(ms.float32)
        training = self.training or mean is None
        return batch_norm(
            input, mean, variance, self.weight, self.bias, training, momentum, self.eps
        )


class BatchNorm1d(BatchNorm):
    _input_ranks = (2, 3)


class BatchNorm2d(BatchNorm):
    _input_ranks = (4,)


class BatchNorm3d(BatchNorm):
    _input_ranks = (5,)


class InstanceNorm(NormBase):
    """The base of the instance normalisations, whose input may lack the batch axis."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features,
            eps,
            momentum,
            affine,
            track_running_stats,
            device=device,
            dtype=dtype,
            bias=bias,
        )

    def construct(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        batched = input.ndim != self._input_ranks[0]
        output = instance_norm(
            input if batched else input.unsqueeze(0),
            self.running_mean,
            self.running_var,
            self.weight,
            self.bias,
            self.training or not self.track_running_stats,
            0.0 if self.momentum is None else self.momentum,
            self.eps,
        )
        return output if batched else output.squeeze(0)


class InstanceNorm1d(InstanceNorm):
    _input_ranks = (2, 3)


class InstanceNorm2d(InstanceNorm):
    _input_ranks = (3, 4)


class InstanceNorm3d(InstanceNorm):
    _input_ranks = (4, 5)
