"""What a run of a program leaves. `Run` is stored, so a change needs a new version."""

from __future__ import annotations

from typing import Literal, TypedDict

from ..schema import Place, Site

STEPS = "steps.jsonl"  # a line for each step, so that a crash loses only the last

Stage = Literal["start", "data", "forward", "backward", "update"]
Kind = Literal[
    "initial",  # a weight or buffer, when it is first seen
    "variable",  # data that the program holds when it calls a model, such as labels
    "input",
    "output",
    "loss",
    "backward",  # a gradient, as the last backward pass left it
    "gradient",  # and as the update gets it
    "option",  # of an optimizer's group, such as its learning rate
    "updated",  # a weight, straight after its optimizer's step
    "state",  # any weight or buffer, when the next step begins
]
# An optimizer's step, weights changed by hand, the program's end, or the limit of the run
Ending = Literal["optimizer", "hand", "exit", "cut"]
Role = Literal["parameter", "frozen", "buffer", "attribute", "copy"]


class Line(TypedDict):
    """A line of the source, with enough around it to find its like in an edited port."""

    site: Site
    before: list[str]
    after: list[str]


class Sketch(TypedDict):
    """A tensor of any size in a few numbers; see sketches.py."""

    shape: list[int]
    dtype: str
    sums: str
    size: float  # the root mean square
    digest: int  # of integers, or of where floats are not finite


class Slot(TypedDict):
    """Where a weight or buffer is."""

    holder: Literal["model", "optimizer", "variable"]
    label: str  # of the holder
    paths: list[str]  # within it; several if the tensor is tied
    shape: list[int]
    role: Role
    is_drawn: bool  # its first values are random
    is_sampled: bool  # only a sample of its elements is stored, and the rest are held still


class Model(TypedDict):
    """A module that is no other's child."""

    label: str
    kind: str
    places: dict[str, Place]  # by label and path


class Observation(TypedDict):
    kind: Kind
    owner: str  # a module's or a slot's name, or a group's first weight
    name: str  # of the value within it
    passes: int  # backward passes of the step before it
    number: int  # calls of the same module since the last pass
    call: int  # outermost calls of models in the step so far, with the present one
    within: str  # the module that was running
    stage: Stage  # what is at fault if this is the first to differ
    is_decisive: bool  # the others only help to find a cause
    sketch: Sketch | None
    scale: float
    array: str | None  # the values that the other side goes on with
    line: int | None  # in `Step.lines`; the one that gave it its value
    noise: float  # its largest error when PyTorch runs again with nudged weights


class Anchor(TypedDict):
    """More about one draw."""

    position: int
    state: str | None  # of the generator before it
    shape: list[int]
    order: list[int]  # of the axes in memory, unless that is row by row


class Step(TypedDict):
    ending: Ending
    passes: int
    calls: int
    is_exact: bool  # the update was given PyTorch's own gradients
    models: list[Model]
    slots: dict[str, Slot]
    observations: list[Observation]
    lines: list[Line]
    draws: str  # a row for each: the generator's mark, that before any layers were built, a count
    anchors: list[Anchor]
    seeded: list[Literal["numpy", "python"]]  # the other generators that the program has seeded


class Launch(TypedDict):
    """A command, as both sides run it."""

    folder: str  # where it starts, from the root
    script: str  # from there, or a module's name
    is_module: bool
    arguments: list[str]
    environment: dict[str, str]


class Run(TypedDict):
    name: str
    command: str
    launch: Launch
    package: str  # the name of the source's folder
    seed: int
    limit: int  # on steps
    torch_version: str
    steps: list[Step]


class Answer(TypedDict):
    """What the other side had in an observation's place."""

    error: float | None
    problem: str | None
    value: float | None  # of a single number
    site: Site | None
    stage: Stage | None  # if the problem shows another to be at fault


class Answers(TypedDict):
    """To one step."""

    ending: Ending
    passes: int
    calls: int
    answers: list[Answer | None]
    places: dict[str, Place]
    notes: list[str]
    is_graph: bool
    files: list[str]  # that have been imported, from the root
