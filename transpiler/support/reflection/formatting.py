"""Formats a tensor with no axes as the number that it holds, which MindSpore refuses."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor

__all__ = ["formattable", "formatted"]


def formattable(value: Any) -> Any:
    return value.item() if isinstance(value, Tensor) and value.ndim == 0 else value


def formatted(template: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`template.format(...)`."""
    if not isinstance(template, str):
        return template.format(*args, **kwargs)
    named = {name: formattable(value) for name, value in kwargs.items()}
    return template.format(*map(formattable, args), **named)
