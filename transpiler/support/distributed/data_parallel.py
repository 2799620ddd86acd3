"""One copy of a model in each process, kept equal by averaging their gradients."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from mindspore import Tensor, nn, ops

from ..core.cell import Cell, walk
from ..core.overwriting import overwrite
from ..training.grad_mode import no_grad
from ..training.gradients import after_backward, replace_grad, stored_grad
from .process_group import ProcessGroup, group_or_world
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
        self.process_group = group_or_world(process_group)
        self.world_size = self.process_group.size()
        self.bucket_bytes_cap = int((bucket_cap_mb or 25) * 2**20)
        self.module = module
        self.device_ids = device_ids
        self.broadcast_buffers = broadcast_buffers
        self.require_backward_grad_sync = True
        if init_sync:
            self._share(self._members("_params"))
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
        weights = [weight for weight in self._members("_params") if weight.requires_grad]
        if set(map(id, tensors)).isdisjoint(map(id, weights)):
            return
        for bucket in _buckets(weights, self.bucket_bytes_cap):
            _average_gradients(bucket, self.process_group)
        self._share_buffers()

    def __setattr__(self, name: str, value: Any) -> None:
        if name == _SYNC_FLAG:
            # No graph reads it, so a change must not cause a recompilation.
            self.__dict__[name] = value
        else:
            super().__setattr__(name, value)

    def _share_buffers(self) -> None:
        if self.broadcast_buffers:
            self._share(self._members("_buffers"))

    def _share(self, tensors: list[Tensor]) -> None:
        """Give every process the first one's values."""
        group = self.process_group
        for bucket in _buckets(tensors, self.bucket_bytes_cap) if group.size() > 1 else ():
            with no_grad():
                shared = received(_joined(bucket), group.ranks[0], group)
            if group.rank() > 0:
                for tensor, value in zip(bucket, _parts(shared, bucket)):
                    # After copy_, a retained graph would refuse its second backward pass.
                    overwrite(tensor, value)

    def _members(self, table: str) -> list[Tensor]:
        found = (value for _, part in walk(self) for value in getattr(part, table).values())
        return list({id(value): value for value in found if value is not None}.values())


def _buckets(tensors: list[Tensor], most_bytes: int) -> Iterator[list[Tensor]]:
    """Tensors of one dtype to exchange at once, since each exchange has a fixed cost."""
    for dtype in dict.fromkeys(tensor.dtype for tensor in tensors):
        bucket: list[Tensor] = []
        filled = 0
        for tensor in (tensor for tensor in tensors if tensor.dtype == dtype and tensor.size):
            if bucket and filled + tensor.nbytes > most_bytes:
                yield bucket
                bucket, filled = [], 0
            bucket.append(tensor)
            filled += tensor.nbytes
        if bucket:
            yield bucket


def _joined(tensors: list[Tensor]) -> Tensor:
    return ops.cat([tensor.reshape(-1) for tensor in tensors])


def _parts(joined: Tensor, like: list[Tensor]) -> list[Tensor]:
    pieces = ops.split(joined, [tensor.size for tensor in like])
    return [piece.reshape(tensor.shape) for piece, tensor in zip(pieces, like)]


def _average_gradients(weights: list[Tensor], group: ProcessGroup) -> None:
    """A weight that only some processes used counts as a zero gradient in the others."""
    stored = [stored_grad(weight) for weight in weights]
    is_used = [gradient is not None for gradient in stored]
    pieces = [ops.zeros_like(w) if g is None else g for w, g in zip(weights, stored)]
    pieces.append(Tensor(np.array(is_used, np.float32), weights[0].dtype))
    *means, users = _parts(reduced(_joined(pieces), ReduceOp.AVG, group), pieces)
    if not all(is_used):  # only then must the host wait for the device
        is_used = (users.float() > 0).tolist()
    for weight, mean, wanted in zip(weights, means, is_used):
        if wanted:
            replace_grad(weight, mean)
