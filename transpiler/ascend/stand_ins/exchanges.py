"""Stand-ins for HCCL's collectives. On a CPU, MindSpore's take few dtypes and reductions."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, communication, ops

from ...support.core.overwriting import overwrite
from ...support.distributed import process_group, transport
from .limits import require


def _group(name: str) -> process_group.ProcessGroup:
    if not process_group.is_initialized():  # this copy of the package is not the port's
        process_group.init_process_group()
    ranks = communication.get_process_group_ranks(name)
    return process_group.ProcessGroup(ranks, communication.get_rank(), "hccl", name)


def _all_reduce(tensor: Tensor, op: str, group: str) -> None:
    require(op in ("sum", "prod", "min", "max", "avg"), "all_reduce lacks this reduction")
    overwrite(tensor, transport.reduced(tensor, op, _group(group)))


def _all_gather(output: Tensor, tensor: Tensor, group: str) -> None:
    require(output.dtype == tensor.dtype, "all_gather_into_tensor takes one dtype")
    overwrite(output, ops.cat(transport.gathered(tensor, _group(group))))


def _broadcast(tensor: Tensor, source: int, group: str) -> None:
    overwrite(tensor, transport.received(tensor, source, _group(group)))


STAND_INS: dict[str, Any] = {
    "mint.distributed.all_gather_into_tensor": _all_gather,
    "mint.distributed.all_reduce": _all_reduce,
    "mint.distributed.broadcast": _broadcast,
}
