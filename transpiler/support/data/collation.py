"""Joining samples into a batch. MindSpore walks the containers."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from mindspore import Tensor, ops
from mindspore.dataset import dataloader
from mindspore.dataset.dataloader._utils import collate as containers

from ..tensors.joining import in_common_dtype

TEXT_DTYPES = re.compile("[SaUO]")
COLLATE_ERROR = "a batch must hold tensors, arrays, numbers, dicts or lists, and this one has {}"


def collate(batch: Any, *, collate_fn_map: Any = None) -> Any:
    return containers.collate(batch, collate_fn_map=collate_fn_map)


def _tensors(batch: Any, *, collate_fn_map: Any = None) -> Tensor:
    if len({tensor.shape for tensor in batch}) > 1:
        raise RuntimeError(f"cannot stack tensors of shapes {[tensor.shape for tensor in batch]}")
    # A worker must stay off the device. In the main process, gradients pass through.
    if dataloader.get_worker_info() is None or len({tensor.dtype for tensor in batch}) > 1:
        return ops.stack(in_common_dtype(batch))
    return Tensor(np.stack([tensor.asnumpy() for tensor in batch]))


def _arrays(batch: Any, *, collate_fn_map: Any = None) -> Tensor:
    if TEXT_DTYPES.search(batch[0].dtype.str):
        raise TypeError(COLLATE_ERROR.format(batch[0].dtype))
    if len({(np.shape(array), getattr(array, "dtype", None)) for array in batch}) > 1:
        return _tensors([Tensor(array) for array in batch])
    return Tensor(np.stack(batch))


default_collate_fn_map = {
    **containers.default_collate_fn_map,
    Tensor: _tensors,
    np.ndarray: _arrays,
}


def default_collate(batch: Any) -> Any:
    return containers.collate(batch, collate_fn_map=default_collate_fn_map)
