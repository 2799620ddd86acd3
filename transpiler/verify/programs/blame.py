"""From the first value of a step that differs to the stage at fault and its line on each side."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ms_port.transpiler.verification import Culprit, Location, Stage
from ms_port.transpiler.verify.locations import location_of, warnings_at
from ms_port.transpiler.verify.programs.counterparts import counterpart
from ms_port.transpiler.verify.programs.evidence import CALLS, GRADIENTS, STATES, Compared, Item
from ms_port.transpiler.verify.runners.programs.sketches import single_value
from ms_port.transpiler.verify.runners.schema import Place

_LEAP = 10  # an error this many times that of the inputs was not handed down by them


@dataclass(frozen=True)
class Blame:
    step: Compared
    source_places: dict[str, Place]
    port_places: dict[str, Place]
    port: Path

    def culprit(self, first: Item) -> Culprit:
        cause = self._earlier_cause(first) or first
        if cause.kind in GRADIENTS:
            found = self._of_gradients(cause)
        elif cause.kind in STATES:
            found = self._of_state(cause)
        elif cause.kind in CALLS and cause.seen["stage"] == "forward":
            found = self._of_call(cause)
        else:
            found = self._of_value(cause)
        hints = [found.hint, "This is after its last update." * self.step.is_after_last]
        return replace(found, hint=" ".join(filter(None, hints)) or None)

    def _earlier_cause(self, first: Item) -> Item | None:
        """Among the values that decide nothing, since an edit may change them harmlessly."""
        items = self.step.items
        earlier = items[: items.index(first)]
        differing = [item for item in earlier if item.measure.differs]
        if first.seen["stage"] in ("start", "data", "update"):
            return None
        if missing := next((item for item in differing if item.kind == "initial"), None):
            return missing
        if first.kind == "output":
            earlier = [x for x in earlier if x.seen["call"] == first.seen["call"]]
        layers = [x for x in earlier if x.kind in CALLS and x.seen["within"][-2:] not in ("", "()")]
        data = (x for x in differing if x.seen["stage"] == "data")
        if first.kind == "output":
            return _first_leap(layers) or (None if layers else next(data, None))
        if first.kind == "gradient" and self._changed_after_backward():
            return None
        criteria = (x for x in differing if x.kind == "output" and x.owner.endswith("()"))
        # An error of the values' own size that the output does not show is code that was moved.
        faint = _first_leap([x for x in layers if (x.measure.error or 1) < 0.1])
        faint = faint if faint and faint.measure.differs else None
        return next(data, None) or next(criteria, None) or faint

    def _of_value(self, item: Item) -> Culprit:
        want, got = single_value(item.seen["sketch"]), item.answer["value"]
        if want is None or got is None:
            reason = item.measure.problem or "differs"
        else:
            reason = f"is {got:.7g} in the port and {want:.7g} in PyTorch"
        if item.kind == "loss":
            reason += ", from matching outputs" * any(x.kind == "output" for x in self.step.items)
        found = self._at_line(item, item.measure.name, reason)
        if item.kind == "initial" and not (found.source and found.port):
            return self._at_module(found, self._module_of(item.owner), "made")
        return found

    def _of_call(self, item: Item) -> Culprit:
        within = item.seen["within"]
        if item.kind == "output":
            reason = "gets matching inputs and gives a different output"
            return self._at_module(self._at_line(item, item.owner, reason), item.owner, "body")
        if not within:
            reason = "differs, though the outputs that it is computed from match"
            return self._at_line(item, item.measure.name, reason)
        reason = f"gets matching inputs and hands a different one to {item.owner}"
        return replace(self._at_line(item, within, reason), kind=self._kind(within))

    def _changed_after_backward(self) -> bool:
        raw = [item for item in self.step.items if item.kind == "backward"]
        return bool(raw) and not any(item.measure.differs for item in raw)

    def _of_gradients(self, first: Item) -> Culprit:
        own, theirs = self.step.answers["passes"], self.step.step["passes"]
        if own and own != theirs:
            passes = f"{own} backward pass{'es' * (own > 1)}"
            reason = f"is updated after {passes} in the port, and after {theirs} in PyTorch"
            return self._at_line(first, first.owner, reason, "update", at_event=True)
        if first.measure.problem and first.answer["stage"]:
            return self._at_line(first, first.measure.name, first.measure.problem, at_event=True)
        if first.kind == "gradient" and self._changed_after_backward():
            reason = "matches after the backward pass, and differs when the optimizer gets it"
            found = self._at_line(first, first.measure.name, reason, "update")
            return replace(found, hint="Look at clipping, scaling or whatever else lies between.")
        kind = "backward" if any(x.kind == "backward" for x in self.step.items) else first.kind
        gradients = [item for item in self.step.items if item.kind == kind]
        differing = [item for item in gradients if item.measure.differs] or [first]
        outputs = {x.owner: n for n, x in enumerate(self.step.items) if x.kind == "output"}
        last = max(differing[::-1], key=lambda x: outputs.get(self._module_of(x.owner), -1))
        module = self._module_of(last.owner)
        found = self._at_line(last, last.measure.name, "differs, from a matching loss")
        if len(differing) == len(gradients) or module not in outputs:
            return replace(
                found, hint="Look between the loss and the last layer." if outputs else None
            )
        call = self._at_line(self.step.items[outputs[module]], "", "")
        hint = f"The gradients of later layers match, so look at {module} and at what follows it."
        return replace(found, source=call.source, port=call.port, warnings=call.warnings, hint=hint)

    def _of_state(self, item: Item) -> Culprit:
        has_moved, moves = bool(item.seen["array"]), bool(item.answer["value"])
        reason = item.measure.problem or (
            "changes by another amount than in PyTorch"
            if has_moved == moves
            else "changes in PyTorch and not in the port"
            if has_moved
            else "changes in the port and not in PyTorch"
        )
        found = self._at_line(item, item.owner, reason)
        if item.seen["stage"] == "forward" or not found.source:
            return self._at_module(found, self._module_of(item.owner), "body")
        options = [x for x in self.step.items if x.kind == "option" and x.measure.differs]
        if item.kind == "updated" and options:
            option = self._of_value(options[0])
            hint = f"The optimizer's {options[0].seen['name']} {option.reason}."
            return replace(found, source=option.source, port=option.port, hint=hint)
        return found

    def _at_line(
        self, item: Item, path: str, reason: str, stage: Stage | None = None, at_event: bool = False
    ) -> Culprit:
        seen_at = location_of(item.answer["site"])
        is_call = item.kind == "output" or (item.kind == "input" and bool(item.seen["within"]))
        port = seen_at
        if item.line and not (seen_at and (at_event or is_call)):
            port = counterpart(item.line, self.port, seen_at)
        return Culprit(
            path.removesuffix("()"),
            "",
            None,
            reason,
            item.measure,
            location_of(item.line["site"]) if item.line else None,
            port,
            tuple(warnings_at(self.port, port)) if port else (),
            step=self.step.number,
            stage=stage or item.answer["stage"] or item.seen["stage"],
        )

    def _at_module(self, found: Culprit, module: str, preferred: str) -> Culprit:
        """Its own code if the project has any. For a library's layer, where it is built."""
        source, port = self.source_places.get(module), self.port_places.get(module)

        def location(place: Place | None) -> Location | None:
            sites = [place["body"], place["made"]] if place else []
            return location_of(next(filter(None, sites[:: 1 if preferred == "body" else -1]), None))

        there = location(port) or found.port
        spanned = warnings_at(self.port, there, port["last_line"] if port else 0) if there else ()
        return replace(
            found,
            kind=self._kind(module) if found.path == module else "",
            source=location(source) or found.source,
            port=there,
            warnings=tuple(dict.fromkeys([*found.warnings, *spanned])),
        )

    def _kind(self, module: str) -> str:
        return self.source_places[module]["kind"] if module in self.source_places else ""

    def _module_of(self, weight: str) -> str:
        return module_of(weight, self.source_places)


def module_of(weight: str, modules: Iterable[str]) -> str:
    """Or the variable that holds it."""
    path = weight.rpartition(".")[0]
    while path and path not in modules:
        path = path.rpartition(".")[0]
    return path or weight.partition("[")[0]


def _first_leap(layers: list[Item]) -> Item | None:
    """The first value that differs, or else the first whose error is far above all before it."""
    if differing := next((item for item in layers if item.measure.differs), None):
        return differing
    largest, found = 0.0, None
    for item in layers:
        error = item.measure.error or 0.0
        if error > _LEAP * largest and item.measure.excess > 1 / _LEAP:
            found = item
        largest = max(largest, error)
    return found
