"""Exchanges by `mint.distributed`, in the tensors' own dtypes."""

from __future__ import annotations

import mindspore as ms
from mindspore import Tensor, mint, ops

from ..distributed import transport as portable
from ..distributed.process_group import ProcessGroup


def reduced(tensor: Tensor, op: str, group: ProcessGroup) -> Tensor:
    is_mean = op == "avg" and tensor.is_floating_point()
    if not (_can_travel(tensor, group) and (is_mean or op in ("sum", "min", "max"))):
        return portable.reduced(tensor, op, group)
    total = _copy(tensor)
    mint.distributed.all_reduce(total, "sum" if is_mean else op, group.name)
    return total / group.size() if is_mean else total


def gathered(tensor: Tensor, group: ProcessGroup) -> list[Tensor]:
    if not _can_travel(tensor, group):
        return portable.gathered(tensor, group)
    parts = mint.empty((group.size() * tensor.size,), dtype=tensor.dtype)
    mint.distributed.all_gather_into_tensor(parts, _copy(tensor).reshape(-1), group.name)
    return list(parts.reshape((group.size(), *tensor.shape)).unbind())


def received(tensor: Tensor, source: int, group: ProcessGroup) -> Tensor:
    if not _can_travel(tensor, group):
        return portable.received(tensor, source, group)
    value = _copy(tensor)
    mint.distributed.broadcast(value, source, group.name)
    return value


def _can_travel(tensor: Tensor, group: ProcessGroup) -> bool:
    is_usual = tensor.dtype in (ms.float32, ms.float16, ms.bfloat16, ms.int32)
    return is_usual and group.size() > 1 and tensor.size > 0


def _copy(tensor: Tensor) -> Tensor:
    """These collectives write in place, and the caller's tensor may be a view."""
    return mint.clone(ops.stop_gradient(tensor).contiguous())
