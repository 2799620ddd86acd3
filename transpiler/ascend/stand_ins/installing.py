"""Puts the stand-ins in place of MindSpore's operators, in this process."""

from __future__ import annotations

import functools
import operator
import re
import sys
from collections.abc import Callable
from typing import Any

import mindspore as ms

from ...support.core.engine import compiling
from . import draws, exchanges, layers, tensors

Function = Callable[..., Any]

# By the name of an operator, or by a path under `mindspore` where Python cannot reach the operator.
STAND_INS: dict[str, Function] = {
    **tensors.STAND_INS,
    **layers.STAND_INS,
    **draws.STAND_INS,
    **exchanges.STAND_INS,
}
NO_KERNEL = re.compile(
    "kernel .* unregistered|only supports Ascend|Create kernelmod for op|Not implement exception"
    "|Not found op .* on device CPU|Unsupported op .* on CPU"
)
used: set[str] = set()
calls: dict[Any, tuple[str, Function, Any, Any]] = {}  # the first with each kind of arguments


@functools.cache
def install() -> None:
    """It runs no operator, so the process can still fork."""
    by_identity = {}
    for path in (name for name in STAND_INS if "." in name):
        owner, _, last = path.rpartition(".")
        real = operator.attrgetter(path)(ms)
        by_identity[id(real)] = real, _standing_in(path, real)
        setattr(operator.attrgetter(owner)(ms), last, by_identity[id(real)][1])
    for module in [m for name, m in sys.modules.items() if name.startswith("mindspore.") and m]:
        for key, value in list(vars(module).items()):
            if id(value) not in by_identity and (name := _operator_name(value)) in STAND_INS:
                by_identity[id(value)] = value, _standing_in(name, value)
            if id(value) in by_identity:
                setattr(module, key, by_identity[id(value)][1])


def refused_calls() -> list[str]:
    """Gives MindSpore's own operators the arguments that PyNative mode has given the stand-ins.

    They check those before they look for a kernel. This waits until the program has ended, since
    any error in an operator discards what has been recorded for gradients.
    """
    problems = []
    while calls:
        name, real, args, kwargs = calls.pop(next(iter(calls)))
        try:
            real(*_rebuilt(args), **dict(_rebuilt(kwargs)))
        except Exception as error:
            if not NO_KERNEL.search(str(error)):
                problems.append(f"{name} refuses its arguments: {str(error).strip()[:400]}")
    return problems


def _operator_name(value: object) -> str:
    if isinstance(value, ms.ops.Primitive):
        return type(value).__name__
    found = re.fullmatch(r"_Pyboost(\w+)Prim", type(value).__name__)
    return found[1] if found else ""


def _standing_in(name: str, real: Function) -> Function:
    reference = STAND_INS[name]

    def note(args: Any, kwargs: Any) -> None:
        if name not in exchanges.STAND_INS:  # those would wait for the other processes
            outline = _outlined(args), _outlined(tuple(kwargs.items()))
            calls.setdefault((name, repr(outline)), (name, real, *outline))

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        _mark_as_used(name)
        if not compiling():
            note(args, kwargs)
        return reference(*args, **kwargs)

    return stand_in


@ms.constexpr(reuse_result=False)
def _mark_as_used(name: str) -> None:
    used.add(name.rpartition(".")[2])


class _Outline:
    """A tensor without its memory."""

    def __init__(self, tensor: ms.Tensor) -> None:
        self.shape, self.dtype = tensor.shape, tensor.dtype

    def __repr__(self) -> str:
        return f"{self.dtype}{self.shape}"


def _outlined(value: Any) -> Any:
    if isinstance(value, (tuple, list)):
        return type(value)(map(_outlined, value))
    return _Outline(value) if isinstance(value, ms.Tensor) else value


def _rebuilt(value: Any) -> Any:
    if isinstance(value, (tuple, list)):
        return type(value)(map(_rebuilt, value))
    if isinstance(value, _Outline):
        return ms.ops.ones(value.shape, ms.float32).astype(value.dtype)
    return value
