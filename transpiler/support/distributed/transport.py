"""Exchanges that are exact for every dtype.

On CPU, MindSpore reduces only float32 sums, gathers only 4- and 8-byte types, and silently narrows
64-bit values that it broadcasts. All else travels as 32-bit words, and stays on the device.
"""

from __future__ import annotations

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ..core.devices import accelerator_available
from .process_group import ProcessGroup, get_group_rank, get_world_size


class ReduceOp:
    SUM = "sum"
    AVG = "avg"
    PRODUCT = "prod"
    MIN = "min"
    MAX = "max"
    BAND = "band"
    BOR = "bor"
    BXOR = "bxor"
    RedOpType = str  # the class of those


_REDUCERS: dict[str, np.ufunc] = {
    ReduceOp.SUM: np.add,
    ReduceOp.PRODUCT: np.multiply,
    ReduceOp.MIN: np.minimum,
    ReduceOp.MAX: np.maximum,
    ReduceOp.BAND: np.bitwise_and,
    ReduceOp.BOR: np.bitwise_or,
    ReduceOp.BXOR: np.bitwise_xor,
}


def reduced(tensor: Tensor, op: str, group: ProcessGroup) -> Tensor:
    if op not in _REDUCERS and op != ReduceOp.AVG:
        raise ValueError(f"unknown reduction {op!r}")
    if _stays_here(tensor, group):
        return tensor
    if op in (ReduceOp.SUM, ReduceOp.AVG) and tensor.is_floating_point():
        if tensor.dtype == ms.float64:
            total = ops.addn(gathered(tensor, group))
        else:
            total = ops.AllReduce("sum", group.name)(ops.stop_gradient(tensor).float())
        return (total / group.size() if op == ReduceOp.AVG else total).astype(tensor.dtype)
    if op == ReduceOp.AVG:
        raise TypeError(f"only floating-point tensors can be averaged, and this is {tensor.dtype}")
    wide = tensor.float() if tensor.dtype == ms.bfloat16 else tensor
    parts = np.stack([part.asnumpy() for part in gathered(wide, group)])
    return Tensor(np.asarray(_REDUCERS[op].reduce(parts, dtype=parts.dtype)), tensor.dtype)


def gathered(tensor: Tensor, group: ProcessGroup) -> list[Tensor]:
    """Every member's `tensor`, by rank. They must have one shape and dtype."""
    if _stays_here(tensor, group):
        return [tensor] * group.size()
    words = _to_words(tensor)
    if _only_sums(group):
        slots = [words if n == group.rank() else ops.zeros_like(words) for n in range(group.size())]
        words = _merged(ops.cat(slots), group)
    else:
        words = ops.AllGather(group.name)(words)
    return [_from_words(part, tensor) for part in words.reshape(group.size(), -1)]


def received(tensor: Tensor, source: int, group: ProcessGroup) -> Tensor:
    """The value that `tensor` has in the process whose rank in the whole job is `source`."""
    position = get_group_rank(group, source)
    if _stays_here(tensor, group):
        return tensor
    words = _to_words(tensor)
    if _only_sums(group):
        words = _merged(words if position == group.rank() else ops.zeros_like(words), group)
    else:
        (words,) = ops.Broadcast(position, group.name)((words,))
    return _from_words(words, tensor)


def _stays_here(tensor: Tensor, group: ProcessGroup) -> bool:
    return bool(group.size() == 1 or tensor.size == 0)


def _only_sums(group: ProcessGroup) -> bool:
    """On CPU, MindSpore gathers and broadcasts only among all processes."""
    return group.size() < get_world_size() and not accelerator_available()


def _merged(words: Tensor, group: ProcessGroup) -> Tensor:
    """Each word from the one member that has no zero there. float32 holds 16 bits exactly."""
    halves = ops.AllReduce("sum", group.name)(words.view(ms.int16).float())
    return halves.astype(ms.int16).view(ms.int32)


def _to_words(tensor: Tensor) -> Tensor:
    # The padding is never empty: view(dtype) crashes on a tensor that no kernel has written.
    padding = ops.zeros(4 - tensor.size % 4, tensor.dtype)
    return ops.cat([ops.stop_gradient(tensor).reshape(-1), padding]).view(ms.int32)


def _from_words(words: Tensor, like: Tensor) -> Tensor:
    return words.view(like.dtype)[: like.size].reshape(like.shape)
