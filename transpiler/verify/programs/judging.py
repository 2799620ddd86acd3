"""Turns the port's answers in one mode into a result."""

from __future__ import annotations

import collections
import itertools
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ms_port.transpiler.verification import (
    STEP_ROWS,
    Check,
    Culprit,
    Failure,
    Measure,
    ModeResult,
    Pair,
    Status,
    StepResult,
)
from ms_port.transpiler.verify.failures import Stop
from ms_port.transpiler.verify.locations import location_of
from ms_port.transpiler.verify.programs.blame import Blame, module_of
from ms_port.transpiler.verify.programs.counterparts import counterpart
from ms_port.transpiler.verify.programs.edits import edits_near
from ms_port.transpiler.verify.programs.evidence import (
    GRADIENTS,
    STATES,
    Compared,
    Item,
    compare,
    has_updates,
)
from ms_port.transpiler.verify.runners.programs.schema import Answers, Run
from ms_port.transpiler.verify.runners.programs.sketches import single_value
from ms_port.transpiler.wording import count_of

_CHECKS = (
    *("initial values", "batches", "outputs", "losses", "gradients", "learning rates"),
    *("updates", "buffers"),
)
_MOST_NOTES = 3
_UNREPEATABLE = (
    "PyTorch does not repeat this {unit} when it runs again: {name} comes out differently"
)
_SEED_IT = "Give the program a fixed seed, if it takes one from the clock or the system."


@dataclass
class Judging:
    run: Run
    answered: Sequence[Answers]
    tolerance: float | None

    def __post_init__(self) -> None:
        self.unit = "step" if has_updates(self.run) else "call"
        every = compare(self.run, self.answered, self.tolerance)
        self.steps = list(itertools.takewhile(lambda step: not step.is_vague, every))
        self.vague = every[len(self.steps)] if len(self.steps) < len(every) else None
        self.source_places = {
            path: place
            for step in self.run["steps"]
            for model in step["models"]
            for path, place in model["places"].items()
        }

    @property
    def first_difference(self) -> Item | None:
        return next(filter(None, (step.first_difference for step in self._whole_steps())), None)

    def result(self, mode: str, port: Path, stop: Stop | None) -> ModeResult:
        culprit, failure = self._culprit(port, stop), stop.failure if stop else None
        notes = list(dict.fromkeys(n for x in self.answered for n in x["notes"]))[:_MOST_NOTES]
        steps = list(self._whole_steps())
        status: Status = "differ" if culprit else "partial" if self.vague else "match"
        if stop and not self.vague:
            status = "error" if stop.is_setup else "crash"
        elif self.vague:
            failure, cause = None, self._why_vague(self.vague)
            notes.append(f"From {self.unit} {self.vague.number} on nothing is compared. {cause}.")
            if not steps:
                status, failure, notes = "error", Failure(cause, _SEED_IT), notes[:-1]
        if culprit:
            launch = self.run["launch"]
            files = {posixpath.normpath(f"{launch['folder']}/{launch['script']}")}
            files.update(file for answers in self.answered for file in answers["files"])
            culprit = replace(culprit, edits=edits_near(port, files, culprit.port))
        results = self._results(steps, finished=not stop)
        return ModeResult(mode, status, _checks(steps), (), culprit, failure, tuple(notes), results)

    def _whole_steps(self) -> Iterator[Compared]:
        """Up to one in which only one side comes to its end."""
        return itertools.takewhile(lambda step: not self._ends_alone(step), self.steps)

    def _ends_alone(self, step: Compared) -> bool:
        endings = step.step["ending"], step.answers["ending"]
        return self.unit == "step" and "cut" not in endings and endings.count("exit") == 1

    def _culprit(self, port: Path, stop: Stop | None) -> Culprit | None:
        port_places = {
            path: x for answers in self.answered for path, x in answers["places"].items()
        }
        for step in self.steps:
            first = step.first_difference
            if self._ends_alone(step) and not (first and first.kind not in STATES):
                return self._of_length(step, port)
            if first:
                return Blame(step, self.source_places, port_places, port).culprit(first)
        if self.unit == "call" and self.steps and not (stop or self.vague):
            if self.answered[0]["calls"] < self.run["steps"][0]["calls"]:
                return self._of_length(self.steps[-1], port)
        return None

    def _of_length(self, step: Compared, port: Path) -> Culprit:
        if self.unit == "call":
            done, total = step.answers["calls"], step.step["calls"]
            reason = f"ends after {count_of(done, 'call')} of its models, and PyTorch makes {total}"
        elif step.is_after_last:
            done, reason = step.number, f"goes on after step {step.number}, where PyTorch ends"
        else:
            done = step.number - 1
            reason = f"ends after {count_of(done, 'step')}, where PyTorch goes on"
        recorded = self.run["steps"][max(step.number - 1, 0) if self.unit == "step" else 0]
        kinds = ("updated", "backward") if self.unit == "step" else ("output",)
        marks = [x["line"] for x in recorded["observations"] if x["kind"] in kinds]
        line = next((recorded["lines"][n] for n in reversed(marks) if n is not None), None)
        return Culprit(
            "the port",
            "",
            None,
            reason,
            source=location_of(line["site"]) if line else None,
            port=counterpart(line, port, None) if line else None,
            hint="Look at the length of the data, and at when the loop updates and stops.",
            step=done + 1,
            stage="data" if done else "update" if self.unit == "step" else "forward",
        )

    def _why_vague(self, step: Compared) -> str:
        values = (x for x in step.items if x.is_decisive and x.kind not in (*GRADIENTS, *STATES))
        worst = max(values, key=lambda item: item.measure.threshold > 0.1)
        return _UNREPEATABLE.format(unit=self.unit, name=worst.measure.name)

    def _results(self, steps: list[Compared], finished: bool) -> tuple[StepResult, ...]:
        if steps and not finished and steps[-1].answers["ending"] == "cut":
            steps = steps[:-1]
        results = []
        for number, group in itertools.groupby(steps, lambda step: step.number):
            items = [item for step in group for item in step.items]
            rates = [x for x in items if x.kind == "option" and x.seen["name"] == "lr"]
            results.append(
                StepResult(
                    number,
                    any(item.is_decisive and item.measure.differs for item in items),
                    tuple(_pair(item) for item in items if item.kind == "loss"),
                    tuple(map(_pair, rates)),
                    next((module_of(x.owner, self.source_places) for x in rates), "").split(".")[0],
                    self._by_layer(items),
                )
            )
        return tuple(results)

    def _by_layer(self, items: list[Item]) -> dict[str, Measure]:
        rows = collections.defaultdict(list)
        for item in items:
            if item.kind in ("output", *GRADIENTS, *STATES):
                is_call = item.kind == "output"
                rows[item.owner if is_call else module_of(item.owner, self.source_places)].append(
                    item
                )
            elif item.is_decisive and item.kind != "initial" and _check_of(item) != "outputs":
                rows[STEP_ROWS[("input", "loss", "option").index(item.kind)]].append(item)
        return {
            row: max(found, key=lambda x: x.measure.excess).measure for row, found in rows.items()
        }


def _pair(item: Item) -> Pair:
    return Pair(single_value(item.seen["sketch"]), item.answer["value"])


def _check_of(item: Item) -> str:
    if item.kind in STATES:
        return "buffers" if item.seen["stage"] == "forward" else "updates"
    if item.kind in ("input", "output"):
        return "batches" if item.seen["stage"] == "data" else "outputs"
    names = {"initial": "initial values", "loss": "losses", "option": "learning rates"}
    return names.get(item.kind, "gradients")


def _checks(steps: list[Compared]) -> tuple[Check, ...]:
    groups = collections.defaultdict(list)
    for item in (item for step in steps for item in step.items if item.is_decisive):
        groups[_check_of(item)].append(item)
    checks = []
    for name in filter(groups.get, _CHECKS):
        differing = [item for item in groups[name] if item.measure.differs]
        worst = (
            differing[0] if differing else max(groups[name], key=lambda item: item.measure.excess)
        )
        checks.append(Check(name, len(groups[name]), len(differing), worst.measure))
    return tuple(checks)
