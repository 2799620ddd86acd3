"""From the indices of one batch to the batch."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from mindspore.dataset import dataloader

from .datasets import items_at


class Fetcher:
    """Holds a loader's settings as they were when an iteration began."""

    def __init__(self, loader: Any) -> None:
        self.dataset, self.collate = loader.dataset, loader.collate_fn
        self.is_batched, self.drop_last = loader._auto_collation, loader.drop_last
        self.is_stream = isinstance(self.dataset, dataloader.IterableDataset)

    def start(self) -> None:
        self._items: Iterator[Any] = iter(self.dataset if self.is_stream else ())

    def fetch(self, indices: Any) -> Any:
        if not self.is_batched:
            return self.collate(next(self._items) if self.is_stream else self.dataset[indices])
        if not self.is_stream:
            return self.collate(items_at(self.dataset, indices))
        items = list(itertools.islice(self._items, len(indices)))
        if len(items) < len(indices):
            self._items = iter(())  # Some iterators start again after their end.
            if self.drop_last or not items:
                raise StopIteration
        return self.collate(items)
