"""Lets Hydra build what a configuration names as `_target_: torch.optim.Adam`."""

from __future__ import annotations

import functools
import importlib.util
from collections.abc import Mapping
from typing import Any

__all__ = ["show_to_hydra"]

# Hydra has no public way to look a name up elsewhere.
_MODULES_THAT_LOCATE = ("hydra.utils", "hydra._internal.instantiate._instantiate2")
_targets: dict[str, Any] = {}


def show_to_hydra(targets: Mapping[str, Any]) -> None:
    """`targets` gives what stands for each name."""
    _targets.update(targets)
    if importlib.util.find_spec("hydra"):  # the program may import it only when it needs it
        _intercept()


@functools.cache
def _intercept() -> None:
    for module in map(importlib.import_module, _MODULES_THAT_LOCATE):
        vars(module)["_locate"] = functools.partial(_locate, module._locate)


def _locate(otherwise: Any, path: str) -> Any:
    return _targets[path] if path in _targets else otherwise(path)
