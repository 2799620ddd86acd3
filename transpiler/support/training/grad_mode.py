"""Switching the recording of gradients on and off."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Generator
from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.engine import compiling, executor

__all__ = [
    "enable_grad",
    "inference_mode",
    "is_grad_enabled",
    "no_grad",
    "set_grad_enabled",
    "stop_gradient_unless",
]


def is_grad_enabled() -> bool:
    """False under `no_grad`. A graph has the answer that held when it was called."""
    return _was_enabled() if compiling() else bool(executor().enable_grad())


@ms.constexpr(reuse_result=False)
def _was_enabled() -> bool:
    return bool(executor().enable_grad())


@ms.jit_class
class GradMode:
    """A context manager and decorator. A graph accepts both uses and ignores them."""

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled
        self.outer: list[bool] = []

    def __enter__(self) -> None:
        if not compiling():
            self._switch()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if not compiling():
            self._restore()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            with GradMode(self.enabled):
                return function(*args, **kwargs)

        @functools.wraps(function)
        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            # The caller's own mode holds between one item and the next.
            items, sent = function(*args, **kwargs), None
            while True:
                try:
                    with GradMode(self.enabled):
                        item = items.send(sent)
                except StopIteration as stop:
                    return stop.value
                sent = yield item

        return generate if inspect.isgeneratorfunction(function) else call

    def _switch(self) -> None:
        self.outer.append(executor().enable_grad())
        executor().set_enable_grad(bool(self.enabled))

    def _restore(self) -> None:
        executor().set_enable_grad(self.outer.pop())


# These are classes because a graph accepts nothing else after `with`.


class no_grad(GradMode):
    """Record no gradients in a `with` block or a decorated function."""

    def __new__(cls, function: Callable[..., Any] | None = None) -> Any:
        return super().__new__(cls) if function is None else cls()(function)

    def __init__(self) -> None:
        super().__init__(False)


class enable_grad(GradMode):
    """Record gradients again inside `no_grad`."""

    def __new__(cls, function: Callable[..., Any] | None = None) -> Any:
        return super().__new__(cls) if function is None else cls()(function)

    def __init__(self) -> None:
        super().__init__(True)


class inference_mode(GradMode):
    def __new__(cls, mode: Any = True) -> Any:
        return no_grad()(mode) if callable(mode) else super().__new__(cls)

    def __init__(self, mode: bool = True) -> None:
        super().__init__(not mode)


class set_grad_enabled(GradMode):
    """A mode that holds from the moment it is made, with or without a `with` block."""

    def __init__(self, mode: bool) -> None:
        super().__init__(mode)
        # A graph's compiler builds this in Python, and would never switch back.
        if not sys._getframe(1).f_globals.get("__name__", "").startswith("mindspore."):
            self._switch()

    def __enter__(self) -> None:
        return None

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if self.outer:
            self._restore()
        return super().__call__(function)


def stop_gradient_unless(enabled: bool, value: Any) -> Any:
    """What `set_grad_enabled(enabled)` means for a value that a graph computes."""
    return value if enabled else ops.stop_gradient(value)
