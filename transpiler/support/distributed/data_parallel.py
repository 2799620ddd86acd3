"""One copy of a model in each process, kept equal by averaging their gradients."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from mindspore import Tensor, nn, ops

from ..core.cell import Cell, walk
from ..core.overwriting import overwrite
from ..training.gradients import after_backward, grad_of, replace_grad
from .process_group import get_world_size
from .transport import ReduceOp, received, reduced

_SYNC_FLAG = "require_backward_grad_sync"


class DistributedDataParallel(Cell):
    """Starts from rank 0's weights, and averages the stored gradients after each backward pass."""

    def __init__(
        self,
        module: nn.Cell,
        device_ids: Any = None,
        output_device: Any = None,
        dim: int = 0,
        broadcast_buffers: bool = True,
        init_sync: bool = True,
        process_group: Any = None,
        bucket_cap_mb: Any = None,
        find_unused_parameters: bool = False,
        check_reduction: bool = False,
        gradient_as_bucket_view: bool = False,
        static_graph: bool = False,
    ) -> None:
        super().__init__()
        self.world_size = get_world_size(process_group)
        self.module = module
        self.device_ids = device_ids
        self.broadcast_buffers = broadcast_buffers
        self.require_backward_grad_sync = True
        if init_sync:
            for weight in self._members("_params"):
                overwrite(weight, received(weight, 0))
            self._share_buffers()
        after_backward.add(self)

    def construct(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """Let gradients add up locally. The first backward pass after the block averages them."""
        before, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = before

    def gradients_stored(self, tensors: Sequence[Tensor]) -> None:
        if self.world_size == 1 or not self.require_backward_grad_sync:
            return
        weights = self._members("_params")
        if set(map(id, tensors)).isdisjoint(map(id, weights)):
            return
        # A weight that only some processes used counts as a zero gradient in the others.
        here = np.array([grad_of(weight) is not None for weight in weights], np.float32)
        users = reduced(Tensor(here), ReduceOp.SUM).asnumpy()
        by_dtype: dict[Any, list[Tensor]] = {}
        for weight, count in zip(weights, users):
            if count:
                by_dtype.setdefault(weight.dtype, []).append(weight)
        for group in by_dtype.values():
            _average_gradients(group)
        self._share_buffers()

    def __setattr__(self, name: str, value: Any) -> None:
        if name == _SYNC_FLAG:
            # No graph reads it, so a change must not cause a recompilation.
            self.__dict__[name] = value
        else:
            super().__setattr__(name, value)

    def _share_buffers(self) -> None:
        for buffer in self._members("_buffers") if self.broadcast_buffers else ():
            # After copy_, a retained graph would refuse its second backward pass.
            overwrite(buffer, received(buffer, 0))

    def _members(self, table: str) -> list[Tensor]:
        found = (value for _, part in walk(self) for value in getattr(part, table).values())
        return list({id(value): value for value in found if value is not None}.values())


def _average_gradients(weights: list[Tensor]) -> None:
    """One exchange for all of them, since each has a fixed cost."""
    pieces = []
    for weight in weights:
        gradient = grad_of(weight)
        pieces.append((ops.zeros_like(weight) if gradient is None else gradient).reshape(-1))
    mean = reduced(ops.cat(pieces), ReduceOp.AVG)
    start = 0
    for weight in weights:
        replace_grad(weight, mean[start : start + weight.size].reshape(weight.shape))
        start += weight.size
