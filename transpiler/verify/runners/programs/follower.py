"""Compares a running program with a recording, and brings it back to PyTorch's values each time.

The port is followed so, and so is PyTorch itself with nudged weights, to see what rounding can do.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..journal import Journal
from ..members import BATCH_COUNTER, fits, resolve
from ..nested_values import is_tensor, to_array
from ..schema import Place, Site
from ..store import Array
from ..tracing import Project
from .framework import Framework, Update
from .matching import best_match
from .observer import Call, Observer
from .schema import Answer, Answers, Ending, Kind, Observation, Run, Sketch, Slot, Stage, Step
from .sketches import LARGEST, distance, misfit, single_value, size_of, sketch_of
from .variables import Variables
from .weights import Weight, change, has_moved, refilled, tensor_at

Nudge = Callable[[Array, Slot], Array]
_SPREAD_FACTOR = 1.5
_FEWEST_FOR_SPREAD = 200
_MOST_EXTRA_PASSES = 16


class Follower(Observer):
    def __init__(
        self,
        job: dict[str, Any],
        journal: Journal,
        framework: Framework,
        project: Project,
        nudge: Nudge = lambda values, slot: values,
    ) -> None:
        super().__init__(job, journal, framework, project)
        self.run: Run = json.loads(Path(job["recording"]).read_text())
        self._nudge = nudge
        self._exact: dict[str, Array] = {}  # each weight's stored part, as PyTorch last had it
        self._places: dict[str, dict[str, Place]] = {}  # the recording's, by model
        self.begin()

    def begin(self) -> None:
        if self.index == len(self.run["steps"]):
            self.stop()
        self.step: Step = self.run["steps"][self.index]
        observations = self.step["observations"]
        self._answers: list[Answer | None] = [None] * len(observations)
        self._new_places: dict[str, Place] = {}
        self._notes: list[str] = []
        self._unbound = dict(self.step["slots"])
        self._positions: dict[tuple[Any, ...], list[int]] = {}
        for position, seen in enumerate(observations):
            call = seen["owner"], seen["passes"], seen["number"]
            for key in ((seen["kind"],), (seen["kind"], *call), (seen["kind"], seen["owner"])):
                self._positions.setdefault(key, []).append(position)
        for model in self.step["models"]:
            self._places.setdefault(model["label"], {}).update(model["places"])

    def meet(self) -> None:
        variables = Variables(self.project, innermost_first=False)
        for model in self.step["models"]:
            if model["label"] not in self.models:
                slots = [x for x in self._unbound.values() if x["label"] == model["label"]]
                found = best_match(model, slots, self.strangers(), variables)
                if found is not None:
                    self.models[model["label"]] = found
            self._find_modules(model["label"])
        for label in self.models:
            self._find_modules(label)
        for name, slot in list(self._unbound.items()):
            if slot["holder"] == "model":
                self._bind(name, self.models.get(slot["label"]))
            elif slot["holder"] == "variable":
                self._bind(name, resolve(variables.names, slot["label"]))

    def wants(self, call: Call) -> bool:
        return any((kind, *call[:3]) in self._positions for kind in ("input", "output"))

    def see_variables(self, call: Call | None) -> None:
        """Without a call, those of the pass's first, which a graph has hidden."""
        wanted = [(n, x) for n, x in self._each("variable") if x["passes"] == self.passes]
        last = max((seen["call"] for _, seen in wanted), default=0)
        names = Variables(self.project, innermost_first=True).names if wanted else {}
        for position, seen in wanted:
            key = seen["owner"], seen["passes"], seen["number"]
            if (key == call[:3] if call else seen["call"] == last) and not self._answers[position]:
                if is_tensor(value := resolve(names, seen["name"])):
                    self._compare(position, sketch_of(value), self.site())

    def see_value(self, kind: Kind, call: Call, name: str, value: Any) -> None:
        for position, seen in self._each(kind, *call[:3]):
            if seen["name"] == name:
                self._compare(position, sketch_of(value), call.site)

    def after_call(self, call: Call) -> None:
        for position, _ in self._each("output", *call[:3]):
            if not self._answers[position]:
                self._answer(position, problem="is missing", site=call.site)
        if self.step["ending"] == "cut" and self.calls >= self.step["calls"]:
            self.report("cut")
            self.stop()

    def see_loss(self, loss: Any) -> None:
        self.see_variables(None)
        for position, seen in self._each("loss"):
            if seen["passes"] == self.passes and is_tensor(loss):
                self._compare(position, sketch_of(loss), self.site())

    def before_update(self, update: Update, label: str) -> None:
        held = [tensor for group in update.groups for tensor in group["params"]]
        for name, slot in list(self._unbound.items()):
            if (slot["holder"], slot["label"]) == ("optimizer", label):
                self._bind(name, held)
        groups = {id(tensor): group for group in update.groups for tensor in group["params"]}
        for position, seen, weight in self._with_weights("option"):
            value = resolve(groups.get(id(weight.tensor()), {}), seen["name"])
            if is_tensor(value) or isinstance(value, (int, float)):
                self._compare(position, sketch_of(float(value)), self.site())
        for position, seen, weight in self._with_weights("gradient"):
            if id(weight.tensor()) not in groups and seen["sketch"]:
                problem = "goes to no optimizer in this step"
                self._answer(position, problem=problem, site=self.site(), stage="update")
            elif update.gradients is not None:
                self._take_gradient(position, weight, update.gradients.get(id(weight.tensor())))

    def after_update(self, update: Update) -> None:
        self._compare_raw_gradients()
        for position, _, weight in self._with_weights("updated"):
            self._take_state(position, weight, self.site())

    def is_over_by_hand(self, is_pass: bool) -> bool:
        extra = self.passes - self.step["passes"]
        if extra < 0 or self.step["ending"] in ("exit", "cut"):
            return False
        if is_pass and (
            self.step["ending"] == "hand" or extra > _MOST_EXTRA_PASSES + self.passes / 2
        ):
            return True
        return self.passes > 0 and self.has_moved_by_hand()

    def settle(self, ending: Ending) -> None:
        if not self.has_updated:
            self._settle_without_optimizer()
        for position, _, weight in self._with_weights("state"):
            self._take_state(position, weight, None)
        self._note_missing()

    def report(self, ending: Ending) -> None:
        answers: Answers = {
            "ending": ending,
            "passes": self.passes,
            "calls": self.calls,
            "answers": self._answers,
            "places": self._new_places,
            "notes": self._notes,
            "is_graph": self.framework.is_graph(),
            "files": self.project.imported_files(),
        }
        self.save(answers)

    def _settle_without_optimizer(self) -> None:
        self._compare_raw_gradients()
        later = {seen["owner"] for _, seen in self._each("state") if seen["array"]}
        for position, seen, weight in self._with_weights("updated"):
            if seen["owner"] not in later:
                self._take_state(position, weight, None)

    def _note_missing(self) -> None:
        """A tensor that only PyTorch has matters once it changes."""
        for position, seen in (*self._each("updated"), *self._each("state")):
            name = seen["owner"]
            if seen["array"] and name not in self.weights and not name.endswith(BATCH_COUNTER):
                if not name.endswith("]"):  # a variable may just have another name
                    self._answer(position, problem="is missing")

    def _each(self, *key: Any) -> Iterator[tuple[int, Observation]]:
        return ((n, self.step["observations"][n]) for n in self._positions.get(key, ()))

    def _with_weights(self, kind: Kind) -> Iterator[tuple[int, Observation, Weight]]:
        for position, seen in self._each(kind):
            weight = self.weights.get(seen["owner"])
            if weight and weight.tensor() is not None:
                yield position, seen, weight

    def _answer(
        self,
        position: int,
        error: float | None = None,
        problem: str | None = None,
        value: float | None = None,
        site: Site | None = None,
        stage: Stage | None = None,
    ) -> None:
        self._answers[position] = Answer(
            error=error, problem=problem, value=value, site=site, stage=stage
        )

    def _compare(self, position: int, got: Sketch | None, site: Site | None) -> None:
        """No gradient is as good as one of zeros."""
        seen = self.step["observations"][position]
        want, value = seen["sketch"], single_value(got)
        if want and got and (problem := misfit(want, got)):
            self._answer(position, problem=problem, site=site)
        elif want and got:
            self._answer(position, distance(want, got, seen["scale"]), value=value, site=site)
        else:
            size = max((sketch["size"] for sketch in (want, got) if sketch), default=0.0)
            self._answer(position, min(size / seen["scale"], LARGEST), site=site)

    def _compare_raw_gradients(self) -> None:
        for position, seen in self._each("backward"):
            if seen["owner"] in self.raw_gradients:
                self._compare(position, self.raw_gradients[seen["owner"]], self.pass_site)

    def _take_gradient(self, position: int, weight: Weight, gradient: Any) -> None:
        self._compare(position, None if gradient is None else sketch_of(gradient), self.site())
        stored = self.step["observations"][position]["array"]
        if stored and gradient is not None:
            if (own := to_array(gradient).reshape(-1)).size == weight.values.size:
                if has_moved(own, given := weight.with_part(own, self.store.get(stored))):
                    self.framework.write(gradient, given)

    def _take_state(self, position: int, weight: Weight, site: Site | None) -> None:
        seen, tensor = self.step["observations"][position], weight.tensor()
        now, before = to_array(tensor).reshape(-1), self._exact[weight.name]
        after = self.store.get(seen["array"]) if seen["array"] else before
        if now.size != weight.values.size or after.shape != before.shape:
            return self._answer(position, problem=f"now has shape {tuple(tensor.shape)}")
        moved = change(weight.part(weight.values), weight.part(now))
        error = min(size_of(change(change(before, after), moved)) / seen["scale"], LARGEST)
        if error < LARGEST:
            self._answer(position, error, value=size_of(moved), site=site)
        else:
            self._answer(position, problem="is NaN or infinite on one side only", site=site)
        self._exact[weight.name] = after
        weight.values = weight.with_part(weight.values, self._nudge(after, weight.slot))
        if has_moved(weight.values, now):
            self.framework.write(tensor, weight.values)

    def _find_modules(self, label: str) -> None:
        for path in self._places[label] if label in self.models else ():
            module = resolve(self.models[label], path[len(label) + 1 :])
            if isinstance(module, self.framework.module_class) and id(module) not in self.paths:
                self.paths[id(module)] = path, module
                self._new_places[path] = self.project.place(module, self.framework.forward)

    def _bind(self, name: str, holder: Any) -> None:
        slot = self._unbound[name]
        tensor = None if holder is None else tensor_at(holder, slot, slot["paths"][0])
        if tensor is None:
            return
        position, seen = next(self._each("initial", name))
        want, got = seen["sketch"], sketch_of(tensor)
        assert want and seen["array"]
        if not fits(got["shape"], want["shape"]):
            self.weights.pop(name, None)
            return self._compare(position, got, None)
        del self._unbound[name]
        self._answer(position, 0.0)
        if not slot["is_drawn"] or got["dtype"] != want["dtype"]:
            self._compare(position, got, None)
        elif not 1 / _SPREAD_FACTOR < got["size"] / seen["scale"] < _SPREAD_FACTOR:
            if math.prod(slot["shape"]) >= _FEWEST_FOR_SPREAD:
                self._notes.append(
                    f"The port's own first values of {name} have a typical size of "
                    f"{got['size']:.2g}, and PyTorch's {want['size']:.2g}. It was given PyTorch's."
                )
        for path in slot["paths"][1:]:
            if slot["role"] == "parameter" and tensor_at(holder, slot, path) is not tensor:
                self._answer(position, problem=f"is not the same parameter as {path}")
        part, own = self.store.get(seen["array"]), to_array(tensor).reshape(-1)
        weight = Weight(name, slot, holder, own)
        is_refilled = slot["is_sampled"] and slot["is_drawn"]
        values = refilled(part, own.size) if is_refilled else weight.with_part(own, part)
        weight.values = weight.with_part(self._nudge(values, slot), self._nudge(part, slot))
        if has_moved(weight.values, own):
            self.framework.write(tensor, weight.values)
        if slot["role"] != "attribute":
            self.weights[name], self._exact[name] = weight, part
