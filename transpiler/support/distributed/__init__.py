"""Data-parallel training under `msrun`."""

from .collectives import (
    all_gather,
    all_gather_into_tensor,
    all_gather_object,
    all_reduce,
    barrier,
    broadcast,
    broadcast_object_list,
    gather,
    reduce,
)
from .data_parallel import DistributedDataParallel
from .process_group import (
    destroy_process_group,
    export_rank_variables,
    get_backend,
    get_rank,
    get_world_size,
    init_process_group,
    is_initialized,
)
from .sampler import DistributedSampler
from .transport import ReduceOp

__all__ = [
    "DistributedDataParallel",
    "DistributedSampler",
    "ReduceOp",
    "all_gather",
    "all_gather_into_tensor",
    "all_gather_object",
    "all_reduce",
    "barrier",
    "broadcast",
    "broadcast_object_list",
    "destroy_process_group",
    "export_rank_variables",
    "gather",
    "get_backend",
    "get_rank",
    "get_world_size",
    "init_process_group",
    "is_initialized",
    "reduce",
]
