"""The tree of submodules, under the same dotted paths in either framework."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

_REGISTRIES = ("_modules", "_cells", "_parameters", "_params", "_buffers")


def join(path: str, name: str) -> str:
    return f"{path}.{name}" if path and name else path or name


def plain_attributes(module: Any) -> Iterator[tuple[str, Any]]:
    """What a module holds without registering it, with lists and dicts opened."""
    for name, value in vars(module).items():
        if isinstance(value, (list, tuple, dict)):
            if not name.startswith("_"):
                items = value.items() if isinstance(value, dict) else enumerate(value)
                yield from ((f"{name}.{key}", item) for key, item in items)
        else:
            yield name, value


def resolve(module: Any, path: str) -> Any:
    """What is at `path`, or None. It runs no property, since the path may come from a file."""
    for name in path.split(".") if path else ():
        module = _member(module, name)
    return module


def _member(owner: Any, name: str) -> Any:
    if isinstance(owner, (list, tuple)):
        owner = dict(enumerate(owner))
    if isinstance(owner, dict):
        return next((item for key, item in owner.items() if str(key) == name), None)
    attributes = getattr(owner, "__dict__", {})
    holders = [*(attributes.get(registry) or {} for registry in _REGISTRIES), attributes]
    # A port adds `_` to a name that Cell needs for itself.
    found = (holder.get(key) for holder in holders for key in (name, f"{name}_"))
    return next((item for item in found if item is not None), None)
