"""Fetching in other processes. MindSpore's loader forks them so that they can make tensors."""

from __future__ import annotations

import random
import traceback
from collections.abc import Iterator
from typing import Any

import numpy as np
from mindspore.dataset import dataloader

from ..core.forking import fork_only_at_rest
from ..random.seeds import manual_seed
from .fetching import Fetcher
from .packing import Parcel


def get_worker_info() -> Any:
    return dataloader.get_worker_info()


class Workers:
    def __init__(self, loader: Any, fetcher: Fetcher, base_seed: int) -> None:
        job = (_StreamJob if fetcher.is_stream else _Job)(loader, fetcher, base_seed)
        self._loader = dataloader.DataLoader(
            job,
            None,
            sampler=None if fetcher.is_stream else _Indices(loader._index_sampler),
            num_workers=int(loader.num_workers),
            collate_fn=Parcel,
            timeout=loader.timeout,
            worker_init_fn=job.set_up,
            multiprocessing_context=loader.multiprocessing_context,
            prefetch_factor=loader.prefetch_factor,
            persistent_workers=bool(loader.persistent_workers),
            in_order=loader.in_order,
        )

    def start(self) -> None:
        fork_only_at_rest()
        self._results = iter(self._loader)

    def take(self) -> Any:
        batch, error, trace = next(self._results)
        if error is None:
            return batch
        message = f"in a loader's worker process:\n{trace}"
        try:
            raised = error(message)
        except Exception:
            raised = RuntimeError(message)
        raise raised


class _Indices:
    """MindSpore calls `iter` more often than it iterates, and a sampler may draw at each call."""

    def __init__(self, sampler: Any) -> None:
        self.sampler = sampler

    def __iter__(self) -> Iterator[Any]:
        yield from self.sampler


class _Job:
    """What a worker runs. A result is a batch, or else an error's class and traceback."""

    def __init__(self, loader: Any, fetcher: Fetcher, base_seed: int) -> None:
        self.fetcher, self.base_seed = fetcher, base_seed
        self.then, self.size = loader.worker_init_fn, range(loader.batch_size or 1)

    def set_up(self, worker_id: int) -> None:
        seed = self.base_seed + worker_id
        vars(get_worker_info()).update(dataset=self.fetcher.dataset, seed=seed)
        manual_seed(seed)
        random.seed(seed)
        words = [worker_id, self.base_seed % 2**32, self.base_seed >> 32, 0]
        np.random.seed(np.random.SeedSequence(words).generate_state(4))
        if self.then is not None:
            self.then(worker_id)

    def __getitem__(self, indices: Any) -> tuple[Any, Any, str]:
        try:
            return self.fetcher.fetch(indices), None, ""
        except Exception as error:
            return None, type(error), traceback.format_exc()


class _StreamJob(_Job, dataloader.IterableDataset):
    def __iter__(self) -> Iterator[tuple[Any, Any, str]]:
        self.fetcher.start()
        while (result := self[self.size])[1] is not StopIteration:
            yield result
