"""Batch normalisation over the samples of several processes."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, nn, ops

from ..distributed.differentiable import summed
from ..distributed.process_group import get_world_size, is_initialized
from ..nn.layers.batch_norm import BatchNorm
from ..nn.spatial.per_axis import channel_shape

__all__ = ["SyncBatchNorm"]


class SyncBatchNorm(BatchNorm):
    """In training, the statistics are those of all the group's samples, however they are shared."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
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
        self.process_group = process_group

    def construct(self, input: Tensor) -> Tensor:
        if not (self.training and is_initialized() and get_world_size(self.process_group) > 1):
            return super().construct(input)
        self._check_input_dim(input)
        shape, values = channel_shape(input.ndim), input.astype(ms.float32)
        own_count = ops.ones(1, ms.float32) * (input.size // self.num_features)
        totals = summed(ops.cat([_by_channel(values), own_count]), self.process_group)
        count = ops.stop_gradient(totals[-1])
        mean = totals[:-1] / count
        centred = values - mean.reshape(shape)
        squares = summed(_by_channel(centred * centred), self.process_group)
        if self.track_running_stats and self.running_mean is not None:
            self._track(mean, squares / (count - 1))
        output = centred * ops.rsqrt(squares / count + self.eps).reshape(shape)
        if self.weight is not None:
            output = output * self.weight.reshape(shape)
        if self.bias is not None:
            output = output + self.bias.reshape(shape)
        return output.astype(input.dtype)

    def _track(self, mean: Tensor, variance: Tensor) -> None:
        batches = self.num_batches_tracked + 1
        ops.assign(self.num_batches_tracked, batches)
        momentum = 1 / batches.astype(ms.float32) if self.momentum is None else self.momentum
        for running, measured in ((self.running_mean, mean), (self.running_var, variance)):
            blended = running + (ops.stop_gradient(measured) - running) * momentum
            ops.assign(running, blended.astype(running.dtype))

    @classmethod
    def convert_sync_batchnorm(cls, module: nn.Cell, process_group: Any = None) -> nn.Cell:
        """`module` with this layer in place of each batch normalisation, and the same weights."""
        converted = module
        if isinstance(module, BatchNorm):
            options = (module.eps, module.momentum, module.affine, module.track_running_stats)
            converted = cls(module.num_features, *options, process_group)
            converted.weight, converted.bias = module.weight, module.bias
            for name in ("running_mean", "running_var", "num_batches_tracked"):
                converted.register_buffer(name, getattr(module, name))
            converted.set_train(module.training)
        for name, child in list(module._cells.items()):
            new = child if child is None else cls.convert_sync_batchnorm(child, process_group)
            if new is not child or converted is not module:
                converted.insert_child_to_cell(name, new)
        return converted


def _by_channel(values: Tensor) -> Tensor:
    if values.size == 0:  # MindSpore leaves a sum of nothing undefined
        return ops.zeros(values.shape[1], values.dtype)
    return values.sum((0,) + tuple(range(2, values.ndim)))
