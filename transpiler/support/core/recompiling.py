"""What a compiled graph is specific to, and a word when a program keeps changing that."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor

from .user_code import user_place

# Training, evaluation and a short last batch of each are usual.
_USUAL_COMPILATIONS = 4


def signature(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.shape, value.dtype
    if isinstance(value, (tuple, list, dict)):
        return tuple(map(signature, value.items() if isinstance(value, dict) else value))
    return (type(value), value) if type(value) in (bool, int, float, str) else type(value)


def announce_compilations(count: int) -> None:
    if count == _USUAL_COMPILATIONS + 1:
        user_place().warn(
            "this call is compiled again for each new shape, number or setting, which takes "
            "seconds each time; pad the inputs to a few shapes, or run in PyNative mode"
        )
