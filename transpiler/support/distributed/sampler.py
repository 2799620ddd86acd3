"""Each process's share of a dataset."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from mindspore.dataset import dataloader

from ..random.generator import Generator
from ..random.recipes import permutation
from .process_group import get_rank, get_world_size


class DistributedSampler(dataloader.DistributedSampler):
    def __init__(
        self,
        dataset: Any,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        num_replicas = get_world_size() if num_replicas is None else num_replicas
        rank = get_rank() if rank is None else rank
        super().__init__(dataset, num_replicas, rank, bool(shuffle), int(seed), bool(drop_last))
        self.total_size = self.total_samples

    def __iter__(self) -> Iterator[int]:
        count, own = len(self.dataset), Generator().manual_seed(self.seed + self.epoch)
        order = permutation(own, count) if self.shuffle else range(count)
        places = range(self.rank, self.total_size, self.num_replicas)
        return iter([order[place % count] for place in places])

    def set_epoch(self, epoch: int) -> None:
        super().set_epoch(int(epoch))
