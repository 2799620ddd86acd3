"""The settings that a graph has built in, where they lie inside an attribute or a global."""

from __future__ import annotations

import enum
import functools
import types
import zlib
from typing import Any

from mindspore import Tensor, bfloat16, nn

from .naming import reserved_names
from .package import is_support_module

__all__ = ["watched_contents", "watched_settings"]

_VALUES = (bool, int, float, str, type(None), enum.Enum)
_DEPTH, _MOST_ITEMS = 4, 256


def watched_settings(cell: nn.Cell) -> tuple[Any, ...]:
    """Changes when `cfg.temperature`, or an item of a dict that the cell reads, does."""
    names, globals_read = _read_by(type(cell))  # type: ignore[arg-type]
    own = [vars(cell).get(name) for name in names if name not in reserved_names()]
    shared = [namespace.get(name) for namespace, name in globals_read]
    return tuple(_frozen(value, names, _DEPTH) for value in own + shared)


def watched_contents(tensor: Tensor) -> int:
    """A graph takes a tensor that is no Parameter for a constant."""
    return zlib.crc32((tensor.float() if tensor.dtype == bfloat16 else tensor).asnumpy().tobytes())


def _frozen(value: Any, names: tuple[str, ...], depth: int) -> Any:
    # Bundled only with: watched_contents
    if type(value) is Tensor:
        return watched_contents(value)
    if isinstance(value, _VALUES):
        return repr(value)  # -1 and -2 have one hash
    if depth == 0 or isinstance(value, (Tensor, types.ModuleType)) or callable(value):
        return None
    if isinstance(value, (dict, list, tuple)):
        items = value.values() if isinstance(value, dict) else value
        return tuple(_frozen(item, names, depth - 1) for item, _ in zip(items, range(_MOST_ITEMS)))
    members = getattr(value, "__dict__", {})
    return tuple(_frozen(members[name], names, depth - 1) for name in names if name in members)


@functools.cache
def _read_by(cls: type) -> tuple[tuple[str, ...], list[tuple[dict[str, Any], str]]]:
    """The names in `construct` and in what it calls, so a step counter elsewhere is ignored."""
    names, globals_read, seen = set(), [], set()
    waiting = _members(cls, "construct")
    while waiting:
        function = waiting.pop()
        function = getattr(function, "fget", None) or getattr(function, "__func__", function)
        if not isinstance(function, types.FunctionType) or function in seen:
            continue
        seen.add(function)
        waiting.append(getattr(function, "__wrapped__", None))
        if function.__module__.startswith("mindspore") or is_support_module(function.__module__):
            continue
        for name in _names_in(function.__code__):
            names.add(name)
            waiting += [*_members(cls, name), function.__globals__.get(name)]
            if name in function.__globals__:
                globals_read.append((function.__globals__, name))
    return tuple(sorted(names)), globals_read


def _members(cls: type, name: str) -> list[Any]:
    return [vars(base).get(name) for base in cls.__mro__]


def _names_in(code: types.CodeType) -> set[str]:
    inner = (_names_in(item) for item in code.co_consts if isinstance(item, types.CodeType))
    quoted = (item for item in code.co_consts if isinstance(item, str) and item.isidentifier())
    return {*code.co_names, *quoted}.union(*inner)
