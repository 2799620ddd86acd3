"""A model wrapper for programs that spread a batch over the devices of one process."""

from __future__ import annotations

from typing import Any

from mindspore import nn

from ...core.cell import Cell

__all__ = ["DataParallel"]


class DataParallel(Cell):
    """Runs the whole batch on MindSpore's one device, and keeps the `module.` prefix of keys."""

    def __init__(
        self, module: nn.Cell, device_ids: Any = None, output_device: Any = None, dim: int = 0
    ) -> None:
        super().__init__()
        self.module = module
        self.device_ids = list(device_ids or ())
        self.output_device = output_device
        self.dim = dim

    def construct(self, *inputs: Any, **options: Any) -> Any:
        return self.module(*inputs, **options)
