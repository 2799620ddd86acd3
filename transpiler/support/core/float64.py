"""Python's numbers beside float64 tensors. MindSpore's operators round them to float32 first."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import mindspore as ms
from mindspore import Tensor

_ARITHMETIC = ("add", "sub", "mul", "truediv", "pow")
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


def keep_digits_for(dtype: Any) -> None:
    """It slows every operator a little, so it waits for a model or a default that needs it."""
    if dtype == ms.float64:
        _wrap_operators()


@functools.cache
def _wrap_operators() -> None:
    names = [side + name for name in _ARITHMETIC for side in ("", "r", "i")]
    for name in (f"__{name}__" for name in (*names, *_COMPARISONS)):
        if hasattr(Tensor, name):
            setattr(Tensor, name, _exact(getattr(Tensor, name)))


def _exact(operator: Callable[[Tensor, Any], Any]) -> Callable[[Tensor, Any], Any]:
    def run(self: Tensor, other: Any) -> Any:
        is_rounded = isinstance(other, float) and self.dtype == ms.float64
        return operator(self, Tensor(other, ms.float64) if is_rounded else other)

    return run
