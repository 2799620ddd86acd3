"""Runs one program: on PyTorch to record it, and as the port in each mode to compare."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.output.manifest import read_manifest
from ms_port.transpiler.settings import Program
from ms_port.transpiler.verification import MODE_NAMES, Failure, ModelResult, ModeResult
from ms_port.transpiler.verify.bench import Bench
from ms_port.transpiler.verify.failures import Stop, explain
from ms_port.transpiler.verify.processes import Outcome, Side
from ms_port.transpiler.verify.programs.evidence import add_noise, has_updates
from ms_port.transpiler.verify.programs.judging import Judging
from ms_port.transpiler.verify.runners.programs.files.mirror import root_in_mirror
from ms_port.transpiler.verify.runners.programs.schema import STEPS, Launch, Run
from ms_port.transpiler.verify.runners.programs.weights import SAMPLE_SIZE
from ms_port.transpiler.wording import count_of

# Numbers that may be stored in full: in the scratch folder, and in a recording that is kept
ROOM, ROOM_IN_FILE = 2**29, 2**23
_NUDGED_RUNS = 4
_PAST_ROUNDING = 0.3  # a first pair of nudged runs would have shown a corner that does this much
_NOTHING_SEEN = Failure(
    "The program called no model and took no gradient in its main thread",
    "Give the command of the process that trains: those that it starts are not watched.",
)


class Session:
    def __init__(self, bench: Bench, program: Program, source: Path | None) -> None:
        self.bench, self.program, self.source = bench, program, source
        self.run: Run
        self.failure: Failure | None = None  # of PyTorch
        self.interruption: BaseException | None = None
        self._nudged_runs, self._unmeasured = 0, ""

    def record(self, launch: Launch, room: int = ROOM) -> None:
        assert self.source
        if sys.platform == "win32":
            raise PortError("--run needs Linux or macOS, where it can keep your files safe")
        self.run = {
            "name": self.program.label,
            "command": self.program.run,
            "launch": launch,
            "package": self.source.name,
            "seed": self.bench.conditions.seed,
            "limit": self.program.steps,
            "torch_version": "",
            "steps": [],
        }
        side = self.bench.torch
        steps, stop = self._run(side, "record_program", self.source, "running PyTorch", room=room)
        self.run["torch_version"], self.run["steps"] = side.version or "", steps
        self.failure = stop.failure if stop else None
        if has_updates(self.run):
            self.run["steps"] = [step for step in steps if step["ending"] != "cut"]
        elif steps and steps[0]["observations"]:
            _keep_calls(self.run, self.program.steps)
        else:
            self.run["steps"], self.failure = [], self.failure or _NOTHING_SEEN

    def replay(self, run: Run) -> None:
        self.run, self._nudged_runs = run, _NUDGED_RUNS
        if has_updates(run):
            run["steps"] = run["steps"][: self.program.steps]
        else:
            _keep_calls(run, self.program.steps)

    def measure_rounding(self, runs: int = _NUDGED_RUNS) -> None:
        """Runs PyTorch again with nudged weights, until there have been this many such runs."""
        assert self.source
        while self._nudged_runs < runs and not self.interruption:
            activity = f"measuring PyTorch's rounding ({self._nudged_runs + 1})"
            side, nudge = self.bench.torch, self._nudged_runs
            steps, stop = self._run(side, "repeat_program", self.source, activity, nudge=nudge)
            add_noise(self.run, steps)
            if stop and not (self.interruption or self.failure):
                self._unmeasured = f"Rounding could not be measured in full. {stop.failure.cause}"
            self._nudged_runs += 1

    def verify(self, port: Path, modes: Sequence[str], shown_at: Path | None = None) -> ModelResult:
        """A temporary port is shown to the program at `shown_at`, beside the source."""
        results: list[ModeResult] = []
        for mode in modes if self.run["steps"] else ():
            if self.interruption or any(x.mode == mode or x.status == "error" for x in results):
                break
            result = _with_known_cause(self._verify(mode, port, shown_at), results)
            results += [] if any(x.mode == result.mode for x in results) else [result]
        unit: Literal["step", "call"] = "step" if has_updates(self.run) else "call"
        label, command = self.program.label, self.program.run
        return ModelResult(label, command, tuple(results), self.failure, self.notes, unit)

    @property
    def notes(self) -> tuple[str, ...]:
        steps, notes = self.run["steps"], [self._unmeasured] if self._unmeasured else []
        slots = [slot for step in steps for slot in step["slots"].values()]
        if sampled := sum(slot["is_sampled"] for slot in slots):
            notes.append(
                f"To keep the recording small, only {SAMPLE_SIZE:,} elements train in each of "
                f"{count_of(sampled, 'large tensor')}, on both sides. The losses are therefore "
                "not those of a free run."
            )
        if steps and not (has_updates(self.run) or self.failure):
            notes.append("The program updates no weights, so its models' calls are compared.")
        elif steps and steps[-1]["ending"] == "exit":
            notes.append(f"The program ends after {count_of(len(steps) - 1, 'step')}.")
        return tuple(notes)

    def _verify(self, mode: str, port: Path, shown_at: Path | None) -> ModeResult:
        activity = f"running the port in {MODE_NAMES[mode]} mode"
        entries = read_manifest(port, even_if_damaged=True)
        fields = {
            "mode": mode,
            "device": self.bench.conditions.device,
            "libraries": [name for name, entry in entries.items() if entry.library],
        }
        side = self.bench.mindspore
        answered, stop = self._run(side, "follow_program", port, activity, shown_at, **fields)
        finished = sum(answers["ending"] != "cut" for answers in answered)
        if self.failure and finished == len(self.run["steps"]) and not self.interruption:
            stop = None  # PyTorch got no further
        judging = Judging(self.run, answered, self.program.tolerance)
        for runs in (2, _NUDGED_RUNS):
            first = judging.first_difference
            if first and (runs == 2 or (first.measure.error or 1) < _PAST_ROUNDING) and self.source:
                self.measure_rounding(runs)
                judging = Judging(self.run, answered, self.program.tolerance)
        if any(answers["ending"] != "cut" for answers in answered):  # the port may choose its own
            mode = "graph" if any(answers["is_graph"] for answers in answered) else "pynative"
        result = judging.result(mode, port, stop)
        if self.interruption:  # before it was known what rounding explains
            failure = result.failure or Failure("It was interrupted while measuring rounding", "")
            return replace(result, status="error", culprit=None, failure=failure)
        return result

    def _run(
        self,
        side: Side,
        name: str,
        root: Path,
        activity: str,
        shown_at: Path | None = None,
        **fields: Any,
    ) -> tuple[list[Any], Stop | None]:
        """The steps that it finished, and why it did no more."""
        self.bench.conditions.progress(f"{self.program.label}: {activity}")
        folder = self.bench.new_folder()
        (folder / "recording.json").write_text(json.dumps(self.run))
        job = {
            "job": name,
            "recording": str(folder / "recording.json"),
            "root": str(shown_at or root),
            "original_root": str(root),
            "scratch": str(self.bench.scratch),
            "device": "CPU",
            **{key: self.run[key] for key in ("launch", "package", "seed", "limit")},
            **fields,
        }
        try:
            outcome = self.bench.run(side, job, folder)
        except (KeyboardInterrupt, SystemExit) as interruption:
            side.stop()
            self.interruption, outcome = interruption, Outcome(folder, None, 0, is_interrupted=True)
        steps = {}
        for line in outcome.text(STEPS).splitlines():
            with suppress(ValueError):  # it was ended in the middle of a line
                step = json.loads(line)
                steps[step.pop("index")] = step
        if outcome.succeeded:
            return list(steps.values()), None
        done = sum(step["ending"] in ("optimizer", "hand") for step in steps.values())
        during = f"after step {done}" if 0 < done == len(steps) else f"in step {done + 1}"
        seen_from = Path(root_in_mirror(folder, shown_at or root))
        return list(steps.values()), explain(outcome, side.framework, seen_from, during)


def _keep_calls(run: Run, limit: int) -> None:
    (step,) = run["steps"]
    if step["calls"] > limit:
        kept = (x for x in step["observations"] if x["call"] <= limit and x["kind"] != "state")
        step["observations"], step["calls"], step["ending"] = list(kept), limit, "cut"


def _with_known_cause(result: ModeResult, earlier: list[ModeResult]) -> ModeResult:
    """A graph shows no layers, and no inputs of the function that it differentiates."""
    known = earlier[0].culprit if earlier else None
    if known and result.culprit and known.step == result.culprit.step:
        return replace(result, culprit=known)
    if earlier and result.status == "crash" and result.failure and not earlier[0].failure:
        advice = f"{result.failure.advice} If you need no graphs, give --mode pynative."
        return replace(result, failure=replace(result.failure, advice=advice))
    return result
