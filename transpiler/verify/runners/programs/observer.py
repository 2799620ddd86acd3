"""Divides a running program into steps. A leader records each, and a follower compares with that.

A step is the models' calls, the backward passes and one update. It lasts until the next call or
pass, so that it includes whatever follows the update, such as a moving average.
"""

from __future__ import annotations

import collections
import gc
import json
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, NoReturn

from ..journal import Journal
from ..members import children_of, modules_under
from ..nested_values import is_tensor, leaves, to_array
from ..schema import Site
from ..store import Store
from ..tracing import Project
from .framework import Framework, Update
from .schema import STEPS, Ending, Kind, Sketch
from .sketches import sketch_of
from .weights import Weight, has_moved
from .wrapping import after

_MOST_LEAVES = 32  # of one call's inputs or outputs


class Call(NamedTuple):
    owner: str
    passes: int
    number: int
    within: str
    is_model: bool  # an outermost call of a module that holds weights or buffers
    site: Site | None


class Observer:
    def __init__(
        self, job: dict[str, Any], journal: Journal, framework: Framework, project: Project
    ) -> None:
        self.job, self.journal, self.framework, self.project = job, journal, framework, project
        self.store = Store(job["store"])
        self.weights: dict[str, Weight] = {}
        self.models: dict[str, Any] = {}  # held, so that the last step can be seen to its end
        self.paths: dict[int, tuple[str, Any]] = {}  # of their modules, by id
        self.index = 0  # of the step
        self.passes = self.calls = 0
        self.has_updated = self.is_backward = self.is_updating = self.has_new_modules = False
        self.running: list[str] = []
        self.raw_gradients: dict[str, Sketch | None] = {}  # as the last backward pass left them
        self.pass_site: Site | None = None
        self._created: list[weakref.ref[Any]] = []
        self._optimizers: list[Any] = []
        self._counts: collections.Counter[str] = collections.Counter()
        self._has_met = False
        self._owner = os.getpid(), threading.get_ident()
        self._file = (journal.folder / STEPS).open("a")

    @property
    def is_watching(self) -> bool:
        """A loader's workers and other threads are not watched."""
        return self._owner == (os.getpid(), threading.get_ident())

    @property
    def is_in_model(self) -> bool:
        return not all(owner.endswith("()") for owner in self.running)

    def watch_modules(self, base: type) -> None:
        def built(module: Any) -> None:
            self.project.note_origin(module)
            self._created.append(weakref.ref(module))
            self.has_new_modules = True

        for name in ("__init__", "__setstate__"):  # a copy is made by the second
            after(base, name, built)

    def call(self, module: Any, run: Callable[[], Any], args: Any, kwargs: Any) -> Any:
        if self.is_backward or not self.is_watching:
            return run()
        is_outermost = not self.is_in_model
        if is_outermost and (id(module) in self.paths or self._is_new_model(module)):
            self.catch_up()
        owner = self.paths.get(id(module), ("",))[0]
        is_model = bool(owner) and is_outermost
        if is_outermost and not owner and self._is_notable(module):
            owner = f"{type(module).__name__}()"
        if not owner:
            return run()
        within = self.running[-1] if self.running else ""
        call = Call(owner, self.passes, self._counts[owner], within, is_model, None)
        self._counts[owner] += 1
        self.calls += is_model
        if is_wanted := self.wants(call):
            call = call._replace(site=self.site())
            with self.framework.quietly():
                if is_model:
                    self.see_variables(call)
                self._see_all("input", call, (*leaves(args, "input"), *leaves(kwargs, "input")))
        with self._running(owner):
            output = run()
        if is_wanted:
            with self.framework.quietly():
                self._see_all("output", call, leaves(output, "output"))
        if is_model:
            self.after_call(call)
        return output

    def backward(self, run: Callable[[], Any], outputs: Any, weights: Any = None) -> Any:
        """`run` stores the gradients, or returns those of `weights`."""
        if self.is_backward or not self.is_watching:
            return run()
        self.before_pass()
        self.is_backward = True
        try:
            result = run()
        finally:
            self.is_backward = False
        loss = outputs[0] if isinstance(outputs, (list, tuple)) else outputs
        self.after_pass(loss, None if weights is None else dict(zip(map(id, weights), result)))
        return result

    def grad(self, run: Callable[[], Any], outputs: Any, inputs: Any) -> Any:
        """Gradients of anything but weights are a part of the forward pass, as in a penalty."""
        listed = [inputs] if is_tensor(inputs) else inputs
        if isinstance(listed, (list, tuple)) and self.by_tensor().keys() >= set(map(id, listed)):
            return self.backward(run, outputs, listed)
        was_backward, self.is_backward = self.is_backward, True
        try:
            return run()
        finally:
            self.is_backward = was_backward

    def before_pass(self) -> None:
        self.catch_up(is_pass=True)

    def after_pass(self, loss: Any, gradients: dict[int, Any] | None = None) -> None:
        with self.framework.quietly():
            self.see_loss(loss)
        self.passes, self.pass_site = self.passes + 1, self.site()
        self._counts.clear()
        self.gradients_stored(gradients)

    def gradients_stored(self, gradients: dict[int, Any] | None = None) -> None:
        """Without `gradients`, they are those that the weights hold."""
        with self.framework.quietly():
            for name, weight in self.weights.items():
                if weight.slot["role"] in ("parameter", "frozen"):
                    tensor = weight.tensor()
                    if tensor is not None and (gradients is None or id(tensor) in gradients):
                        found = self.gradient_of(tensor, gradients)
                        self.raw_gradients[name] = None if found is None else sketch_of(found)

    def gradient_of(self, tensor: Any, gradients: dict[int, Any] | None) -> Any:
        return self.framework.gradient(tensor) if gradients is None else gradients.get(id(tensor))

    def update(self, update: Update, run: Callable[[], Any]) -> Any:
        if self.is_updating or not self.is_watching:
            return run()
        self.catch_up(may_end_by_hand=False)
        if not any(update.optimizer is known for known in self._optimizers):
            self._optimizers.append(update.optimizer)
        label = f"optimizer {[x is update.optimizer for x in self._optimizers].index(True) + 1}"
        with self.framework.quietly():
            self.before_update(update, label)
        self.is_updating = True
        try:
            result = run()
        finally:
            self.is_updating = False
        with self.framework.quietly():
            self.after_update(update)
        self.has_updated = True
        self.report("optimizer")  # in case it never gets to the next
        return result

    def finish(self) -> None:
        """The program has come to its end."""
        self._end_step_if_over(True)
        with self.framework.quietly():
            self.settle("exit")
        self.report("exit")

    def abandon(self) -> None:
        """The program has failed, and what the step had shown may say why."""
        if not self.has_updated:
            self.report("cut")

    def stop(self) -> NoReturn:
        """A program may catch any exception, and go on to save and evaluate."""
        self.journal.enter("done")
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        os._exit(0)

    def site(self) -> Site | None:
        return self.project.caller(sys._getframe())

    def save(self, step: Any) -> None:
        print(json.dumps({"index": self.index, **step}), file=self._file, flush=True)

    def strangers(self) -> list[Any]:
        """The live modules that belong to no known model, those without a parent first."""

        def alive() -> list[Any]:
            modules = (reference() for reference in self._created)
            return [x for x in modules if x is not None and id(x) not in self.paths]

        if any(map(_holds_tensors, alive())):
            gc.collect()  # or what is alive would depend on when each side last collected
        found = list({id(module): module for module in alive()}.values())
        self._created = [weakref.ref(module) for module in found]
        children = {id(child) for module in found for child in children_of(module).values()}
        return sorted(found, key=lambda module: id(module) in children)

    def by_tensor(self) -> dict[int, Weight]:
        return {id(weight.tensor()): weight for weight in reversed(list(self.weights.values()))}

    def has_moved_by_hand(self) -> bool:
        for weight in self.weights.values():
            if weight.slot["role"] == "parameter" and (tensor := weight.tensor()) is not None:
                now = to_array(tensor).reshape(-1)
                if now.size == weight.values.size and has_moved(weight.values, now):
                    return True
        return False

    def holds_tensors(self, module: Any) -> bool:
        return any(map(_holds_tensors, modules_under(module, self.framework.module_class).values()))

    def _is_new_model(self, module: Any) -> bool:
        return self.has_new_modules and self.holds_tensors(module)

    def catch_up(self, may_end_by_hand: bool = True, is_pass: bool = False) -> None:
        """Before anything that uses the weights."""
        if not self.is_updating:  # as it is when an optimizer calls a closure
            self._end_step_if_over(may_end_by_hand, is_pass)
        if self.has_new_modules or not self._has_met:
            self.has_new_modules, self._has_met = False, True
            with self.framework.quietly():
                self.meet()

    def _end_step_if_over(self, may_end_by_hand: bool, is_pass: bool = False) -> None:
        with self.framework.quietly():
            if self.has_updated or (may_end_by_hand and self.is_over_by_hand(is_pass)):
                ending: Ending = "optimizer" if self.has_updated else "hand"
                self.settle(ending)
                self.report(ending)
                self.index += 1
                self.passes = self.calls = 0
                self.has_updated = self._has_met = False
                self._counts.clear()
                self.begin()

    def _is_notable(self, module: Any) -> bool:
        """Whether a module without weights is a criterion or the project's own."""
        code = getattr(getattr(type(module), self.framework.forward, None), "__code__", None)
        is_own = code is not None and self.project.owns(code.co_filename)
        return is_own or type(module).__name__.endswith("Loss")

    @contextmanager
    def _running(self, owner: str) -> Iterator[None]:
        self.running.append(owner)
        try:
            yield
        finally:
            self.running.pop()

    def _see_all(self, kind: Kind, call: Call, found: Iterable[tuple[str, str, Any]]) -> None:
        for name, _, value in list(found)[:_MOST_LEAVES]:
            with suppress(RuntimeError, TypeError):  # inside vmap, say, a tensor has no values
                self.see_value(kind, call, name, value)

    def begin(self) -> None:
        raise NotImplementedError

    def meet(self) -> None:
        """Takes in new models and weights."""
        raise NotImplementedError

    def wants(self, call: Call) -> bool:
        raise NotImplementedError

    def see_variables(self, call: Call) -> None:
        raise NotImplementedError

    def see_value(self, kind: Kind, call: Call, name: str, value: Any) -> None:
        raise NotImplementedError

    def after_call(self, call: Call) -> None:
        raise NotImplementedError

    def see_loss(self, loss: Any) -> None:
        raise NotImplementedError

    def before_update(self, update: Update, label: str) -> None:
        raise NotImplementedError

    def after_update(self, update: Update) -> None:
        raise NotImplementedError

    def is_over_by_hand(self, is_pass: bool) -> bool:
        raise NotImplementedError

    def settle(self, ending: Ending) -> None:
        """Reads every weight and buffer, as the step has left it."""
        raise NotImplementedError

    def report(self, ending: Ending) -> None:
        """Saves the step as far as it has come, in place of any earlier report of it."""
        raise NotImplementedError


def _holds_tensors(module: Any) -> bool:
    attributes = vars(module)
    return any(attributes.get(name) for name in ("_parameters", "_params", "_buffers"))
