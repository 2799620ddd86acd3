"""Python functions that a program declares to PyTorch's compilers as operators of their own."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from .function import Function

__all__ = ["custom_op", "register_autograd", "unregistered"]

_OPERATORS: dict[str, CustomOperator] = {}


def unregistered(*args: Any, **options: Any) -> Callable[[Any], Any]:
    """A registration that only compilers and `torch.ops` read, as a call or as a decorator."""
    return lambda function: function


class CustomOperator:
    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._function = self._run = function

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        bound = inspect.signature(self._function).bind(*args, **kwargs)
        bound.apply_defaults()
        return self._run(*bound.args, **bound.kwargs)

    def register_fake(self, function: Any) -> Any:
        return function

    def register_autograd(self, backward: Any, *, setup_context: Any = None) -> None:
        def forward(context: Any, *args: Any) -> Any:
            output = self._function(*args)
            if setup_context is not None:
                setup_context(context, args, output)
            return output

        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        self._run = type("CustomFunction", (Function,), methods).apply  # type: ignore[attr-defined]


def custom_op(name: str, fn: Callable[..., Any] | None = None, **options: Any) -> Any:
    if fn is None:
        return functools.partial(custom_op, name)
    _OPERATORS[name] = CustomOperator(fn)
    return _OPERATORS[name]


def register_autograd(op: Any, backward: Any, *, setup_context: Any = None) -> None:
    """An operator that `custom_op` did not make can only be reached through `torch.ops`."""
    operator = _OPERATORS.get(op) if isinstance(op, str) else op
    if isinstance(operator, CustomOperator):
        operator.register_autograd(backward, setup_context=setup_context)
