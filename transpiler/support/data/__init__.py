"""Datasets, samplers and the loader."""

from mindspore.dataset.dataloader import BatchSampler, Sampler, SequentialSampler, default_convert

from .collation import (
    COLLATE_ERROR,
    TEXT_DTYPES,
    collate,
    default_collate,
    default_collate_fn_map,
)
from .datasets import (
    ChainDataset,
    ConcatDataset,
    Dataset,
    IterableDataset,
    StackDataset,
    Subset,
    TensorDataset,
    random_split,
)
from .loader import Batches, DataLoader, Loader
from .samplers import RandomSampler, SubsetRandomSampler, WeightedRandomSampler
from .workers import get_worker_info

__all__ = [
    "COLLATE_ERROR",
    "TEXT_DTYPES",
    "BatchSampler",
    "Batches",
    "ChainDataset",
    "ConcatDataset",
    "DataLoader",
    "Dataset",
    "IterableDataset",
    "Loader",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "StackDataset",
    "Subset",
    "SubsetRandomSampler",
    "TensorDataset",
    "WeightedRandomSampler",
    "collate",
    "default_collate",
    "default_collate_fn_map",
    "default_convert",
    "get_worker_info",
    "random_split",
]
