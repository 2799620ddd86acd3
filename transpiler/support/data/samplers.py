"""Samplers whose order follows the program's seed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from mindspore import Tensor
from mindspore.dataset import dataloader

from ..random.seeds import host_random
from .datasets import plain_index


class RandomSampler(dataloader.RandomSampler):
    def __init__(
        self,
        data_source: Any,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Any = None,
    ) -> None:
        super().__init__(data_source, replacement, num_samples)
        if self.num_samples == 0:
            raise ValueError("cannot shuffle an empty dataset")
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        random = host_random(self.generator)
        yield from dataloader.RandomSampler(
            self.data_source, self.replacement, self.num_samples, random
        )


class SubsetRandomSampler(dataloader.Sampler):
    def __init__(self, indices: Any, generator: Any = None) -> None:
        self.indices = indices
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        for position in host_random(self.generator).permutation(len(self)).tolist():
            yield plain_index(self.indices[position])

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(dataloader.Sampler):
    def __init__(
        self, weights: Any, num_samples: int, replacement: bool = True, generator: Any = None
    ) -> None:
        if num_samples <= 0:
            raise ValueError(f"num_samples must be positive, not {num_samples}")
        if not isinstance(weights, Tensor):
            weights = [float(weight) for weight in weights]
        self.weights = Tensor(np.asarray(weights, np.float64))
        self.num_samples = num_samples
        self.replacement = replacement
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        weights = np.asarray(self.weights, np.float64)
        yield from (
            host_random(self.generator)
            .choice(len(weights), self.num_samples, self.replacement, weights / weights.sum())
            .tolist()
        )

    def __len__(self) -> int:
        return self.num_samples
