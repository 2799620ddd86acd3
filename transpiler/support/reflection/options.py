"""The keywords that PyTorch's functions share, for a call that was not converted in place."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from ..core.engine import compiling
from ..tensors.writing import write_output
from ..training.gradients import requires_grad_

__all__ = ["with_options"]

_WITHOUT_EFFECT = ("device", "layout", "memory_format", "non_blocking", "pin_memory")


def with_options(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    if compiling():
        kept = {name: value for name, value in kwargs.items() if name not in _WITHOUT_EFFECT}
        return function(*args, **kept)
    return _call(function, args, kwargs)


def _call(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    taken = inspect.signature(function).parameters if kwargs else {}
    for name in _WITHOUT_EFFECT:
        if name not in taken:
            kwargs.pop(name, None)
    for synonym, name in (("axis", "dim"), ("keepdims", "keepdim")):
        if synonym in kwargs and synonym not in taken:
            kwargs[name] = kwargs.pop(synonym)
    out = kwargs.pop("out", None)
    needs_gradient = "requires_grad" not in taken and kwargs.pop("requires_grad", False)
    result = function(*args, **kwargs)
    if out is not None:
        return write_output(out, result)
    return requires_grad_(result) if needs_gradient else result
