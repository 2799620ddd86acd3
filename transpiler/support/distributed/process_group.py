"""Joining the processes that `msrun` has started."""

from __future__ import annotations

import os
from typing import Any

from mindspore import communication

# The backend, the rank and the number of processes.
_joined: tuple[str, int, int] | None = None


def export_rank_variables() -> None:
    """Under `msrun`, set the variables that `torchrun` would have set. Otherwise do nothing."""
    role = os.environ.get("MS_ROLE")
    if role == "MS_SCHED":
        # msrun runs the script once more, as its scheduler. That process serves the others inside
        # init() and then exits, so it never passes for a second rank 0.
        communication.init()
    elif role == "MS_WORKER":
        for name, source in (
            ("RANK", "RANK_ID"),
            ("LOCAL_RANK", "DEVICE_ID"),
            ("WORLD_SIZE", "MS_WORKER_NUM"),
            ("MASTER_ADDR", "MS_SCHED_HOST"),
            ("MASTER_PORT", "MS_SCHED_PORT"),
        ):
            if source in os.environ:
                os.environ[name] = os.environ[source]


def init_process_group(backend: str | None = None, world_size: int = -1, rank: int = -1) -> None:
    """Join the job. MindSpore picks the library that suits the device, whatever `backend` says."""
    global _joined
    if is_initialized():
        raise RuntimeError("the process group is already initialised")
    export_rank_variables()
    own_rank, size = 0, 1
    if "MS_ROLE" in os.environ:
        if not communication.GlobalComm.INITED:
            communication.init()
        own_rank, size = communication.get_rank(), communication.get_group_size()
    elif max(world_size, int(os.environ.get("WORLD_SIZE", 1))) > 1:
        raise RuntimeError(
            "a job of several processes must be started by msrun, as in: "
            "msrun --worker_num=2 --local_worker_num=2 --join=True train.py"
        )
    if world_size not in (-1, size) or rank not in (-1, own_rank):
        raise ValueError(
            f"this is process {own_rank} of {size}, but the script asks for "
            f"rank={rank}, world_size={world_size}"
        )
    _joined = (backend or "gloo", own_rank, size)


def destroy_process_group() -> None:
    # MindSpore leaves the job at exit. After its release(), the next operation crashes.
    global _joined
    _joined = None


def is_initialized() -> bool:
    return _joined is not None


def get_backend(group: Any = None) -> str:
    """The name that the script gave to `init_process_group`."""
    return _world(group)[0]


def get_rank(group: Any = None) -> int:
    return _world(group)[1]


def get_world_size(group: Any = None) -> int:
    return _world(group)[2]


def _world(group: Any) -> tuple[str, int, int]:
    if _joined is None:
        raise ValueError("there is no process group; call init_process_group first")
    if group is not None:
        raise NotImplementedError("only the group of all processes is supported")
    return _joined
