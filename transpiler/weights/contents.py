"""What a checkpoint holds, seen as a tree of named parts with tensors for leaves."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ms_port.transpiler.support.checkpoints.formats.storages import STORED_AS
from ms_port.transpiler.support.checkpoints.formats.unpickling import CheckpointError, Placeholder
from ms_port.transpiler.weights.tensors import Weight

# Shared parts are visited once for each path to them, so a small file can be a vast tree.
_MOST_PARTS = 2_000_000
_MODULE_MEMBERS = ("_parameters", "_buffers", "_modules")


def as_tree(checkpoint: Any) -> Any:
    """Turn whatever leads to a tensor into a dict with text for keys, and leave the rest alone."""
    parents: set[int] = set()
    budget = iter(range(_MOST_PARTS))

    def visit(value: Any) -> Any:
        if next(budget, None) is None:
            raise CheckpointError("it has too many parts")
        if isinstance(value, np.ndarray) and value.dtype.name in STORED_AS:
            return Weight.of_array(value)
        if id(value) in parents:
            return None
        parents.add(id(value))
        parts = {str(name): visit(part) for name, part in _parts(value)}
        parents.remove(id(value))
        if not any(isinstance(part, _Branch) or is_tensor(part) for part in parts.values()):
            return value
        return _Branch(parts)

    try:
        return visit(checkpoint)
    except RecursionError:
        raise CheckpointError("it is nested too deeply") from None


class _Branch(dict[str, Any]):
    """A part with a tensor somewhere below it."""


def is_branch(value: Any) -> bool:
    return isinstance(value, _Branch)


def is_tensor(value: Any) -> bool:
    """Also true of a tensor that was not read, such as a sparse one."""
    return isinstance(value, Weight) or (
        isinstance(value, Placeholder) and "._rebuild_" in value.name
    )


def leaves(branch: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, part in branch.items():
        if is_branch(part):
            yield from leaves(part, f"{prefix}{name}.")
        else:
            yield prefix + name, part


def _parts(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, (list, tuple)):
        yield from enumerate(value)
    elif _is_module(value):
        yield from _module_state(value, "", ())
    elif isinstance(value, Placeholder) and not is_tensor(value):
        yield from value.entries.items()
        if isinstance(value.state, dict) and not value.entries:
            yield from value.state.items()


def _is_module(value: Any) -> bool:
    state = value.state if isinstance(value, Placeholder) else None
    return isinstance(state, dict) and all(isinstance(state.get(n), dict) for n in _MODULE_MEMBERS)


def _module_state(module: Any, prefix: str, parents: tuple[Any, ...]) -> Iterator[tuple[str, Any]]:
    """What `state_dict()` would give for a model that was saved whole."""
    state = module.state
    transient = state.get("_non_persistent_buffers_set")
    for name, tensor in (*state["_parameters"].items(), *state["_buffers"].items()):
        if tensor is not None and not (isinstance(transient, set) and name in transient):
            yield f"{prefix}{name}", tensor
    for name, child in state["_modules"].items():
        if _is_module(child) and child not in parents:
            yield from _module_state(child, f"{prefix}{name}.", (*parents, module))
