"""Datasets, and ways to join and split them."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from mindspore import Tensor
from mindspore.dataset import dataloader

from ..core.user_code import user_place
from ..random import recipes
from ..random.seeds import operators_have_drawn, or_default

Item = TypeVar("Item", covariant=True)


class Dataset(Generic[Item]):
    def __getitem__(self, index: Any) -> Item:
        raise NotImplementedError(f"{type(self).__name__} does not define __getitem__")

    def __add__(self, other: Any) -> Dataset[Item]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[Item], dataloader.IterableDataset):
    def __add__(self, other: Any) -> Dataset[Item]:
        return ChainDataset([self, other])


class TensorDataset(Dataset[tuple[Tensor, ...]], dataloader.TensorDataset):
    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(tensor[plain_index(index)] for tensor in self.tensors)


class Subset(Dataset[Item]):
    def __init__(self, dataset: Any, indices: Any) -> None:
        self.dataset = dataset
        self.indices = indices

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, list):
            return self.dataset[[plain_index(self.indices[one]) for one in index]]
        return self.dataset[plain_index(self.indices[plain_index(index)])]

    def __getitems__(self, indices: Any) -> Any:
        if type(self).__getitem__ is not Subset.__getitem__:
            return [self[index] for index in indices]
        return items_at(self.dataset, [plain_index(self.indices[index]) for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


class StackDataset(Dataset[Item]):
    """Items at the same position in several datasets, as a tuple or as a dict."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        lengths = {len(part) for part in (*args, *kwargs.values())}
        if len(lengths) != 1 or (args and kwargs):
            raise ValueError("give datasets of one length, either all by position or all by name")
        self.datasets: Any = args or kwargs
        (self._length,) = lengths

    def __getitem__(self, index: Any) -> Any:
        if isinstance(self.datasets, dict):
            return {name: part[index] for name, part in self.datasets.items()}
        return tuple(part[index] for part in self.datasets)

    def __len__(self) -> int:
        return self._length


class ConcatDataset(Dataset[Item]):
    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise ValueError("ConcatDataset needs at least one dataset")
        self.cumulative_sizes = self.cumsum(self.datasets)

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        return list(itertools.accumulate(map(len, sequence)))

    def __getitem__(self, index: Any) -> Any:
        position = range(len(self))[plain_index(index)]
        part = bisect.bisect_right(self.cumulative_sizes, position)
        start = self.cumulative_sizes[part - 1] if part else 0
        return self.datasets[part][position - start]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[Item]):
    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = datasets

    def __iter__(self) -> Iterator[Item]:
        return itertools.chain.from_iterable(self.datasets)

    def __len__(self) -> int:
        return sum(map(len, self.datasets))


def random_split(dataset: Any, lengths: Sequence[Any], generator: Any = None) -> list[Subset[Any]]:
    """Split into parts of these lengths, or of these fractions if they add up to 1."""
    total = len(dataset)
    if math.isclose(sum(lengths), 1) and sum(lengths) <= 1:
        floors = [math.floor(total * fraction) for fraction in lengths]
        spare = total - sum(floors)
        lengths = [length + (part < spare) for part, length in enumerate(floors)]
    if sum(lengths) != total or min(lengths) < 0:
        raise ValueError(f"cannot split {total} items into parts of lengths {list(lengths)}")
    if generator is None and operators_have_drawn():
        user_place().warn(
            "MindSpore has drawn random numbers since the seed was set, so these parts are not "
            "those that PyTorch would choose; give random_split a generator of its own, or "
            "convert with --random pytorch"
        )
    order = recipes.permutation(or_default(generator), total)
    ends = itertools.accumulate(lengths)
    return [Subset(dataset, order[end - length : end]) for length, end in zip(lengths, ends)]


def items_at(dataset: Any, indices: Any) -> Any:
    fetch_all = getattr(dataset, "__getitems__", None)
    return fetch_all(indices) if fetch_all else [dataset[index] for index in indices]


def plain_index(index: Any) -> Any:
    """A NumPy integer cannot index a tensor, and a tensor is slow to index anything."""
    if isinstance(index, np.integer) or (isinstance(index, Tensor) and index.ndim == 0):
        return int(index)
    return index
