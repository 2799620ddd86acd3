"""The one place that reaches into MindSpore's private autograd engine."""

from __future__ import annotations

import functools
import importlib
from typing import Any

import mindspore as ms
from mindspore import ops


@ops.constexpr(check=False)
def _is_hidden(value: object) -> bool:
    return value is None


def compiling() -> bool:
    """True in code that a graph compiles, where a constexpr receives a function as None."""
    return _is_hidden(compiling)  # type: ignore[no-any-return]


class Tape:
    higher_order: Any = None  # set by `start_higher_derivatives`


def takes_higher_derivatives() -> bool:
    return False if compiling() else Tape.higher_order is not None


def first_order_only(x: Any, name: str) -> Any:
    """Marks the input of a formula that has the right gradient, but no right higher derivative."""
    return Tape.higher_order.first_order_only(x, name) if takes_higher_derivatives() else x


@functools.cache
def executor() -> Any:
    return _private("_pynative_executor", "mindspore.graph.api", "mindspore.common.api")


@functools.cache
def backward_runner() -> Any:
    return _private("run_backward", "mindspore._c_expression")


@functools.cache
def new_operator(name: str) -> Any:
    """An operator of the newer kind, by the name that a dispatch mode sees. It takes a list."""
    return _private(f"{name}Prim_", "mindspore._c_expression")()


def unsupported_release(problem: str) -> RuntimeError:
    return RuntimeError(
        f"this port uses MindSpore's private gradient tape, and in MindSpore {ms.__version__} "
        f"{problem}; use MindSpore 2.10, or compute the gradients with mindspore.value_and_grad"
    )


def _private(name: str, *modules: str) -> Any:
    for module in modules:
        try:
            return getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError):
            continue
    raise unsupported_release(f"{name} is missing")
