"""What `verify` found, as plain data for the terminal, JSON and the HTML report.

Errors are relative, finite and not negative. docs/verifying.md says how they are measured.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

JSON_VERSION = 1

# "partial": all that could be compared matches, but random draws kept some of it from being so.
# "crash" is the port's failure. "error" means that the comparison could not be made.
Status = Literal["match", "partial", "error", "differ", "crash"]
_BEST_FIRST: tuple[Status, ...] = ("match", "partial", "error", "differ", "crash")
STAND_INS = "a CPU with stand-ins for Ascend's kernels"  # as a device
MODE_NAMES = {"pynative": "PyNative", "graph": "GRAPH"}
# The part of a program that is at fault
Stage = Literal["start", "data", "forward", "backward", "update"]
STAGE_NAMES = {
    "start": "the initial state",
    "data": "the data",
    "forward": "the forward pass",
    "backward": "the backward pass",
    "update": "the update",
}
STEP_ROWS = ("batch", "loss", "learning rate")


@dataclass(frozen=True)
class Location:
    path: str  # from the root of the source or of the port
    line: int
    text: str = ""


@dataclass(frozen=True)
class Measure:
    """One value of the port against PyTorch's."""

    name: str  # such as "output[0]" or "layer1.0.conv1.weight"
    error: float | None  # None if there is a `problem` instead
    rounding: float | None  # PyTorch's own float32 error against float64, if it runs in float64
    threshold: float  # the largest error that rounding explains
    problem: str | None = None  # such as "has shape (2, 3), not (3, 2)"

    @property
    def differs(self) -> bool:
        return self.error is None or self.error > self.threshold

    @property
    def excess(self) -> float:
        return float("inf") if self.error is None else self.error / max(self.threshold, 1e-30)


@dataclass(frozen=True)
class Check:
    """Values of one kind, from one pass."""

    name: str  # such as "weights", "eval outputs", "train gradients" or "train buffers"
    compared: int
    differing: int
    worst: Measure | None  # the furthest past its threshold, or the nearest to it


@dataclass(frozen=True)
class Layer:
    """One call of a submodule."""

    phase: str  # "eval" or "train"
    path: str  # "" for the model itself
    kind: str  # its class in the source
    call: int  # counts from 0, for a submodule that is called more than once
    output: Measure  # the worst of its outputs
    inputs_match: bool


@dataclass(frozen=True)
class Pair:
    """One number on each side. None if it is not finite."""

    source: float | None
    port: float | None


@dataclass(frozen=True)
class StepResult:
    """One step of a program, or one call of its models if it never updates them."""

    number: int  # counts from 1
    differs: bool
    losses: tuple[Pair, ...]  # of each backward pass
    rates: tuple[Pair, ...]  # of each group of the optimizer
    trains: str  # the model that the optimizer holds, which tells a GAN's two curves apart
    layers: dict[str, Measure]  # the worst value of each layer, and of each of STEP_ROWS


@dataclass(frozen=True)
class Edit:
    """A place where the port is not as ms-port wrote it."""

    location: Location  # without text if lines were only removed
    was: str | None  # None if lines were only added


@dataclass(frozen=True)
class Culprit:
    """The submodule where a difference or a crash starts, or in a program the value."""

    path: str  # "" for the model itself
    kind: str
    phase: str | None
    reason: str  # continues its name: "gets matching inputs and gives a different output"
    measure: Measure | None = None
    source: Location | None = None
    port: Location | None = None
    warnings: tuple[str, ...] = ()  # the port's `# ms-port:` comments there
    hint: str | None = None
    edit: Location | None = None  # the first line of its method that `convert` would not write
    # In a program only
    step: int | None = None
    stage: Stage | None = None
    edits: tuple[Edit, ...] = ()  # those that lead to `port` first

    def with_edit(self, edit: Location) -> Culprit:
        hint = " ".join(filter(None, [self.hint, _edit_sentence(edit)]))
        return replace(self, hint=hint, edit=edit)

    @property
    def hint_beside_edit(self) -> str:
        about_edit = _edit_sentence(self.edit) if self.edit else ""
        return (self.hint or "").removesuffix(about_edit).strip()


def _edit_sentence(edit: Location) -> str:
    return f"Line {edit.line} of the port is not as `convert` writes it: {edit.text}"


@dataclass(frozen=True)
class Failure:
    """Why a side stopped."""

    cause: str
    advice: str
    location: Location | None = None  # in the port for a crash, in the source for an error


@dataclass(frozen=True)
class ModeResult:
    mode: str  # a key of MODE_NAMES
    status: Status
    checks: tuple[Check, ...] = ()
    # In the order in which the calls return. A compiled graph shows none of its layers.
    layers: tuple[Layer, ...] = ()
    culprit: Culprit | None = None
    failure: Failure | None = None
    notes: tuple[str, ...] = ()  # what was not compared, and why
    steps: tuple[StepResult, ...] = ()  # of a program


@dataclass(frozen=True)
class ModelResult:
    name: str
    model: str  # as in `--model` or `--run`
    modes: tuple[ModeResult, ...] = ()
    failure: Failure | None = None  # of the PyTorch side; a program is compared up to there
    notes: tuple[str, ...] = ()
    unit: Literal["step", "call"] | None = None  # what a program is compared by

    @property
    def status(self) -> Status:
        statuses = [mode.status for mode in self.modes]
        return _worst([*statuses, "error"] if self.failure else statuses)


@dataclass(frozen=True)
class Verification:
    models: tuple[ModelResult, ...]
    source: str | None  # folders as the user would spell them; a replay has no source
    port: str | None  # None for a temporary conversion
    device: str = "CPU"
    versions: dict[str, str] = field(default_factory=dict)  # of "torch" and "mindspore"

    @property
    def status(self) -> Status:
        return _worst(model.status for model in self.models)

    @property
    def exit_status(self) -> int:
        return {"match": 0, "partial": 0, "differ": 1, "crash": 1, "error": 2}[self.status]

    def as_json(self) -> dict[str, Any]:
        models = [{"status": model.status, **asdict(model)} for model in self.models]
        return {"version": JSON_VERSION, "status": self.status, **asdict(self), "models": models}


def _worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=_BEST_FIRST.index, default="error")
