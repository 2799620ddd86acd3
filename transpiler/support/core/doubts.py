"""Says so when a program reaches a line of a converted library that may differ from PyTorch."""

from __future__ import annotations

import warnings

from mindspore import ops

from .engine import compiling

__all__ = ["may_differ"]


def may_differ(message: str, in_graphs_only: bool = False) -> None:
    """Python shows each message once."""
    if compiling():
        _warn_while_compiling(message)
    elif not in_graphs_only:
        _warn(message)


def _warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=3)


@ops.constexpr(check=False, reuse_result=False)
def _warn_while_compiling(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=1)
