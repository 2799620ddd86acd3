"""Pairs what PyTorch recorded with what the port answered, and says what rounding may explain."""

from __future__ import annotations

import collections
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ms_port.transpiler.verification import Measure
from ms_port.transpiler.verify.runners.measures import COARSE_TOLERANCES, TOLERANCE
from ms_port.transpiler.verify.runners.programs.schema import (
    Answer,
    Answers,
    Line,
    Observation,
    Run,
    Step,
)
from ms_port.transpiler.verify.runners.programs.sketches import LARGEST

_NOISE_FACTOR = 3
# Multiples of the tolerance. No nudge shows the rounding of a fixed table, such as sin(5000 x).
_FACTORS = {
    "backward": 20,
    "gradient": 20,
    "updated": 4,
    "state": 4,
    "option": 0.02,
    "initial": 100,
}
_VAGUE = 0.1  # a value that may be this far off could hide any fault
GRADIENTS, STATES, CALLS = ("backward", "gradient"), ("updated", "state"), ("input", "output")
_MISSING = Answer(error=None, problem="is missing", value=None, site=None, stage=None)


@dataclass(frozen=True)
class Item:
    seen: Observation
    answer: Answer
    measure: Measure
    line: Line | None
    is_decisive: bool

    @property
    def kind(self) -> str:
        return self.seen["kind"]

    @property
    def owner(self) -> str:
        return self.seen["owner"]


@dataclass
class Compared:
    """One step, or one call if the program never updates."""

    number: int
    step: Step
    answers: Answers
    items: list[Item] = field(default_factory=list)  # in the order of time
    is_after_last: bool = False  # what the program does after its last step

    @property
    def first_difference(self) -> Item | None:
        return next((x for x in self.items if x.is_decisive and x.measure.differs), None)

    @property
    def is_vague(self) -> bool:
        """Whether PyTorch itself does not repeat it."""
        values = (x for x in self.items if x.is_decisive and x.kind in (*CALLS, "loss"))
        return any(x.measure.threshold > _VAGUE for x in values)


def has_updates(run: Run) -> bool:
    return any(step["ending"] in ("optimizer", "hand") for step in run["steps"])


def add_noise(run: Run, repeated: Sequence[Answers]) -> None:
    """From one more run of PyTorch, with nudged weights."""
    for step, answers in zip(run["steps"], repeated):
        for seen, answer in zip(step["observations"], answers["answers"]):
            if answer:
                error = LARGEST if answer["error"] is None else answer["error"]
                seen["noise"] = max(seen["noise"], float(error))


def compare(run: Run, answered: Sequence[Answers], tolerance: float | None) -> list[Compared]:
    usual, found = _usual_noise(run), []
    for number, (step, answers) in enumerate(zip(run["steps"], answered), 1):
        items = list(_items(step, answers, tolerance or TOLERANCE, usual))
        if not has_updates(run):
            return _by_call(Compared(1, step, answers, items))
        is_after_last = step["ending"] in ("exit", "cut")
        found.append(Compared(number - is_after_last, step, answers, items, is_after_last))
    return found


def _by_call(whole: Compared) -> list[Compared]:
    count = min(whole.step["calls"], whole.answers["calls"])
    calls = [replace(whole, number=n + 1, items=[]) for n in range(max(count, 1))]
    for item in whole.items:
        number = item.seen["call"] + (item.kind == "initial")
        calls[min(max(number, 1), len(calls)) - 1].items.append(item)
    return calls


def _usual_noise(run: Run) -> dict[tuple[str, str], float]:
    """A few nudged runs can miss a corner in one step, and seldom do in most."""
    by_weight = collections.defaultdict(list)
    for step in run["steps"]:
        for seen in step["observations"]:
            if seen["kind"] in (*GRADIENTS, *STATES):
                by_weight[seen["kind"], seen["owner"]].append(seen["noise"])
    return {key: statistics.median(values) for key, values in by_weight.items()}


def _items(
    step: Step, answers: Answers, tolerance: float, usual: dict[tuple[str, str], float]
) -> Iterator[Item]:
    pairs = list(zip(step["observations"], answers["answers"]))
    has_same_passes = answers["passes"] == step["passes"] or answers["ending"] == "cut"
    has_models = step["calls"] > 0 or step["passes"] > 0
    ranks = {"backward": 2, "gradient": 2, "option": 3, "updated": 4, "state": 5}

    def rank(seen: Observation) -> int:
        """Buffers that the forward pass wrote are only read when the step is over."""
        if seen["kind"] in ranks:
            return 1 if seen["stage"] == "forward" else ranks[seen["kind"]]
        return 6 if seen["passes"] >= step["passes"] > 0 and seen["kind"] != "initial" else 0

    for seen, answer in sorted(pairs, key=lambda pair: rank(pair[0])):
        kind, is_decisive = seen["kind"], seen["is_decisive"]
        if kind == "initial" and answer is None and _is_trained(step, seen):
            answer, is_decisive = _MISSING, False
        if answer is None or (kind == "loss" and not has_same_passes):
            continue
        if kind in CALLS:
            is_decisive = (is_decisive or not has_models) and (
                has_same_passes or not seen["passes"]
            )
        noise = max(seen["noise"], usual.get((kind, seen["owner"]), 0))
        threshold = max(_floor(step, answers, seen, tolerance), _NOISE_FACTOR * noise)
        error, problem = answer["error"], answer["problem"]
        if problem and seen["noise"] >= LARGEST:
            error, problem = LARGEST, None
        measure = Measure(_name(seen), error, seen["noise"] or None, threshold, problem)
        line = None if seen["line"] is None else step["lines"][seen["line"]]
        yield Item(seen, answer, measure, line, is_decisive)


def _is_trained(step: Step, seen: Observation) -> bool:
    slot = step["slots"][seen["owner"]]
    return (slot["holder"], slot["role"]) == ("model", "parameter")


def _floor(step: Step, answers: Answers, seen: Observation, tolerance: float) -> float:
    kind, is_exact = seen["kind"], step["is_exact"] and answers["ending"] == "optimizer"
    inherits = kind in STATES and seen["stage"] == "update" and not is_exact
    factor = _FACTORS.get("gradient" if inherits else kind, 1)
    dtype = seen["sketch"]["dtype"] if seen["sketch"] else ""
    return max(tolerance * factor, COARSE_TOLERANCES.get(dtype, 0))


def _name(seen: Observation) -> str:
    kind, owner, name = seen["kind"], seen["owner"], seen["name"]
    if kind in CALLS:
        return f"{name} of {owner.removesuffix('()')}"
    if kind == "option":
        return f"the learning rate of {owner}" if name == "lr" else f"{name} of {owner}"
    if kind in GRADIENTS:
        return f"the gradient of {owner}"
    return f"the change of {owner}" if kind in STATES else name or owner
