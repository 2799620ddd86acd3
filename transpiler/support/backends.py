"""Flags that tune PyTorch's kernels. A port can set and read them; MindSpore ignores them."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

cudnn = SimpleNamespace(enabled=True, benchmark=False, deterministic=False, allow_tf32=True)
matmul = SimpleNamespace(
    allow_tf32=False,
    allow_fp16_reduced_precision_reduction=True,
    allow_bf16_reduced_precision_reduction=True,
)

# Layouts in memory, which do not show in a tensor's values.
STRIDED = "strided"
CONTIGUOUS_FORMAT = "contiguous_format"
PRESERVE_FORMAT = "preserve_format"
CHANNELS_LAST = "channels_last"
CHANNELS_LAST_3D = "channels_last_3d"


def ignore_setting(*values: Any, **named_values: Any) -> None:
    """Stands for a call that tunes speed or reproducibility, and that MindSpore has no twin of."""
