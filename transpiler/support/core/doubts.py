"""What happens when a program reaches a line that may differ from PyTorch."""

from __future__ import annotations

import warnings
from typing import Any

import mindspore as ms
from mindspore import ops

from .engine import Graphs, compiling

__all__ = ["may_differ", "may_differ_for", "stay_uncompiled"]


def may_differ(message: str, in_graphs_only: bool = False) -> None:
    """Python shows each message once."""
    if compiling():
        _warn_while_compiling(message)
    elif not in_graphs_only:
        _warn(message)


def may_differ_for(value: Any, message: str) -> None:
    """For a change in place of `value`. Text, numbers and their containers change as in Python."""
    if compiling():
        _warn_while_compiling(message)
    elif not _is_plain_data(value, depth=8):
        _warn(message)


def _is_plain_data(value: Any, depth: int) -> bool:
    if isinstance(value, (dict, list, tuple)):
        items = value.values() if isinstance(value, dict) else value
        return depth > 0 and all(_is_plain_data(item, depth - 1) for item in items)
    return value is None or isinstance(value, (str, bytes, int, float, ms.Type))


def stay_uncompiled() -> None:
    """What reaches this while it is compiled for training runs operator by operator instead."""
    if compiling():
        refuse_compiling("a graph would differ at a line that has an `ms-port:` comment")


@ops.constexpr(check=False, reuse_result=False)
def refuse_compiling(reason: str) -> None:
    if Graphs.can_fall_back:
        raise TypeError(reason)


def _warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=3)


@ops.constexpr(check=False, reuse_result=False)
def _warn_while_compiling(message: str) -> None:
    if Graphs.can_fall_back:
        raise TypeError(message)
    warnings.warn(message, RuntimeWarning, stacklevel=1)
