"""The MindSpore side's jobs: compare the whole port with a recording, or its parts one by one."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

from mindspore import nn

from ..journal import Journal, summary_of
from ..measures import Judge, any_differs
from ..schema import ComparedCall, ComparedPass, Comparison, Part, Pass
from ..tracing import TracedCall, Tracer
from . import pattern
from .port_trials import Attempt, Port


class _Tracer(Tracer):
    def __init__(self, port: Port, net: Any) -> None:
        super().__init__(nn.Cell, port.cells(net), port.project)
        self.journal = port.journal

    def around(self, call: TracedCall, run: Callable[[], Any], args: Any, kwargs: Any) -> Any:
        self.journal.at(call.path)
        output = run()
        self.journal.at(call.parent.path if call.parent else None)
        return output


def _open(job: dict[str, Any], journal: Journal) -> Port:
    return Port(job, json.loads(Path(job["recording"]).read_text()), journal)


def compare(job: dict[str, Any], journal: Journal) -> None:
    port = _open(job, journal)
    cells = port.cells(port.build("eval"))
    places = {path: port.project.place(cell, "construct") for path, cell in cells.items()}
    result: Comparison = {"weights": port.weights, "places": places, "passes": []}
    journal.save(result)
    for recorded in port.recording["passes"]:
        phase = recorded["phase"]
        attempt = Attempt(port, phase, "", port.recording["arguments"], recorded["whole"])
        is_random = bool(recorded["unpinned"]) or phase in job["random_phases"]
        compared = ComparedPass(phase=phase, groups=attempt.groups, calls=[], is_random=False)
        result["passes"].append(compared)
        tracers: list[Tracer] = []
        try:
            attempt.forward(None if port.is_graph else partial(_watch, port, tracers))
        finally:
            # After a crash too, since its cause is often a wrong shape or dtype from earlier on.
            if tracers and not is_random:
                compared["calls"] = _compare_calls(port.judge, recorded, tracers[0])
                journal.save(result)
        compared["is_random"] = is_random or _draws_otherwise(attempt, recorded)
        journal.save(result)
        if attempt.can_go_backward() and not compared["is_random"]:
            attempt.backward()
            journal.save(result)


def _watch(port: Port, tracers: list[Tracer], net: Any) -> AbstractContextManager[None]:
    tracers.append(_Tracer(port, net))
    return tracers[-1].watching()


def _compare_calls(judge: Judge, recorded: Pass, tracer: Tracer) -> list[ComparedCall]:
    traced = {call.key: call for call in (*tracer.calls, *tracer.unfinished)}
    return [
        {
            "position": position,
            "site": got.site,
            "inputs": judge.compare(call["inputs"], got.inputs),
            "outputs": []
            if got in tracer.unfinished
            else judge.compare_outputs(call["outputs"], got.outputs),
            "changed": judge.compare(call["changed"], got.inputs_after),
        }
        for position, call in enumerate(recorded["calls"])
        if (got := traced.get((call["path"], call["number"])))
    ]


def _draws_otherwise(attempt: Attempt, recorded: Pass) -> bool:
    """Whether a difference comes from a kind of draw that has no fixed values on this side."""
    if not (recorded["pinned"] and any_differs(attempt.groups["outputs"])):
        return False
    wanted = [draw for draw in recorded["pinned"] if draw != pattern.DROPOUT]
    if wanted and attempt.draws and sorted(attempt.draws) != wanted:
        return True
    again = Attempt(attempt.port, attempt.phase, "", attempt.arguments, attempt.trial)
    again.forward()
    first, second = ([x.data.tobytes() for x in run.outputs.values()] for run in (attempt, again))
    return first != second


class _Parts:
    """Repeats recorded calls one at a time, which works in a graph as well."""

    def __init__(self, job: dict[str, Any], journal: Journal) -> None:
        self.port = _open(job, journal)
        self.phase = job["phase"]
        passes = self.port.recording["passes"]
        self.calls = next(item["calls"] for item in passes if item["phase"] == self.phase)
        self.present = set(self.port.cells(self.port.build(self.phase)))

    def inside(self, parent: int, avoid_random: bool = False) -> Iterator[int]:
        """The outermost calls in `parent` that can be repeated."""
        for position, call in enumerate(self.calls):
            if call["parent"] == parent:
                is_avoided = avoid_random and call["is_random"]
                if call["alone"] and call["path"] in self.present and not is_avoided:
                    yield position
                else:
                    yield from self.inside(position, avoid_random)

    def repeat(self, position: int, gradients: bool) -> Part:
        call = self.calls[position]
        assert call["arguments"] and call["alone"]
        attempt = Attempt(self.port, self.phase, call["path"], call["arguments"], call["alone"])
        try:
            attempt.forward()
            if gradients and attempt.can_go_backward():
                attempt.backward()
        except Exception as error:
            return {"position": position, "groups": attempt.groups, "crash": summary_of(error)}
        return {"position": position, "groups": attempt.groups, "crash": None}


def compare_parts(job: dict[str, Any], journal: Journal) -> None:
    """Each largest part of the model that draws no random numbers."""
    parts = _Parts(job, journal)
    found: list[Part] = []
    for position in parts.inside(len(parts.calls) - 1, avoid_random=True):
        found.append(parts.repeat(position, gradients=True))
        journal.save(found)


def search(job: dict[str, Any], journal: Journal) -> None:
    """Descends to the innermost call that shows a difference in `group`, or a crash, by itself."""
    parts, group, crash = _Parts(job, journal), job["group"], job["crash"]
    is_backward, position = group == "gradients", job["start"]

    def shows_it(part: Part) -> bool:
        if crash and part["crash"]:
            return bool(part["crash"].partition(":")[0] == crash.partition(":")[0])
        # A wrong shape or dtype is what makes a later layer crash.
        measures = part["groups"].get(group, ())
        return any(m["problem"] for m in measures) if crash else any_differs(measures)

    while True:
        inner = list(parts.inside(position))
        tried = (parts.repeat(p, is_backward) for p in (inner[::-1] if is_backward else inner))
        part = next(filter(shows_it, tried), None)
        if part is None:
            return
        journal.save(part)
        position = part["position"]


JOBS = {"compare": compare, "compare_parts": compare_parts, "search": search}
