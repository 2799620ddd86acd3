"""Finds the submodule where a difference starts, and says where it is."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ms_port.transpiler.verification import Culprit, Location, Measure
from ms_port.transpiler.verify.locations import location_of, warnings_at
from ms_port.transpiler.verify.runners.measures import any_differs, differs, explained_by
from ms_port.transpiler.verify.runners.schema import (
    Call,
    ComparedCall,
    ComparedPass,
    Measured,
    Place,
    Recording,
    Site,
)

REASONS = {
    "weights": "does not hold the weights that PyTorch's does",
    "outputs": "gets matching inputs and gives a different output",
    "inputs": "gets matching inputs and hands a different one on",
    "changed": "changes an input in place in PyTorch, and does not change it so in the port",
    "buffers": "is left with a different buffer",
    "gradients": "gives matching outputs and different gradients",
    "crash": "is where the port stops",
}
_LEAP = 10  # an error this many times that of the inputs was not handed down by them


def worst_of(measures: Iterable[Measured]) -> Measure | None:
    return max((Measure(**x) for x in measures), key=lambda x: x.excess, default=None)


def origins(compared: ComparedPass) -> Iterator[ComparedCall]:
    """The calls that get matching inputs and give different outputs, innermost and first first."""
    for call in compared["calls"]:
        if any_differs(call["outputs"]) and not any_differs(call["inputs"]):
            yield call


def feeder_of_crash(compared: ComparedPass, calls: list[Call]) -> ComparedCall | None:
    """An unfinished call that got matching inputs and handed a child different ones."""
    fed = {calls[c["position"]]["parent"] for c in compared["calls"] if any_differs(c["inputs"])}
    feeders = (call for call in compared["calls"] if call["position"] in fed)
    return next((c for c in feeders if not (c["outputs"] or any_differs(c["inputs"]))), None)


def faint_origin(compared: ComparedPass) -> ComparedCall | None:
    """A layer's clear fault, which later layers shrink to below the threshold of the outputs.

    It counts only if the outputs still show it. Code that was moved from a child to its parent
    changes the child's output and nothing else.
    """
    outputs = [m for m in compared["groups"].get("outputs", ()) if m["rounding"]]
    if not any((m["error"] or 0) > explained_by(m["rounding"]) for m in outputs):
        return None
    for call in origins(compared):
        inherited = max((m["error"] or 0 for m in call["inputs"]), default=0)
        # An error of the values' own size that fades to nothing is such a move.
        errors = [m["error"] for m in call["outputs"] if differs(m) and m["error"] is not None]
        if errors and _LEAP * inherited < max(errors) < 0.1:
            return call
    return None


@dataclass(frozen=True)
class Culprits:
    recording: Recording
    places: dict[str, Place]  # in the port
    root: Path

    def in_trace(self, compared: ComparedPass, calls: list[Call], origin: ComparedCall) -> Culprit:
        """`origin` itself, unless a child's lost change in place explains it."""
        phase, position = compared["phase"], origin["position"]
        for child in compared["calls"]:
            call = calls[child["position"]]
            if call["parent"] != position:
                continue
            if any_differs(child["inputs"]):
                before = f" at line {child['site']['line']} of the port" if child["site"] else ""
                hint = f"It arises in its own code, before it calls {call['path']}{before}."
                group = "outputs" if origin["outputs"] else "inputs"
                measures = origin["outputs"] or child["inputs"]
                return self.of_call(calls[position], phase, group, measures, hint=hint)
            if any_differs(child["changed"]):
                return self.of_call(call, phase, "changed", child["changed"], child["site"])
        return self.of_call(calls[position], phase, "outputs", origin["outputs"], origin["site"])

    def owner(self, group: str, phase: str | None, measures: list[Measured]) -> Culprit:
        """The submodule that holds the first weight or buffer that differs."""
        first = next(filter(differs, measures))
        path = first["name"].rpartition(".")[0]
        while path not in self.recording["places"]:
            path = path.rpartition(".")[0]
        return self.named(path, phase, group, Measure(**first), at_creation=group == "weights")

    def of_call(
        self,
        call: Call,
        phase: str,
        group: str,
        measures: Iterable[Measured],
        port_site: Site | None = None,
        hint: str | None = None,
    ) -> Culprit:
        sites = (call["site"], port_site)
        return self.named(call["path"], phase, group, worst_of(measures), sites, hint)

    def named(
        self,
        path: str,
        phase: str | None,
        group: str,
        measure: Measure | None = None,
        sites: tuple[Site | None, Site | None] = (None, None),
        hint: str | None = None,
        at_creation: bool = False,
    ) -> Culprit:
        source, port = self.recording["places"][path], self.places.get(path)

        def location(place: Place | None, site: Site | None) -> Location | None:
            """Its own code if the project has any. For a library's layer, where it is set up."""
            found = [place["body"], place["made"]] if place else []
            return location_of(
                next(filter(None, [*found[:: -1 if at_creation else 1], site]), None)
            )

        spans = [
            (sites[1], 0),
            *([(port["made"], 0), (port["body"], port["last_line"])] if port else []),
        ]
        warnings = (
            warning
            for site, last_line in spans
            if site
            for warning in warnings_at(self.root, Location(**site), last_line)
        )
        return Culprit(
            path,
            source["kind"],
            phase,
            REASONS[group],
            measure,
            location(source, sites[0]),
            location(port, sites[1]),
            tuple(dict.fromkeys(warnings)),
            hint,
        )
