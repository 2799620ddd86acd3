"""Whether a tensor is within what the fused kernels document. Any other takes the portable way."""

from __future__ import annotations

import mindspore as ms
from mindspore import Tensor

from ..tensors.empty_batches import has_no_elements


def suits_kernels(x: Tensor) -> bool:
    return x.dtype in (ms.float32, ms.float16, ms.bfloat16) and not has_no_elements(x)
