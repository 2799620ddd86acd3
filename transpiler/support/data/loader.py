"""MindSpore's DataLoader, under the program's seed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from mindspore.dataset import dataloader

from ..random.seeds import host_random, manual_seed
from .packing import PackingCollate
from .samplers import RandomSampler


class DataLoader(dataloader.DataLoader):
    """Its workers are forked through `mindspore.multiprocessing`, so they can make tensors."""

    dataset: Any
    collate_fn: Callable[[Any], Any]
    worker_init_fn: Callable[[int], None] | None

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: Any = None,
        sampler: Any = None,
        batch_sampler: Any = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: Any = False,
        drop_last: Any = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: Any = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: Any = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        if shuffle and sampler is None and batch_sampler is None:
            if isinstance(dataset, dataloader.IterableDataset):
                raise ValueError("an IterableDataset cannot be shuffled by its loader")
            shuffle, sampler = False, RandomSampler(dataset, generator=generator)
        if collate_fn is None:
            batched = batch_size is not None or batch_sampler is not None
            collate_fn = dataloader.default_collate if batched else dataloader.default_convert
        super().__init__(
            dataset,
            batch_size,
            bool(shuffle),
            sampler,
            batch_sampler,
            int(num_workers),
            collate_fn,
            drop_last=bool(drop_last),
            timeout=timeout,
            worker_init_fn=worker_init_fn,
            multiprocessing_context=multiprocessing_context,
            prefetch_factor=prefetch_factor,
            persistent_workers=bool(persistent_workers),
            in_order=in_order,
        )
        self.generator = generator

    def __class_getitem__(cls, item: Any) -> type[DataLoader]:
        return cls

    def __iter__(self) -> Any:
        if self.num_workers == 0:
            return super().__iter__()
        # MindSpore reads these once, as it starts the workers.
        own = (self.dataset, self.generator, self.worker_init_fn, self.collate_fn)
        self.generator = host_random(self.generator)
        self.worker_init_fn = _WorkerStart(self.dataset, self.worker_init_fn)
        self.collate_fn = PackingCollate(self.collate_fn)
        if isinstance(self.dataset, dataloader.IterableDataset):
            self.dataset = _StartedOnDemand(self.dataset)
        try:
            return super().__iter__()
        finally:
            self.dataset, self.generator, self.worker_init_fn, self.collate_fn = own


@dataclass
class _StartedOnDemand:
    """MindSpore starts an iteration in the main process too, where there is no worker info."""

    dataset: Any

    def __iter__(self) -> Iterator[Any]:
        yield from self.dataset


@dataclass
class _WorkerStart:
    dataset: Any
    then: Callable[[int], None] | None

    def __call__(self, worker_id: int) -> None:
        worker = dataloader.get_worker_info()
        vars(worker)["dataset"] = self.dataset
        manual_seed(worker.seed)
        if self.then is not None:
            self.then(worker_id)
