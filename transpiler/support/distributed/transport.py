"""Exchanges that are exact for every dtype.

On CPU, MindSpore reduces only float32 sums, gathers only 4- and 8-byte types, and silently narrows
64-bit values that it broadcasts. All else travels as 32-bit words.
"""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, communication, ops

from .process_group import get_world_size


class ReduceOp:
    SUM = "sum"
    AVG = "avg"
    PRODUCT = "prod"
    MIN = "min"
    MAX = "max"


_REDUCERS: dict[str, np.ufunc] = {
    ReduceOp.SUM: np.add,
    ReduceOp.PRODUCT: np.multiply,
    ReduceOp.MIN: np.minimum,
    ReduceOp.MAX: np.maximum,
}


def reduced(tensor: Tensor, op: str) -> Tensor:
    if op == ReduceOp.AVG:
        return (reduced(tensor, ReduceOp.SUM) / get_world_size()).astype(tensor.dtype)
    if op not in _REDUCERS:
        raise ValueError(f"unknown reduction {op!r}")
    if _stays_here(tensor):
        return tensor
    if op == ReduceOp.SUM and tensor.dtype == ms.float32:
        return ops.AllReduce(op, _world())(ops.stop_gradient(tensor))
    parts = np.stack([_to_host(part) for part in gathered(tensor)])
    return Tensor(np.asarray(_REDUCERS[op].reduce(parts, dtype=parts.dtype)), tensor.dtype)


def gathered(tensor: Tensor) -> list[Tensor]:
    """Every process's `tensor`, by rank. They must have one shape and dtype."""
    if _stays_here(tensor):
        return [tensor] * get_world_size()
    words = ops.AllGather(_world())(_to_words(tensor)).asnumpy()
    return [_from_words(part, tensor) for part in np.split(words, get_world_size())]


def received(tensor: Tensor, source: int) -> Tensor:
    """The value that `tensor` has in the process `source`."""
    if not 0 <= source < get_world_size():
        raise ValueError(f"there is no rank {source} among {get_world_size()} processes")
    if _stays_here(tensor):
        return tensor
    (words,) = ops.Broadcast(source, _world())((_to_words(tensor),))
    return _from_words(words.asnumpy(), tensor)


def _stays_here(tensor: Tensor) -> bool:
    return bool(get_world_size() == 1 or tensor.size == 0)


def _world() -> str:
    return str(communication.GlobalComm.WORLD_COMM_GROUP)


def _to_host(tensor: Tensor) -> Any:
    return (tensor.float() if tensor.dtype == ms.bfloat16 else tensor).asnumpy()


def _to_words(tensor: Tensor) -> Tensor:
    data = _to_host(tensor).tobytes()
    return Tensor(np.frombuffer(data + bytes(-len(data) % 4), np.int32))


def _from_words(words: Any, like: Tensor) -> Tensor:
    values = words.view(_to_host(like).dtype)[: like.size]
    return Tensor(values.reshape(like.shape), like.dtype)
