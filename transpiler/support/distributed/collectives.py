"""Collectives that write into their arguments. They finish before they return.

`src` and `dst` are ranks in the whole job. In a process outside the group, they do nothing.
"""

from __future__ import annotations

import functools
import inspect
import pickle
from collections.abc import Callable, Sequence
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ..training.grad_mode import no_grad
from .process_group import ProcessGroup, get_rank, group_or_world, new_group
from .transport import ReduceOp, gathered, received, reduced


class Work:
    """What `async_op=True` returns."""

    def wait(self, timeout: Any = None) -> bool:
        return True

    def is_completed(self) -> bool:
        return True


def _collective(exchange: Callable[..., None]) -> Callable[..., Work | None]:
    """Run `exchange` in the members of its `group`, which it gets as an object."""
    signature = inspect.signature(exchange)

    @functools.wraps(exchange)
    def run(*args: Any, **kwargs: Any) -> Work | None:
        given = signature.bind(*args, **kwargs).arguments
        group = group_or_world(given.get("group"))
        if group.rank() < 0:
            return None
        with no_grad():
            exchange(**{**given, "group": group})
        return Work() if given.get("async_op") else None

    return run


@_collective
def all_reduce(
    tensor: Tensor, op: str = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> None:
    _store([tensor], [reduced(tensor, op, group)])


@_collective
def reduce(
    tensor: Tensor, dst: int, op: str = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> None:
    result = reduced(tensor, op, group)
    if get_rank() == dst:
        _store([tensor], [result])


@_collective
def broadcast(tensor: Tensor, src: int, group: Any = None, async_op: bool = False) -> None:
    value = received(tensor, src, group)
    if get_rank() != src:
        _store([tensor], [value])


@_collective
def all_gather(
    tensor_list: list[Tensor], tensor: Tensor, group: Any = None, async_op: bool = False
) -> None:
    _store(tensor_list, gathered(tensor, group))


@_collective
def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Any = None,
    async_op: bool = False,
) -> None:
    parts = gathered(tensor, group)
    if get_rank() == dst:
        _store(gather_list or [], parts)


@_collective
def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Any = None, async_op: bool = False
) -> None:
    _store([output_tensor], [ops.stack(gathered(input_tensor, group))])


@_collective
def scatter(
    tensor: Tensor,
    scatter_list: list[Tensor] | None = None,
    src: int = 0,
    group: Any = None,
    async_op: bool = False,
) -> None:
    parts = scatter_list if get_rank() == src else [tensor] * group.size()
    _store([tensor], [received(ops.stack(parts), src, group)[group.rank()]])


@_collective
def reduce_scatter(
    output: Tensor,
    input_list: Any,
    op: str = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
) -> None:
    """`input_list` may be one tensor that holds the parts."""
    whole = input_list if isinstance(input_list, Tensor) else ops.stack(input_list)
    _store([output], [reduced(whole, op, group).reshape(group.size(), -1)[group.rank()]])


@_collective
def all_to_all(
    output_tensor_list: list[Tensor],
    input_tensor_list: list[Tensor],
    group: Any = None,
    async_op: bool = False,
) -> None:
    _store(output_tensor_list, _swapped(input_tensor_list, group))


@_collective
def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Any = None,
    async_op: bool = False,
) -> None:
    sizes = input_split_sizes or [len(input) // group.size()] * group.size()
    ends = np.cumsum(sizes).tolist()
    parts = _swapped([input[end - size : end] for end, size in zip(ends, sizes)], group)
    _store([output], [ops.cat([part for part in parts if part.size] or parts)])


@_collective
def barrier(group: Any = None, async_op: bool = False) -> None:
    # MindSpore has no barrier on CPU. Nobody has the sum until everybody has sent a term.
    reduced(ops.zeros(1), ReduceOp.SUM, group).asnumpy()


def send(tensor: Tensor, dst: int) -> None:
    """MindSpore has no messages on CPU, so the two processes form a group."""
    received(tensor, get_rank(), new_group([get_rank(), dst]))


def recv(tensor: Tensor, src: int) -> int:
    broadcast(tensor, src, new_group([get_rank(), src]))
    return src


@_collective
def all_gather_object(object_list: list[Any], obj: Any, group: Any = None) -> None:
    object_list[: group.size()] = _gathered_objects(obj, group)


@_collective
def gather_object(
    obj: Any, object_gather_list: Any = None, dst: int = 0, group: Any = None
) -> None:
    objects = _gathered_objects(obj, group)
    if get_rank() == dst:
        object_gather_list[: group.size()] = objects


@_collective
def broadcast_object_list(object_list: list[Any], src: int = 0, group: Any = None) -> None:
    objects = _received_object(object_list, src, group)
    if get_rank() != src:
        object_list[:] = objects


@_collective
def scatter_object_list(
    scatter_object_output_list: list[Any],
    scatter_object_input_list: list[Any] | None = None,
    src: int = 0,
    group: Any = None,
) -> None:
    objects = _received_object(scatter_object_input_list, src, group)
    scatter_object_output_list[0] = objects[group.rank()]


def _gathered_objects(obj: Any, group: ProcessGroup) -> list[Any]:
    """The processes of one job trust each other, so objects travel as ordinary pickles."""
    data = pickle.dumps(obj)
    longest = int(reduced(Tensor(len(data)), ReduceOp.MAX, group))
    parts = gathered(Tensor(np.frombuffer(data.ljust(longest), np.uint8)), group)
    return [pickle.loads(part.asnumpy().tobytes()) for part in parts]


def _received_object(obj: Any, source: int, group: ProcessGroup) -> Any:
    data = pickle.dumps(obj) if get_rank() == source else b""
    length = int(received(Tensor(len(data)), source, group))
    message = received(Tensor(np.frombuffer(data.ljust(length), np.uint8)), source, group)
    return pickle.loads(message.asnumpy().tobytes())


def _swapped(parts: list[Tensor], group: ProcessGroup) -> list[Tensor]:
    """What each member has for this one, flattened. The parts may differ in size."""
    sizes = np.stack([row.asnumpy() for row in gathered(Tensor([p.size for p in parts]), group)])
    padding = ops.zeros(int(sizes.sum(1).max() - sizes[group.rank()].sum()) + 1, parts[0].dtype)
    flat = ops.cat([*(part.reshape(-1) for part in parts if part.size), padding])
    starts, lengths = sizes[:, : group.rank()].sum(1).tolist(), sizes[:, group.rank()].tolist()
    sent = gathered(flat, group)
    return [row[start : start + length] for row, start, length in zip(sent, starts, lengths)]


def _store(targets: list[Tensor], values: list[Tensor]) -> None:
    if len(targets) != len(values):
        raise ValueError(f"{len(values)} processes need as many tensors, not {len(targets)}")
    for target, value in zip(targets, values):
        if target is not value and target.size:
            _write(target, value.reshape(target.shape))


def _write(target: Tensor, value: Tensor) -> None:
    if target.is_contiguous() and target.untyped_storage().nbytes() == target.nbytes:
        # copy_ fails on a source that is the start of a longer tensor.
        target.copy_(value.float() if value.dtype == ms.bfloat16 else ops.deepcopy(value))
    else:
        # On CPU, copy_ into part of a tensor changes nothing.
        target[slice(None) if target.ndim else ...] = value
