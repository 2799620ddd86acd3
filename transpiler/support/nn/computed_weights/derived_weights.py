"""A weight that is computed from other parameters.

A graph cannot assign an attribute before each call, so the weight becomes a property of a
subclass that is made for that one layer.
"""

from __future__ import annotations

from typing import Any

from mindspore import nn

from ...core.cell import adopt, properties_of


def derive(module: nn.Cell, name: str, weight: property, **methods: Any) -> nn.Cell:
    base, own = type(module), {name: weight, **methods}
    members = {**properties_of(base), **own, "_derived_members": (name, own)}
    module.__class__ = type(base.__name__, (base,), members)
    adopt(module)
    return module


def underive(module: nn.Cell, name: str) -> None:
    """Undo `derive` for one name, and keep it for the others."""
    cls, later = type(module), []
    while "_derived_members" in vars(cls) and cls._derived_members[0] != name:
        later.append(cls._derived_members)
        cls = cls.__bases__[0]
    if "_derived_members" not in vars(cls):
        raise ValueError(f"'{name}' of {cls.__name__} is not computed from other parameters")
    if any("construct" in own for _, own in later) and "construct" in vars(cls):
        raise ValueError(f"'{name}' is not the weight of this layer that was last normalised so")
    module.__class__ = cls.__bases__[0]
    for other, own in reversed(later):
        derive(module, other, own[other], **{key: own[key] for key in own if key != other})
