"""Runs the port in one mode against a recording, and draws the conclusions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ms_port.transpiler.verification import Check, Culprit, Failure, Layer, ModeResult, Status
from ms_port.transpiler.verify.failures import Stop, explain
from ms_port.transpiler.verify.locations import warnings_at
from ms_port.transpiler.verify.models.culprits import (
    Culprits,
    faint_origin,
    feeder_of_crash,
    origins,
    worst_of,
)
from ms_port.transpiler.verify.processes import MINDSPORE, Outcome
from ms_port.transpiler.verify.runners.measures import any_differs, differs
from ms_port.transpiler.verify.runners.schema import (
    GROUPS,
    ComparedPass,
    Comparison,
    Measured,
    Part,
    Pass,
    Recording,
)
from ms_port.transpiler.wording import count_of

_VAGUE = 0.1  # an output with a threshold above this could hide a real fault
_WITHOUT_GRAPHS = "If you need no graphs, give --mode pynative."
_NOTHING_COMPARED = Failure(
    "Nothing could be compared: the model gives no tensors, or only random ones or NaN",
    "Give inputs in the range that it expects, or verify a part that draws no random numbers.",
)


@dataclass
class Judging:
    recording: Recording
    mode: str
    root: Path
    run: Callable[..., Outcome]  # a job of the port's, given its name and its fields
    earlier: Judging | None = None  # of the same model in another mode
    random_phases: list[str] = field(default_factory=list)
    result: ModeResult = field(init=False)
    culprits: Culprits = field(init=False)
    _checks: list[Check] = field(default_factory=list)
    _layers: list[Layer] = field(default_factory=list)
    _notes: list[str] = field(default_factory=list)
    _suspects: list[Callable[[], Culprit]] = field(default_factory=list)
    _stop: Stop | None = None

    def judge(self) -> ModeResult:
        self.random_phases = list(self.earlier.random_phases) if self.earlier else []
        outcome = self.run("compare", random_phases=self.random_phases)
        self._stop = None if outcome.succeeded else explain(outcome, MINDSPORE, self.root)
        comparison: Comparison = outcome.read() or Comparison(weights=[], places={}, passes=[])
        self.culprits = Culprits(self.recording, comparison["places"], self.root)
        weights = comparison["weights"]
        if self._check("weights", weights):
            self._suspects.append(lambda: self.culprits.owner("weights", None, weights))
        for compared, recorded in zip(comparison["passes"], self.recording["passes"]):
            if compared["is_random"]:
                self._judge_parts(recorded)
            else:
                self._judge_pass(compared, recorded)
        status = self._status()
        failure = self._stop.failure if self._stop else None
        if failure and status == "crash" and self.earlier and not self.earlier.result.failure:
            failure = replace(failure, advice=f"{failure.advice} {_WITHOUT_GRAPHS}")
        self.result = ModeResult(
            self.mode,
            status,
            tuple(self._checks),
            tuple(self._layers),
            self._culprit() if status in ("differ", "crash") else None,
            failure or (_NOTHING_COMPARED if status == "error" else None),
            tuple(self._notes),
        )
        return self.result

    def _status(self) -> Status:
        if self._stop:
            return "error" if self._stop.is_setup else "crash"
        if self._suspects:
            return "differ"
        if not any("outputs" in check.name for check in self._checks):
            return "error"
        return "partial" if self.random_phases else "match"

    def _check(self, name: str, measures: list[Measured]) -> bool:
        """Whether any differs."""
        differing = sum(map(differs, measures))
        if measures:
            self._checks.append(Check(name, len(measures), differing, worst_of(measures)))
        return bool(differing)

    def _judge_pass(self, compared: ComparedPass, recorded: Pass) -> None:
        phase, calls, groups = recorded["phase"], recorded["calls"], compared["groups"]
        for call in compared["calls"]:
            self._add_layer(recorded, call["position"], call["outputs"], call["inputs"])
        failed = [
            group for group in GROUPS if self._check(f"{phase} {group}", groups.get(group, []))
        ]
        has_crashed = "outputs" not in groups
        if has_crashed or "outputs" in failed:
            origin = next(origins(compared), None) or feeder_of_crash(compared, calls)
        elif origin := faint_origin(compared):
            self._check(f"{phase} layers", origin["outputs"])
        if origin:
            self._suspects.append(lambda: self.culprits.in_trace(compared, calls, origin))
        elif failed:
            self._suspects.append(lambda: self._search(recorded, len(calls) - 1, groups))
        self._notes += _caveats(compared)

    def _judge_parts(self, recorded: Pass) -> None:
        phase = recorded["phase"]
        self.random_phases += [] if phase in self.random_phases else [phase]
        outcome = self.run("compare_parts", phase=phase)
        if not outcome.succeeded:
            self._stop = self._stop or explain(outcome, MINDSPORE, self.root)
        tried: list[Part] = outcome.read() or []
        parts = [part for part in tried if "outputs" in part["groups"]]
        # It may only need its parent, as the whole has just run.
        for part in (part for part in tried if part["crash"]):
            path = recorded["calls"][part["position"]]["path"]
            self._notes.append(f"In {phase} mode {path} fails when run alone: {part['crash']}")
        for group in GROUPS:
            measures = [m for part in parts for m in part["groups"].get(group, ())]
            self._check(f"{phase} {group} of parts", measures)
        for part in parts:
            self._add_layer(recorded, part["position"], part["groups"]["outputs"], [])
        differing = (p for p in parts if any(map(any_differs, p["groups"].values())))
        if first := next(differing, None):
            self._suspects.append(
                lambda: self._search(recorded, first["position"], first["groups"])
            )
        drawn = ", ".join(recorded["unpinned"]) or "the port's own way of drawing"
        self._notes.append(
            f"In {phase} mode some random draws cannot be made the same on both sides ({drawn}). "
            f"Only what draws none is compared there: {count_of(len(parts), 'submodule call')}, "
            "each on PyTorch's inputs."
        )

    def _add_layer(
        self, recorded: Pass, position: int, outputs: list[Measured], inputs: list[Measured]
    ) -> None:
        call, worst = recorded["calls"][position], worst_of(outputs)
        if worst:
            path, kind = call["path"], self.recording["places"][call["path"]]["kind"]
            inputs_match = not any_differs(inputs)
            self._layers.append(
                Layer(recorded["phase"], path, kind, call["number"], worst, inputs_match)
            )

    def _culprit(self) -> Culprit | None:
        known = self.earlier.result if self.earlier else None
        if (
            known
            and known.culprit
            and _symptoms(known.checks, known.failure)
            == _symptoms(self._checks, self._stop.failure if self._stop else None)
        ):
            return known.culprit
        if self._suspects:
            return self._suspects[0]()
        return self._crash_site(self._stop) if self._stop and self._stop.phase else None

    def _search(self, recorded: Pass, start: int, groups: dict[str, list[Measured]]) -> Culprit:
        """Without a trace, submodules are run alone until the innermost that differs is found."""
        group = next(group for group in GROUPS if any_differs(groups.get(group, ())))
        phase, calls = recorded["phase"], recorded["calls"]
        if group == "buffers":
            prefix = f"{calls[start]['path']}.".lstrip(".")
            named: list[Any] = [{**m, "name": prefix + m["name"]} for m in groups[group]]
            return self.culprits.owner(group, phase, named)
        outcome = self.run("search", phase=phase, start=start, group=group, crash=None)
        part: Part = outcome.read() or Part(position=start, groups=groups, crash=None)
        hint = None if outcome.succeeded else "The search stopped early, so look inside it too."
        return self.culprits.of_call(
            calls[part["position"]], phase, group, part["groups"][group], hint=hint
        )

    def _crash_site(self, stop: Stop) -> Culprit | None:
        recorded = next(item for item in self.recording["passes"] if item["phase"] == stop.phase)
        calls, path = recorded["calls"], stop.submodule
        if path is None and stop.exception:
            group = "gradients" if stop.activity == "taking gradients" else "outputs"
            fields = {"phase": stop.phase, "start": len(calls) - 1, "crash": stop.exception}
            part = self.run("search", group=group, **fields).read()
            if part and not part["crash"]:
                call = calls[part["position"]]
                return self.culprits.of_call(call, recorded["phase"], group, part["groups"][group])
            path = calls[part["position"]]["path"] if part else ""
        if path is None:
            return None
        culprit, location = self.culprits.named(path, stop.phase, "crash"), stop.failure.location
        warnings = (*(warnings_at(self.root, location) if location else ()), *culprit.warnings)
        return replace(culprit, warnings=tuple(dict.fromkeys(warnings)))


def _symptoms(checks: Iterable[Check], failure: Failure | None) -> tuple[Any, ...]:
    """The first check that fails, or else the line of the crash."""
    first = next((check.name for check in checks if check.differing), None)
    return (first,) if first else (None, failure and (failure.location or failure.cause))


def _caveats(compared: ComparedPass) -> Iterator[str]:
    phase = compared["phase"]
    vague = [m["name"] for m in compared["groups"].get("outputs", ()) if m["threshold"] > _VAGUE]
    if vague:
        yield (
            f"In {phase} mode rounding alone changes PyTorch's {', '.join(vague)} so much that a "
            "fault could hide there. Try a larger batch or a checkpoint."
        )
    for call in compared["calls"][-1:]:
        for measure in filter(differs, call["changed"]):
            yield (
                f"In {phase} mode PyTorch's model changes its {measure['name']} in place, and the "
                "port does not. Check any caller that reads it afterwards."
            )
