"""Members whose spelling depends on what their owner turns out to be."""

from __future__ import annotations

from typing import Any

from mindspore import nn

__all__ = ["field", "is_plain", "member"]


def member(owner: Any, name: str, cell_name: str) -> Any:
    return getattr(owner, cell_name if isinstance(owner, nn.Cell) else name)


def field(result: Any, name: str, index: int) -> Any:
    """`result.values` and the like. MindSpore's results are plain tuples."""
    if isinstance(result, tuple) and not hasattr(result, name):
        return result[index]
    return getattr(result, name)


def is_plain(value: Any, sequences: type | tuple[type, ...]) -> bool:
    """Whether the value is such a list or tuple, and no named tuple."""
    return isinstance(value, sequences) and not hasattr(value, "_fields")
