"""Members whose spelling depends on what their owner turns out to be."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, nn

from .engine import compiling
from .naming import reserved_names
from .package import is_support_module
from .user_code import user_place

__all__ = ["field", "has_own", "is_plain", "member", "member_named", "set_member"]


def member(owner: Any, name: str, cell_name: str) -> Any:
    return getattr(owner, cell_name if _is_cells(owner) else name)


def set_member(owner: Any, name: str, cell_name: str, value: Any) -> None:
    setattr(owner, cell_name if _is_cells(owner) else name, value)


def _is_cells(owner: Any) -> bool:
    if isinstance(owner, nn.Cell) or compiling():
        return isinstance(owner, nn.Cell)
    return isinstance(owner, type) and issubclass(owner, nn.Cell)


def member_named(owner: Any, name: str) -> Any:
    """`getattr`, for a method whose name only the running program knows."""
    if isinstance(owner, Tensor):
        user_place().warn(
            f"`{name}` is looked up by name, and MindSpore's may differ from PyTorch's"
        )
    elif isinstance(owner, nn.Cell):
        renamed = f"{name}_" if name in reserved_names() else name
        name = {"forward": "construct", "train": "set_train"}.get(name, renamed)
    return getattr(owner, name)


def has_own(cell: nn.Cell, name: str) -> bool:
    """Whether the program gave a cell this member, in place of the one that every module has."""
    if compiling():
        return False
    if hasattr(nn.Cell, name):
        own = getattr(type(cell), name)
        is_ours = is_support_module(getattr(own, "__module__", ""))
        return own is not getattr(nn.Cell, name) and not is_ours
    # Not through `__getattr__`, by which a wrapper would offer the method of what it wraps.
    held = (vars(cell), cell._cells, cell._params, cell._buffers)
    return hasattr(type(cell), name) or any(name in members for members in held)


def field(result: Any, name: str, index: int) -> Any:
    """`result.values` and the like. MindSpore's results are plain tuples."""
    if isinstance(result, tuple) and not hasattr(result, name):
        return result[index]
    return getattr(result, name)


def is_plain(value: Any, sequences: type | tuple[type, ...]) -> bool:
    """Whether the value is such a list or tuple, and no named tuple."""
    return isinstance(value, sequences) and not hasattr(value, "_fields")
