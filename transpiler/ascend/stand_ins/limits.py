"""Stops a call that MindSpore's documentation excludes on Ascend. These also work in graphs."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor

FLOATS = (ms.float16, ms.float32, ms.bfloat16)
INDICES = (ms.int32, ms.int64)


def require(holds: bool, limit: str) -> None:
    if not holds:
        raise ValueError("beyond a documented limit on Ascend: " + limit)


def require_dtype(x: Tensor, dtypes: Any, kernel: str) -> None:
    require(x.dtype in dtypes, kernel + " does not take this dtype")
