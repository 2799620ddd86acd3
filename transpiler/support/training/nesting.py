"""Takes nested arguments and results apart, and puts them together again. Graphs compile this.

On the tape, a graph loses the gradient of a tensor in a dict, and may crash on nested results.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mindspore import ops

from ..core.devices import Device
from ..core.engine import compiling

# The steps that build a value, innermost first. They are flat, as a graph refuses deep constants.
Layout = tuple[tuple[str, Any], ...]


def take_apart(value: Any) -> tuple[Layout, tuple[Any, ...]]:
    """The layout, and the leaves: whatever is not None or a plain tuple, list or dict."""
    if _surely(value is None):
        return (("none", 0),), ()
    # Bundled only with: Device
    if not compiling() and isinstance(value, Device):
        return (("device", str(value)),), ()
    if _is_plain(value, dict):
        return _with_items("dict", tuple(value.keys()), tuple(value.values()))
    if _is_plain(value, list):
        return _with_items("list", len(value), value)
    if _is_plain(value, tuple):
        return _with_items("tuple", len(value), value)
    return (("leaf", 0),), (value,)


def _is_plain(value: Any, kind: type) -> bool:
    """A graph cannot compile `type`, and it does not know what an object of a subclass is."""
    return _surely(isinstance(value, kind)) if compiling() else type(value) is kind


@ops.constexpr(check=False)
def _surely(answer: Any) -> bool:
    return answer is True


def _with_items(kind: str, detail: Any, items: Any) -> tuple[Layout, tuple[Any, ...]]:
    layout: Layout = ()
    leaves: tuple[Any, ...] = ()
    for item in items:
        steps, found = take_apart(item)
        layout, leaves = layout + steps, leaves + found
    return layout + ((kind, detail),), leaves


def put_together(layout: Layout, leaves: Sequence[Any]) -> Any:
    stack: tuple[Any, ...] = ()
    used = 0
    for kind, detail in layout:
        if kind == "leaf":
            stack, used = stack + (leaves[used],), used + 1
        elif kind in ("none", "device"):
            stack = stack + (_constant(kind, detail),)
        else:
            start = len(stack) - (len(detail) if kind == "dict" else detail)
            stack = stack[:start] + (_container(kind, detail, stack[start:]),)
    return stack[0]


def _constant(kind: str, name: Any) -> Any:
    # Bundled only with: Device
    if kind == "device":
        return Device(name)
    return None


def _container(kind: str, keys: Any, items: tuple[Any, ...]) -> Any:
    if kind != "dict":
        return items if kind == "tuple" else list(items)
    # A graph cannot unpack a dict into a call once None was assigned to its last key.
    return {key: items[position] for position, key in enumerate(keys)}
