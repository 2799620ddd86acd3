"""The JSON that the two sides exchange. `Recording` is stored, so a change needs a new version."""

from __future__ import annotations

from typing import Literal, TypedDict

Group = Literal["outputs", "buffers", "gradients"]
GROUPS: tuple[Group, ...] = ("outputs", "buffers", "gradients")


class Site(TypedDict):
    path: str  # from the root of the source or the port
    line: int
    text: str


class Place(TypedDict):
    """Where a submodule is in the project's code. A library's layer has no `body` there."""

    kind: str
    made: Site | None
    body: Site | None
    last_line: int


class Stored(TypedDict):
    array: str  # its name in the store
    dtype: str


class Node(TypedDict):
    """Nested arguments. The `value` of a tensor is its position among the tensors."""

    kind: Literal["tensor", "plain", "tuple", "list", "dict"]
    value: bool | int | float | str | None
    keys: list[str | int]
    items: list[Node]


class Arguments(TypedDict):
    positional: list[Node]
    named: dict[str, Node]
    tensors: list[Stored]


class Expected(TypedDict):
    """A value that PyTorch computed, and how far rounding alone moves it."""

    array: str
    dtype: str
    shape: list[int]
    scale: float
    rounding: float | None  # against float64
    jump: float  # when weights and inputs move by a few units in the last place


class Trial(TypedDict):
    """What one module gives for some arguments."""

    outputs: dict[str, Expected]
    buffers: dict[str, Expected]
    gradients: dict[str, Expected]
    terms: list[str]  # the outputs whose weighted sum is differentiated
    inputs: dict[str, int]  # the gradients that belong to inputs, and those tensors' positions


class Call(TypedDict):
    path: str
    number: int
    parent: int | None  # the position of the call that made this one
    site: Site | None
    inputs: dict[str, Expected]
    outputs: dict[str, Expected]
    changed: dict[str, Expected]  # inputs that the call wrote to, as it left them
    is_random: bool
    # Only in a detailed recording, and only if the call can be repeated by itself.
    arguments: Arguments | None
    alone: Trial | None


class Pass(TypedDict):
    phase: Literal["eval", "train"]
    whole: Trial
    calls: list[Call]  # in the order in which they return, so the model's own is last
    pinned: list[str]  # random draws that were given fixed values
    unpinned: list[str]  # and those that could not be


class Weight(TypedDict):
    names: list[str]  # several, if it is tied
    role: Literal["parameter", "frozen", "buffer", "attribute"]
    value: Stored


class Recording(TypedDict):
    torch_version: str
    is_detailed: bool
    is_lazy: bool  # the first call makes some of its weights
    arguments: Arguments
    weights: list[Weight]
    places: dict[str, Place]
    passes: list[Pass]
    notes: list[str]


class Measured(TypedDict):
    name: str
    error: float | None
    rounding: float | None
    threshold: float
    problem: str | None


class ComparedCall(TypedDict):
    position: int  # in `Pass.calls`
    site: Site | None
    inputs: list[Measured]
    outputs: list[Measured]
    changed: list[Measured]


class ComparedPass(TypedDict):
    phase: str
    groups: dict[str, list[Measured]]
    calls: list[ComparedCall]
    is_random: bool  # so only its parts can be compared


class Comparison(TypedDict):
    """The port's answer to a recording."""

    weights: list[Measured]
    places: dict[str, Place]
    passes: list[ComparedPass]


class Part(TypedDict):
    """One call, repeated by itself on the recorded arguments."""

    position: int
    groups: dict[str, list[Measured]]
    crash: str | None


class Target(TypedDict):
    """How one side finds and builds the model."""

    root: str
    package: str  # the name that the root has if it is a package
    file: str
    expression: str
    builder: str | None  # a package whose `build()` replaces an expression that names torch
    is_trusted: bool
