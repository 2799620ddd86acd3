"""Testing a value against a type such as `List[Tensor]`, as TorchScript does."""

from __future__ import annotations

from typing import Any, Union, get_args, get_origin

__all__ = ["has_type"]


def has_type(value: Any, kind: Any) -> bool:
    origin, inner = get_origin(kind), get_args(kind)
    if isinstance(kind, tuple) or origin is Union:
        return any(has_type(value, option) for option in inner or kind)
    if origin not in (list, tuple, dict):
        return isinstance(value, kind)
    if not isinstance(value, origin):
        return False
    if origin is dict:
        return all(has_type(k, inner[0]) and has_type(v, inner[1]) for k, v in value.items())
    kinds = inner if origin is tuple else inner * len(value)
    return len(kinds) == len(value) and all(map(has_type, value, kinds))
