"""Formats a tensor with no axes as the number that it holds, which MindSpore refuses."""

from __future__ import annotations

import string
from typing import Any

from mindspore import Tensor

__all__ = ["formattable", "formatted"]


def formattable(value: Any) -> Any:
    return value.item() if isinstance(value, Tensor) and value.ndim == 0 else value


def formatted(template: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`template.format(...)`."""
    if not isinstance(template, str):
        return template.format(*args, **kwargs)
    return _Formatter().vformat(template, args, kwargs)


class _Formatter(string.Formatter):
    def format_field(self, value: Any, specification: str) -> Any:
        return format(formattable(value), specification)
