"""Members whose name depends on whether their owner is a cell."""

from __future__ import annotations

from typing import Any

from mindspore import nn

__all__ = ["member"]


def member(owner: Any, name: str, cell_name: str) -> Any:
    return getattr(owner, cell_name if isinstance(owner, nn.Cell) else name)
