"""Flags that tune PyTorch's kernels. A port can set and read them; MindSpore ignores them."""

from __future__ import annotations

import enum
import os
from types import SimpleNamespace
from typing import Any

import mindspore as ms
import psutil

from .training.stand_ins import plain_block


class Options:
    """Takes any option, however deeply nested, as the configuration of a compiler does."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self).setdefault(name, Options())

    def __bool__(self) -> bool:
        return False


class AttentionKernel(enum.Enum):
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2
    CUDNN_ATTENTION = 3


class TracerWarning(Warning):
    """Nothing traces a port, so only its filters name this."""


def ignore_in_block(*values: Any, **named_values: Any) -> plain_block:
    """`ignore_setting`, for a `with` statement."""
    return plain_block()


options = Options()
mkldnn = SimpleNamespace(enabled=True, deterministic=False, is_available=lambda: False)
cudnn = SimpleNamespace(
    enabled=True,
    benchmark=False,
    deterministic=False,
    allow_tf32=True,
    is_available=lambda: False,
    version=lambda: None,
)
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


_remembered: dict[str, Any] = {}


def remember(setting: str, value: Any) -> None:
    """Keep a setting that the program may ask for again."""
    _remembered[setting] = value


def recall(setting: str, default: Any) -> Any:
    return _remembered.get(setting, default)


def thread_count(setting: str = "threads") -> int:
    cores = os.environ.get("OMP_NUM_THREADS") or psutil.cpu_count(logical=False) or 1
    return int(recall(setting, cores))


def build_summary() -> str:
    return f"MindSpore {ms.__version__} on {ms.get_current_device().device_target}\n"
