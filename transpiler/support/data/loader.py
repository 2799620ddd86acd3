"""The loader. Its attributes are read when an iteration begins, so a subclass can replace them."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from mindspore.dataset import dataloader

from ..random.recipes import new_seed
from ..random.seeds import or_default
from .collation import default_collate
from .fetching import Fetcher
from .samplers import RandomSampler
from .workers import Workers


class Loader:
    """Fetches in the program's own process. `DataLoader` adds workers."""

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
        is_stream = isinstance(dataset, dataloader.IterableDataset)
        orders = bool(shuffle) + (sampler is not None) + (batch_sampler is not None)
        if is_stream and orders:
            raise ValueError("an IterableDataset cannot be shuffled or sampled by its loader")
        if orders > 1 or (batch_sampler is not None and (batch_size != 1 or drop_last)):
            raise ValueError(
                "shuffle, sampler and batch_sampler exclude each other, and the last excludes "
                "batch_size and drop_last"
            )
        if num_workers < 0:
            raise ValueError(f"num_workers must not be negative, and is {num_workers}")
        if shuffle:
            sampler = RandomSampler(dataset, generator=generator)
        elif sampler is None:
            sampler = itertools.repeat(None) if is_stream else dataloader.SequentialSampler(dataset)
        if batch_sampler is not None:
            batch_size = None
        elif batch_size is not None:
            batch_sampler = dataloader.BatchSampler(sampler, batch_size, bool(drop_last))
        if collate_fn is None:
            collate_fn = dataloader.default_convert if batch_sampler is None else default_collate
        self.dataset, self.sampler, self.batch_sampler = dataset, sampler, batch_sampler
        self.batch_size, self.drop_last, self.collate_fn = batch_size, drop_last, collate_fn
        self.generator, self.worker_init_fn, self.timeout = generator, worker_init_fn, timeout
        self.num_workers, self.persistent_workers = num_workers, persistent_workers
        self.prefetch_factor = prefetch_factor or (2 if num_workers else None)
        self.multiprocessing_context, self.in_order = multiprocessing_context, in_order
        self.pin_memory, self.pin_memory_device = pin_memory, pin_memory_device

    def __class_getitem__(cls, item: Any) -> type[Loader]:
        return cls

    @property
    def _auto_collation(self) -> bool:
        return self.batch_sampler is not None

    @property
    def _index_sampler(self) -> Any:
        return self.batch_sampler if self._auto_collation else self.sampler

    def _get_iterator(self) -> Batches:
        return Batches(self)

    def _start_workers(self, fetcher: Fetcher, base_seed: int) -> Any:
        raise NotImplementedError("a Loader has no workers; use ms_support.data.DataLoader")

    def __iter__(self) -> Any:
        return self._get_iterator()

    def __len__(self) -> int:
        if not isinstance(self.dataset, dataloader.IterableDataset):
            return len(self._index_sampler)
        whole, rest = divmod(len(self.dataset), self.batch_size or 1)
        return whole + bool(rest and not self.drop_last)


class DataLoader(Loader):
    _iterator: Any = None

    def __iter__(self) -> Any:
        if not (self.persistent_workers and self.num_workers):
            return self._get_iterator()
        if self._iterator is None:
            self._iterator = self._get_iterator()
        else:
            self._iterator._reset(self)
        return self._iterator

    def _start_workers(self, fetcher: Fetcher, base_seed: int) -> Any:
        return Workers(self, fetcher, base_seed)


class Batches:
    """One pass over a loader."""

    def __init__(self, loader: Loader) -> None:
        self._dataset, self._index_sampler = loader.dataset, loader._index_sampler
        self._sampler_iter = iter(self._index_sampler)
        # PyTorch draws the workers' seed even if there are none.
        self._base_seed = new_seed(or_default(loader.generator))
        self._fetcher = Fetcher(loader)
        self._workers = loader.num_workers and loader._start_workers(self._fetcher, self._base_seed)
        self._reset(loader)

    def _reset(self, loader: Loader) -> None:
        self._num_yielded = 0
        (self._workers or self._fetcher).start()

    # Bundled only with: DataLoader
    def _shutdown_workers(self) -> None:
        self._workers, self._sampler_iter = None, iter(())

    def __iter__(self) -> Batches:
        return self

    def __next__(self) -> Any:
        batch = (
            self._workers.take() if self._workers else self._fetcher.fetch(next(self._sampler_iter))
        )
        self._num_yielded += 1
        return batch

    def __len__(self) -> int:
        return len(self._index_sampler)

    next = __next__  # as older programs call it
