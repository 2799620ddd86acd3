"""The tree of submodules, under the same dotted paths in either framework."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .nested_values import is_tensor

BATCH_COUNTER = "num_batches_tracked"  # MindSpore's own layers have none
_NATIVE_NAMES = {
    "weight": ("gamma", "embedding_table", "w"),
    "bias": ("beta",),
    "running_mean": ("moving_mean",),
    "running_var": ("moving_variance",),
}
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


def children_of(module: Any) -> dict[str, Any]:
    attributes = vars(module)
    return attributes.get("_modules") or attributes.get("_cells") or {}


def modules_under(root: Any, base: type) -> dict[str, Any]:
    """Each module by its first path, with those in plain lists, which no framework sees."""
    found: dict[int, tuple[str, Any]] = {}

    def visit(path: str, module: Any) -> None:
        if isinstance(module, base) and id(module) not in found:
            found[id(module)] = path, module
            for name, child in (*children_of(module).items(), *plain_attributes(module)):
                visit(join(path, name), child)

    visit("", root)
    return dict(found.values())


def resolve(module: Any, path: str) -> Any:
    """What is at `path`, or None. It runs no property, since the path may come from a file."""
    for name in path.split(".") if path else ():
        module = _member(module, name)
    return module


def find_tensor(net: Any, path: str) -> Any:
    """The port may use MindSpore's own layers, and their names."""
    owner, _, name = path.rpartition(".")
    for spelling in (name, *_NATIVE_NAMES.get(name, ())):
        found = resolve(net, join(owner, spelling))
        if is_tensor(found) or isinstance(found, np.ndarray):
            return found
    return None


def fits(shape: Any, wanted: Any) -> bool:
    """MindSpore's own Conv1d keeps its weight with one more axis."""
    shape, wanted = tuple(shape), tuple(wanted)
    return shape == wanted or (len(wanted) == 3 and shape == (*wanted[:2], 1, wanted[2]))


def _member(owner: Any, name: str) -> Any:
    if isinstance(owner, (list, tuple)):
        owner = dict(enumerate(owner))
    if isinstance(owner, dict):
        return next((item for key, item in owner.items() if str(key) == name), None)
    attributes = getattr(owner, "__dict__", {})
    holders = [
        *(x for key in _REGISTRIES if isinstance(x := attributes.get(key), dict)),
        attributes,
    ]
    # A port adds `_` to a name that Cell needs for itself.
    found = (holder.get(key) for holder in holders for key in (name, f"{name}_"))
    return next((item for item in found if item is not None), None)
