"""What is left of NVIDIA's Apex once a program computes in full precision."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from mindspore import nn

from .distributed.data_parallel import DistributedDataParallel


def initialize(models: Any, optimizers: Any = None) -> Any:
    return models if optimizers is None else (models, optimizers)


def master_params(optimizer: Any) -> Iterator[Any]:
    for group in optimizer.param_groups:
        yield from group["params"]


def unscaled(loss: Any) -> AbstractContextManager[Any]:
    return nullcontext(loss)


class DataParallel(DistributedDataParallel):
    """Averages gradients. Unlike PyTorch's, it leaves each process its own buffers."""

    def __init__(
        self, module: nn.Cell, message_size: int = 10**7, delay_allreduce: bool = False
    ) -> None:
        super().__init__(module, broadcast_buffers=False, bucket_cap_mb=message_size * 4 / 2**20)
