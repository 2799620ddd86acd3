"""The processes of a job, and groups of them."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from typing import Any

import mindspore as ms
from mindspore import communication

from .cluster import join_cluster

_world: ProcessGroup | None = None
_created: set[str] = set()


class Backend(str):
    """A library's name. It is only kept: MindSpore picks the one that suits the device."""

    GLOO = "gloo"
    NCCL = "nccl"
    MPI = "mpi"


@ms.jit_class
class ProcessGroup:
    def __init__(self, ranks: Iterable[int], own_rank: int, backend: str, name: str) -> None:
        self.ranks = tuple(ranks)
        self.backend = backend
        self.name = name  # MindSpore's
        self.position = self.ranks.index(own_rank) if own_rank in self.ranks else -1

    def rank(self) -> int:
        """-1 in a process that is no member."""
        return self.position

    def size(self) -> int:
        return len(self.ranks) if self.position >= 0 else -1

    def __deepcopy__(self, memo: Any) -> ProcessGroup:
        return self


def init_process_group(
    backend: str | None = None, world_size: int = -1, rank: int = -1, init_method: str | None = None
) -> None:
    """Join the job. MindSpore picks the library that suits the device, whatever `backend` says."""
    global _world
    if is_initialized():
        raise RuntimeError("the process group is already initialised")
    own_rank, size = join_cluster(init_method, world_size, rank)
    if world_size not in (-1, size) or rank not in (-1, own_rank):
        raise ValueError(
            f"this is process {own_rank} of {size}, but the script asks for "
            f"rank={rank}, world_size={world_size}"
        )
    name = communication.GlobalComm.WORLD_COMM_GROUP
    _world = ProcessGroup(range(size), own_rank, backend or "gloo", name)


def new_group(ranks: Iterable[int] | None = None) -> ProcessGroup:
    world = group_or_world(None)
    members = world.ranks if ranks is None else tuple(sorted(map(int, ranks)))
    if len(set(members) & set(world.ranks)) != len(members):
        raise ValueError(f"{members} are not distinct ranks among {world.size()} processes")
    if members == world.ranks:
        return world
    name = f"group_{zlib.crc32(str(members).encode())}"
    group = ProcessGroup(members, world.rank(), world.backend, name)
    if group.size() > 1 and name not in _created:
        communication.create_group(name, list(members))
        _created.add(name)
    return group


def new_subgroups(group_size: int) -> tuple[ProcessGroup, list[ProcessGroup]]:
    """Groups of neighbouring ranks: this process's own, and all of them."""
    if get_world_size() % group_size:
        raise ValueError(f"{get_world_size()} processes do not form groups of {group_size}")
    firsts = range(0, get_world_size(), group_size)
    groups = [new_group(range(first, first + group_size)) for first in firsts]
    return groups[get_rank() // group_size], groups


def destroy_process_group(group: ProcessGroup | None = None) -> None:
    # MindSpore leaves the job at exit. After its release(), the next operation crashes.
    global _world
    if group is None:
        _world = None


def is_initialized() -> bool:
    return _world is not None


def get_backend(group: ProcessGroup | None = None) -> str:
    """The name that the script gave to `init_process_group`."""
    return group_or_world(group).backend


def get_rank(group: ProcessGroup | None = None) -> int:
    return group_or_world(group).rank()


def get_world_size(group: ProcessGroup | None = None) -> int:
    return group_or_world(group).size()


def get_process_group_ranks(group: ProcessGroup | None) -> list[int]:
    return list(group_or_world(group).ranks)


def get_global_rank(group: ProcessGroup | None, group_rank: int) -> int:
    return group_or_world(group).ranks[group_rank]


def get_group_rank(group: ProcessGroup | None, global_rank: int) -> int:
    ranks = group_or_world(group).ranks
    if global_rank not in ranks:
        raise ValueError(f"there is no rank {global_rank} among the processes {list(ranks)}")
    return ranks.index(global_rank)


def group_or_world(group: ProcessGroup | None) -> ProcessGroup:
    if _world is None:
        raise ValueError("there is no process group; call init_process_group first")
    return _world if group is None else group
