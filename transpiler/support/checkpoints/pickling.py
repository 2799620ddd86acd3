"""Lets plain `pickle` store models."""

from __future__ import annotations

import copyreg
import inspect
from typing import Any, TypeVar

from mindspore import ops

__all__ = ["picklable"]

_Value = TypeVar("_Value")


def picklable(value: _Value) -> _Value:
    """The value, once `pickle` has been told how to store the operators that layers keep."""
    waiting = [ops.Primitive]
    while waiting:
        kind = waiting.pop()
        copyreg.pickle(kind, _reduced)
        waiting += kind.__subclasses__()
    return value


def _reduced(operator: ops.Primitive) -> Any:
    return _operator, (type(operator), options_of(operator), operator.attrs)


def options_of(operator: ops.Primitive) -> dict[str, Any]:
    accepted = inspect.signature(type(operator).__init__).parameters
    return {name: value for name, value in operator.init_attrs.items() if name in accepted}


def _operator(kind: Any, options: dict[str, Any], attributes: dict[str, Any]) -> ops.Primitive:
    operator = kind(**options)
    for name in attributes.keys() - operator.attrs.keys():
        operator.add_prim_attr(name, attributes[name])
    return operator
