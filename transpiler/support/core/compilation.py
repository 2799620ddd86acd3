"""What is left of TorchScript, `torch.compile` and version checks once a program is ported."""

from __future__ import annotations

import re
from typing import Any, Final, Optional

import mindspore as ms

__all__ = [
    "TORCHVISION_VERSION",
    "TORCH_VERSION",
    "Final",
    "Optional",
    "check_that",
    "require",
    "uncompiled",
]


def uncompiled(target: Any = None, *options: Any, **named_options: Any) -> Any:
    """A decorator, with or without options, that does nothing. MindSpore's mode compiles."""
    return target if callable(target) else uncompiled


def require(condition: Any, message: str) -> None:
    assert condition, message


def check_that(error_type: type[Exception], condition: Any, message: Any = None) -> None:
    """`condition` is a bool or a tensor of them, and `message` a function that gives the text."""
    if not (condition if isinstance(condition, bool) else condition.all()):
        raise error_type(str(message()) if message else "a condition that must hold does not")


def _release(version: Any) -> tuple[int, ...]:
    numbers = version if isinstance(version, tuple) else re.findall(r"\d+", str(version))
    return (*map(int, numbers), 0, 0)[:3]


@ms.jit_class  # or a graph would compare it as a plain string
class Version(str):
    """Orders by its numbers, so that "2.13" comes after "2.2"."""

    def __lt__(self, other: Any) -> bool:
        return _release(self) < _release(other)

    def __le__(self, other: Any) -> bool:
        return _release(self) <= _release(other)

    def __gt__(self, other: Any) -> bool:
        return _release(self) > _release(other)

    def __ge__(self, other: Any) -> bool:
        return _release(self) >= _release(other)


# The releases whose behaviour the port has, so that version checks take the branches for them.
TORCH_VERSION = Version("2.13.0")
TORCHVISION_VERSION = "0.28.0"
