"""Records each step of the PyTorch program."""

from __future__ import annotations

import collections
import linecache
import re
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import torch

from ...journal import Journal
from ...nested_values import is_tensor, leaves, to_array
from ...schema import Site
from ...tracing import Project
from ..framework import Framework, Update
from ..observer import Call, Observer
from ..schema import Ending, Kind, Line, Model, Observation, Sketch, Slot, Stage, Step
from ..sketches import sketch_of
from ..variables import Variables
from ..weights import Weight, change, has_moved, refilled, scale_of_change
from .census import Census, Found
from .draws import DrawLog
from .origins import Origins
from .rates import RateWatch

_MOST_PASSES = 64  # of one step, whose calls are recorded
_MOST_CALLS = 32  # between two passes, with gradients and without
_MOST_DETAILED = 8  # calls of one step whose layers are recorded
_MOST_LAYER_CALLS = 16  # of one layer within such a call
_MOST_VARIABLES = 32
_LARGEST_VARIABLE = 2**22
_CONTEXT = 3  # lines on either side
# As training converges, losses and gradients shrink and the error of a kernel such as exp does not.
_LOSS_FLOOR, _LARGEST_LOSS_FLOOR = 0.2, 0.4  # of the largest loss so far
_GRADIENT_FLOOR = 1e-2  # of the largest gradient so far; one that is truly zero holds only noise
_SCALE_OF_ZERO = 0.1
_TRAINS = re.compile(r"\bbackward\b|autograd")


class Leader(Observer):
    def __init__(
        self, job: dict[str, Any], journal: Journal, framework: Framework, project: Project
    ) -> None:
        super().__init__(job, journal, framework, project)
        self.limit: int = job["limit"]
        self.origins, self.draws = Origins(project), DrawLog(self.store)
        self.rates = RateWatch(project)
        self.seeded: set[Literal["numpy", "python"]] = set()
        self._census = Census(self, self.origins)
        self._is_detailed = False
        self._largest: dict[Any, float] = {}
        self._layer_calls: collections.Counter[str] = collections.Counter()
        self._read_at: dict[str, int] = {}  # each weight, by the clock of `origins`
        self.begin()

    def begin(self) -> None:
        if self.index == self.limit:
            self.stop()
        self._models: list[Model] = []
        self._slots: dict[str, Slot] = {}
        self._observations: list[Observation] = []
        self._is_exact = False
        self.draws.clear()
        self._tally: collections.Counter[Any] = collections.Counter()
        self._sites: list[Site] = []
        self._called: set[str] = set()

    def meet(self) -> None:
        self._models += self._census.models()
        self._introduce(self._census.tensors())

    def wants(self, call: Call) -> bool:
        if not (call.is_model or call.owner.endswith("()")):
            self._layer_calls[call.owner] += 1
            return self._is_detailed and self._layer_calls[call.owner] <= _MOST_LAYER_CALLS
        # Until the first pass, these calls may be all that there is to compare.
        least = self.limit if self.index == self.passes == 0 else 0
        trains = torch.is_grad_enabled()
        self._tally[call.owner, trains, self.passes] += 1
        count = self._tally[call.owner, trains, self.passes]
        is_wanted = self.passes < _MOST_PASSES and count <= max(least, _MOST_CALLS)
        if call.is_model:
            self._called.add(call.owner)
            self._layer_calls.clear()
            self._tally[call.owner, trains] += 1
            self._is_detailed = self._tally[call.owner, trains] <= max(least, _MOST_DETAILED)
        return is_wanted

    def see_variables(self, call: Call) -> None:
        if not self._is_detailed:
            return
        found = 0
        for path, value in Variables(self.project, innermost_first=True).reachable():
            if type(value) is torch.Tensor and 0 < value.numel() <= _LARGEST_VARIABLE:
                if not (self.origins.is_computed(value) or value.is_meta or value.is_sparse):
                    site = self.origins.site(value) or call.site
                    self._note("variable", call, path, sketch_of(value), "data", False, site)
                    if (found := found + 1) == _MOST_VARIABLES:
                        return

    def see_value(self, kind: Kind, call: Call, name: str, value: Any) -> None:
        stage: Stage = "forward"
        site = call.site
        if kind == "input" and (call.is_model or call.owner.endswith("()")):
            stage = "forward" if self.origins.is_computed(value) else "data"
            site = self.origins.site(value) or site
        self._note(kind, call, name, sketch_of(value), stage, call.is_model, site)

    def after_call(self, call: Call) -> None:
        if self.index == self.passes == 0 and self.calls == self.limit:
            self.report("cut")  # in case it goes on like this until its time is up
            if not (self.rates.has_optimizers or self._may_train()):
                self.stop()

    def see_loss(self, loss: Any) -> None:
        call = Call("", self.passes, 0, "", False, self.site())
        if self.passes < _MOST_PASSES and is_tensor(loss):
            if not any(self._tally[x, True, self.passes] for x in self._called):
                self._is_detailed = True
                self.see_variables(call)
            site = self.origins.site(loss) or call.site
            seen = self._note("loss", call, "loss", sketch_of(loss), "forward", True, site)
            floor = _LOSS_FLOOR * self._largest_so_far("loss", seen["scale"])
            seen["scale"] = max(seen["scale"], min(floor, _LARGEST_LOSS_FLOOR))

    def before_update(self, update: Update, label: str) -> None:
        self._introduce(self._census.held_by(update.groups, label))
        known = self.by_tensor()
        groups = [[known[id(x)] for x in g["params"] if id(x) in known] for g in update.groups]
        self._updating = [weight for weights in groups for weight in weights]
        if update.gradients is not None:
            self._note_raw_gradients(self._updating, False)
            self._note_gradients(update.gradients)
            self._is_exact = True
        for group, weights in zip(update.groups, groups):
            options = {key: value for key, value in group.items() if key != "params"}
            for name, _, value in leaves(options, "") if weights else ():
                name = re.sub(r"\[(\d+)\]", r".\1", name[1:])
                if to_array(value).size == 1:
                    site, sketch = self.rates.site(group, name), sketch_of(float(value))
                    self._note_weight("option", weights[0], sketch, "update", name == "lr", site)
                    self._observations[-1]["name"] = name

    def after_update(self, update: Update) -> None:
        if update.gradients is None:
            self._note_raw_gradients(self._updating, True)
        for weight in self._updating:
            self._note_state("updated", weight, self.site())

    def is_over_by_hand(self, is_pass: bool) -> bool:
        return self.passes > 0 and self.has_moved_by_hand()

    def settle(self, ending: Ending) -> None:
        if ending == "hand":
            trained = [x for x in self.weights.values() if x.slot["role"] == "parameter"]
            self._note_raw_gradients([x for x in trained if self._has_moved(x)], True)
        for weight in list(self.weights.values()):
            self._note_state("state", weight, None)

    def report(self, ending: Ending) -> None:
        step: Step = {
            "ending": ending,
            "passes": self.passes,
            "calls": self.calls,
            "is_exact": self._is_exact,
            "models": self._models,
            "slots": self._slots,
            "observations": self._observations,
            "lines": [_line_at(self.project, site) for site in self._sites],
            "draws": self.store.put(np.array(self.draws.rows, np.int64).reshape(-1, 3)),
            "anchors": self.draws.anchors,
            "seeded": sorted(self.seeded),
        }
        self.save(step)

    def _may_train(self) -> bool:
        files = (str(self.project.root / file) for file in self.project.imported_files())
        return any(_TRAINS.search("".join(linecache.getlines(file))) for file in files)

    def _introduce(self, found: list[Found]) -> None:
        for name, slot, holder, tensor in found:
            weight = Weight(name, slot, holder, to_array(tensor).reshape(-1))
            site = self.origins.site(tensor)
            seen = self._note_weight("initial", weight, sketch_of(tensor), "start", True, site)
            seen["array"] = self.store.put(part := weight.part(weight.values))
            if slot["is_sampled"] and slot["is_drawn"]:
                weight.values = refilled(part, weight.values.size)
                self.framework.write(tensor, weight.values)
            self._slots[name], self._read_at[name] = slot, self.origins.clock
            if slot["role"] != "attribute":
                self.weights[name] = weight

    def _note_raw_gradients(self, weights: list[Weight], is_decisive: bool) -> None:
        raw = {x: self.raw_gradients[x.name] for x in weights if x.name in self.raw_gradients}
        for weight, scale in self._gradient_scales("backward", raw):
            sketch, site = raw[weight], self.pass_site
            seen = self._note_weight("backward", weight, sketch, "backward", is_decisive, site)
            seen["scale"] = scale

    def _note_gradients(self, gradients: dict[int, Any]) -> None:
        found = {weight: gradients.get(id(weight.tensor())) for weight in self._updating}
        sketches = {weight: None if x is None else sketch_of(x) for weight, x in found.items()}
        for weight, scale in self._gradient_scales("gradient", sketches):
            gradient = found[weight]
            site = (gradient is not None and self.origins.site(gradient)) or self.site()
            seen = self._note_weight("gradient", weight, sketches[weight], "backward", True, site)
            seen["scale"] = scale
            if gradient is not None:
                seen["array"] = self.store.put(weight.part(to_array(gradient).reshape(-1)))

    def _gradient_scales(
        self, kind: Kind, sketches: dict[Weight, Sketch | None]
    ) -> Iterator[tuple[Weight, float]]:
        sizes = {weight: sketch["size"] if sketch else 0.0 for weight, sketch in sketches.items()}
        key = kind, next(iter(sizes), None)
        floor = _GRADIENT_FLOOR * self._largest_so_far(key, max(sizes.values(), default=0)) or 1e-6
        return ((weight, max(size, floor)) for weight, size in sizes.items())

    def _largest_so_far(self, key: Any, size: float) -> float:
        self._largest[key] = max(self._largest.get(key, 0), size)
        return self._largest[key]

    def _has_moved(self, weight: Weight) -> bool:
        tensor = weight.tensor()
        return tensor is not None and has_moved(weight.values, to_array(tensor).reshape(-1))

    def _note_state(self, kind: Kind, weight: Weight, site: Site | None) -> None:
        tensor = weight.tensor()
        now = None if tensor is None else to_array(tensor).reshape(-1)
        if now is None or (now.size, now.dtype) != (weight.values.size, weight.values.dtype):
            self.weights.pop(weight.name, None)  # whatever has its place now is met as new
            return
        before, after = weight.part(weight.values), weight.part(now)
        written = self.origins.site(tensor, since=self._read_at[weight.name])
        self._read_at[weight.name] = self.origins.clock
        was_called = any(weight.name.startswith(f"{owner}.") for owner in self._called)
        is_forward = weight.slot["role"] == "buffer" and was_called and not written
        stage: Stage = "forward" if is_forward else "update"
        seen = self._note_weight(kind, weight, None, stage, True, written or site)
        seen["scale"] = scale_of_change(before, after)
        if has_moved(before, after):
            seen["array"], seen["sketch"] = self.store.put(after), sketch_of(change(before, after))
        weight.values = weight.with_part(weight.values, after)
        if has_moved(weight.values, now):
            self.framework.write(tensor, weight.values)

    def _note_weight(self, kind: Kind, weight: Weight, *details: Any) -> Observation:
        return self._note(kind, Call(weight.name, self.passes, 0, "", False, None), "", *details)

    def _note(
        self,
        kind: Kind,
        call: Call,
        name: str,
        sketch: Sketch | None,
        stage: Stage,
        is_decisive: bool,
        site: Site | None,
    ) -> Observation:
        if site and site not in self._sites:
            self._sites.append(site)
        seen: Observation = {
            "kind": kind,
            "owner": call.owner,
            "name": name,
            "passes": call.passes,
            "number": call.number,
            "call": self.calls,
            "within": call.within,
            "stage": stage,
            "is_decisive": is_decisive,
            "sketch": sketch,
            "scale": (sketch and sketch["size"]) or (1e-12 if kind == "option" else _SCALE_OF_ZERO),
            "array": None,
            "line": self._sites.index(site) if site else None,
            "noise": 0.0,
        }
        self._observations.append(seen)
        return seen


def _line_at(project: Project, site: Site) -> Line:
    texts = [text.strip() for text in linecache.getlines(str(project.root / site["path"]))]
    before, after = (
        [text for text in part if text and not text.startswith("#")][:_CONTEXT]
        for part in (texts[: site["line"] - 1][::-1], texts[site["line"] :])
    )
    return Line(site=site, before=before, after=after)
