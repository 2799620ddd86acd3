"""Collectives that write into their arguments. They finish before they return."""

from __future__ import annotations

import pickle
from typing import Any

import numpy as np
from mindspore import Tensor, ops

from ..training.grad_mode import no_grad
from .process_group import get_rank, get_world_size
from .transport import ReduceOp, gathered, received, reduced


class Work:
    """What `async_op=True` returns."""

    def wait(self, timeout: Any = None) -> bool:
        return True

    def is_completed(self) -> bool:
        return True


def all_reduce(
    tensor: Tensor, op: str = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Work | None:
    return reduce(tensor, get_rank(group), op, group, async_op)


def reduce(
    tensor: Tensor, dst: int, op: str = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Work | None:
    wanted = get_rank(group) == dst
    result = reduced(tensor, op)
    return _store([tensor], [result], async_op) if wanted else _store([], [], async_op)


def broadcast(tensor: Tensor, src: int, group: Any = None, async_op: bool = False) -> Work | None:
    get_rank(group)
    return _store([tensor], [received(tensor, src)], async_op)


def all_gather(
    tensor_list: list[Tensor], tensor: Tensor, group: Any = None, async_op: bool = False
) -> Work | None:
    return gather(tensor, tensor_list, get_rank(group), group, async_op)


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Any = None,
    async_op: bool = False,
) -> Work | None:
    wanted = get_rank(group) == dst
    parts = gathered(tensor)
    return _store(gather_list or [], parts, async_op) if wanted else _store([], [], async_op)


def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Any = None, async_op: bool = False
) -> Work | None:
    get_rank(group)
    return _store([output_tensor], [ops.stack(gathered(input_tensor))], async_op)


def barrier(group: Any = None, async_op: bool = False) -> Work | None:
    # MindSpore has no barrier on CPU. Nobody has a gathered value until everybody has sent theirs.
    gathered(Tensor([get_rank(group)]))
    return _store([], [], async_op)


def all_gather_object(object_list: list[Any], obj: Any, group: Any = None) -> None:
    """The processes of one job trust each other, so objects travel as ordinary pickles."""
    size = get_world_size(group)
    data = pickle.dumps(obj)
    longest = int(reduced(Tensor(len(data)), ReduceOp.MAX))
    parts = gathered(Tensor(np.frombuffer(data.ljust(longest), np.uint8)))
    object_list[:size] = [pickle.loads(part.asnumpy().tobytes()) for part in parts]


def broadcast_object_list(object_list: list[Any], src: int = 0, group: Any = None) -> None:
    sending = get_rank(group) == src
    data = pickle.dumps(object_list) if sending else b""
    length = int(received(Tensor(len(data)), src))
    message = received(Tensor(np.frombuffer(data.ljust(length), np.uint8)), src)
    if not sending:
        object_list[:] = pickle.loads(message.asnumpy().tobytes())


def _store(targets: list[Tensor], values: list[Tensor], async_op: bool) -> Work | None:
    if len(targets) != len(values):
        raise ValueError(f"{len(values)} processes need as many tensors, not {len(targets)}")
    with no_grad():
        for target, value in zip(targets, values):
            if target is not value and target.size:
                _write(target, value.reshape(target.shape))
    return Work() if async_op else None


def _write(target: Tensor, value: Tensor) -> None:
    if target.is_contiguous() and target.untyped_storage().nbytes() == target.nbytes:
        target.copy_(value)
    else:
        # On CPU, copy_ into part of a tensor changes nothing.
        target[slice(None) if target.ndim else ...] = value
