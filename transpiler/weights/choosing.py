"""Finds the model's weights among the other things that a checkpoint holds."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.weights.contents import is_branch, is_tensor, leaves

_USUAL_KEYS = frozenset(
    """model model_dict model_state model_state_dict model_weights module net net_state_dict
    network params state_dict weights""".split()
)
_WEIGHT_NAME = re.compile(r"(weight|bias)\w*|[\w-]+(\.[\w-]+)+")
_EXTRA_STATE = "_extra_state"


@dataclass(frozen=True)
class Choice:
    key: str
    """Where the weights are. It is empty for the top level."""
    entries: dict[str, Any]
    """Every leaf below `key`, by its dotted name."""
    left_out: dict[str, list[Any]]
    """The leaves of each part that lies beside the way to `key`."""
    alternatives: list[str]
    """The keys of other models among those parts."""


def choose(tree: dict[str, Any], key: str | None) -> Choice:
    """`key` may end inside a state dict, to take the names that start so."""
    models = _models(tree)
    if key is None:
        key = _obvious(models)
    key = key.strip(".")
    prefix = f"{key}." if key else ""
    entries: dict[str, Any] = {}
    left_out: dict[str, list[Any]] = {}
    for name, value in leaves(tree):
        if not name.startswith(prefix):
            left_out.setdefault(_turning(name, key), []).append(value)
        elif entries.setdefault(name[len(prefix) :], value) is not value:
            raise PortError(f"it has two entries named {name!r}")
    if not any(map(is_tensor, entries.values())):
        raise PortError(f"it has no weights under {key!r}; {_choices(models)}")
    if key in models:
        # An optimizer or a second model can sit among the tensors themselves.
        for name, part in models[key].items():
            if is_branch(part) and not name.endswith(_EXTRA_STATE) and _is_state(models[key]):
                left_out[prefix + name] = [entries.pop(n) for n, _ in leaves(part, f"{name}.")]
    others = [other for other in models if other != key and not prefix.startswith(f"{other}.")]
    return Choice(key, entries, left_out, [other for other in others if other])


def _models(tree: dict[str, Any]) -> dict[str, dict[str, Any]]:
    found = dict(_tensor_tables(tree, ()))
    # Tables of losses and random states hold tensors too, but under other kinds of name.
    likely = {key: table for key, table in found.items() if _is_state(table) or _is_usual(key)}
    return likely or found


def _is_usual(key: str) -> bool:
    return not key or set(key.lower().split(".")) <= _USUAL_KEYS


def _tensor_tables(
    branch: dict[str, Any], path: tuple[str, ...]
) -> Iterator[tuple[str, dict[str, Any]]]:
    if "param_groups" in branch and "state" in branch:
        return
    below = [
        table
        for name, part in branch.items()
        if is_branch(part) and not name.endswith(_EXTRA_STATE)
        for table in _tensor_tables(part, (*path, name))
    ]
    if _is_state(branch) or (not below and any(map(is_tensor, branch.values()))):
        yield ".".join(path), branch
    yield from below


def _is_state(table: dict[str, Any]) -> bool:
    return any(is_tensor(value) and _WEIGHT_NAME.fullmatch(name) for name, value in table.items())


def _obvious(models: dict[str, dict[str, Any]]) -> str:
    for keys in (list(models), list(filter(_is_usual, models))):
        if len(keys) == 1:
            return keys[0]
    if not models:
        raise PortError("it holds an optimizer's state, and no weights")
    raise PortError(f"it holds {len(models)} sets of weights; {_choices(models)}")


def _choices(models: dict[str, dict[str, Any]]) -> str:
    lines = []
    for key, table in models.items():
        names = [name for name, value in table.items() if is_tensor(value)]
        more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        lines.append(f"\n  {key_option(key)}  ({printable(names[0])}{more})")
    return "choose with --key:" + "".join(lines) if lines else "it holds no model"


def _turning(name: str, key: str) -> str:
    """The start of `name`, up to the first part in which it differs from `key`."""
    parts, way = name.split("."), key.split(".")
    shared = next((n for n, pair in enumerate(zip(parts, way)) if pair[0] != pair[1]), len(parts))
    return ".".join(parts[: shared + 1])


def key_option(key: str) -> str:
    return f"--key {shlex.quote(printable(key))}"


def printable(name: str) -> str:
    """A name from a file must not steer the terminal."""
    return name if name.isprintable() else ascii(name)
