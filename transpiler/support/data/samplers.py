"""Samplers, which draw the order that PyTorch's draw."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor
from mindspore.dataset import dataloader

from ..random import recipes
from ..random.generator import Generator
from ..random.seeds import default_generator, or_default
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
        count, wanted = len(self.data_source), self.num_samples
        source = self.generator or Generator().manual_seed(recipes.new_seed(default_generator))
        # The last round may yield nothing, and still advances a generator that is shared.
        for left in range(wanted, -1, -(32 if self.replacement else count)):
            if self.replacement:
                yield from recipes.integers(source, min(left, 32), ms.int64, 0, count).tolist()
            else:
                yield from recipes.permutation(source, count)[:left]


class SubsetRandomSampler(dataloader.Sampler):
    def __init__(self, indices: Any, generator: Any = None) -> None:
        self.indices = indices
        self.generator = generator

    def __iter__(self) -> Iterator[int]:
        for position in recipes.permutation(or_default(self.generator), len(self.indices)):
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
        weights, source = np.asarray(self.weights, np.float64), or_default(self.generator)
        if not self.replacement and self.num_samples > len(weights):
            raise ValueError("cannot draw more samples than there are weights without replacement")
        drawn = recipes.choices(source, self.num_samples, ms.int64, weights, self.replacement)
        yield from drawn.tolist()

    def __len__(self) -> int:
        return self.num_samples
