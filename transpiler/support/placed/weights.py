"""Stands in for `nn.layers.weighted`, so that layers follow their `device` and the defaults."""

from __future__ import annotations

from typing import Any

from mindspore import Parameter

from .factories import zeros


def new_parameter(shape: tuple[int, ...], dtype: Any = None, device: Any = None) -> Parameter:
    return Parameter(zeros(tuple(int(size) for size in shape), dtype, device))
