"""Tensors from bytes."""

from __future__ import annotations

from typing import Any

import numpy as np
from mindspore import Tensor

__all__ = ["from_buffer"]


def from_buffer(buffer: Any, dtype: Any, count: int = -1, offset: int = 0) -> Tensor:
    """It shares the memory of a buffer that can be written to."""
    array = np.frombuffer(buffer, Tensor([0], dtype).asnumpy().dtype, count, offset)
    return Tensor.from_numpy(array if array.flags.writeable else array.copy())
