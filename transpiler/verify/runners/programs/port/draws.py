"""Makes a port draw PyTorch's random numbers, whichever generator it was written for.

Every draw is made on the host, from a copy of PyTorch's generator. Where the port has got out of
step, as after building MindSpore's own layers, the recording says where to go on. Graphs compile
the stand-ins too, so those use only what the compiler accepts.
"""

from __future__ import annotations

import bisect
import collections
import inspect
import math
import os
import random
import sys
from collections.abc import Callable, Collection
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import nn

from .....support.random import host_draws, recipes, sampling
from .....support.random.generator import Generator
from ...store import Store
from ..marks import LOADER, NO_MARK, mark_of
from ..schema import Anchor, Run
from ..wrapping import around, rebind
from . import native_draws

_FURTHEST = 2000  # draws that the port may have left out


class Stream:
    def __init__(self, run: Run, store: Store) -> None:
        self.store, self.seeded = store, run["steps"][-1]["seeded"]
        self.generator: Any = Generator().manual_seed(run["seed"])
        self._counts: list[int] = []
        self._anchors: dict[int, Anchor] = {}
        self._by_mark: dict[int, list[int]] = collections.defaultdict(list)
        for step in run["steps"]:
            self._anchors.update((len(self._counts) + x["position"], x) for x in step["anchors"])
            for mark, since, count in store.get(step["draws"]).tolist():
                for known in {mark, since} - {NO_MARK}:
                    self._by_mark[known].append(len(self._counts))
                self._counts.append(count)
        self._next = 0
        self._building = NO_MARK, NO_MARK  # before and after the latest layers drew their weights
        self._is_drawing = False
        self._process = os.getpid()

    def install(self) -> None:
        values = host_draws._values

        def drawn(recipe: Any, shape: Any, dtype: Any, own: Any, order: Any, given: Any) -> Any:
            if own is not None:
                return values(recipe, shape, dtype, own, order, given)
            # Of a padded batch, PyTorch draws for fewer elements.
            count = None if recipe is recipes.packed_dropout_mask else math.prod(shape)
            anchor = self._catch_up(count) if 0 not in shape else None
            if anchor and anchor["order"] and anchor["shape"] == list(shape):
                order, given = _in_order(recipe, anchor["order"], given)
            self._is_drawing = True
            try:
                return values(recipe, shape, dtype, self.generator, order, given)
            finally:
                self._is_drawing = False

        host_draws._values = drawn  # type: ignore[assignment]
        host_draws._order = native_draws.unknown_order
        rebind([sampling], [(vars(sampling)["draws"], host_draws)])
        for (owner, name), stand_in in native_draws.STAND_INS.items():
            setattr(owner, name, stand_in)
        around(ms.Tensor, "init_data", lambda run, *_, **__: _sparing(run))
        around(ms, "set_seed", self._seed)
        around(ms, "manual_seed", self._seed)

    def take_over(self, support: list[Any]) -> None:
        """Of the port's `ms_support`, given as its modules."""
        for module in support:
            if module.__name__.endswith("ms_support.random"):
                rebind(support, list(_stand_ins(module)))
                if hasattr(generator := getattr(module, "default_generator", None), "bits"):
                    self._adopt(generator)
            if module.__name__.endswith("ms_support.data") and hasattr(module, "Loader"):
                around(module.Loader, "__iter__", self._start_loader)

    def _adopt(self, generator: Any) -> None:
        Generator._restore(generator, Generator._state(self.generator))
        self.generator, bits = generator, generator.bits

        def watched(*args: Any, **kwargs: Any) -> Any:
            if self._is_drawing:
                return bits(*args, **kwargs)
            if not _is_for_a_layer():
                self._catch_up(None)
                return bits(*args, **kwargs)
            before, result = self._mark(), bits(*args, **kwargs)
            start = self._building[0] if self._building[1] == before else before
            self._building = start, self._mark()
            return result

        generator.bits = watched

    def _start_loader(self, run: Callable[[], Any], *_: Any) -> Any:
        self._catch_up(LOADER)
        return run()

    def _seed(self, run: Callable[[], Any], seed: int) -> Any:
        self.generator._start(seed)
        return _sparing(run, self.seeded)

    def _mark(self) -> int:
        twister = self.generator.numpy.bit_generator.state["state"]
        return mark_of(twister["key"], twister["pos"])

    def _catch_up(self, count: int | None) -> Anchor | None:
        """Finds PyTorch's draw: by the generator's state, or else the next that is as large."""
        if os.getpid() != self._process or (count is not None and _is_for_a_layer()):
            return None
        mark = self._mark()
        marks = [mark, self._building[0]] if self._building[1] == mark else [mark]
        found = None
        for positions in (self._by_mark.get(known, []) for known in marks):
            if later := positions[bisect.bisect_left(positions, self._next) :][:2]:
                found = next((n for n in later if count in (None, self._counts[n])), later[0])
                break
        if found is None and (earlier := self._by_mark.get(mark)):
            if self._counts[earlier[-1]] == count:  # a checkpointed block draws it again
                return self._anchors.get(earlier[-1])
        if count is not None and (found is None or self._counts[found] != count):
            start = self._next if found is None else found
            ahead = range(start, min(start + _FURTHEST, len(self._counts)))
            found = next((n for n in ahead if self._counts[n] == count), found)
        if found is None:
            return None
        self._next, anchor = found + 1, self._anchors.get(found)
        if anchor and anchor["state"]:
            Generator._restore(self.generator, self.store.get(anchor["state"]).tobytes())
        return anchor


def _in_order(recipe: Any, order: list[int], given: Any) -> tuple[Any, Any]:
    if recipe is recipes.normal:
        return order, (*given[:2], False)
    if recipe is recipes.bernoulli and np.ndim(given[0]) == len(order):
        return order, (np.transpose(given[0], order),)
    return order, given


def _stand_ins(module: Any) -> Any:
    """Bundling may have put a module's name before a function's, so arguments tell them apart."""
    for name, ours in vars(host_draws).items():
        if inspect.isfunction(ours) and ours.__module__ == host_draws.__name__ and name[0] != "_":
            for spelling in (name, f"draws_{name}", f"host_draws_{name}"):
                theirs = getattr(module, spelling, None)
                if inspect.isfunction(theirs) and _arguments(theirs) == _arguments(ours):
                    yield theirs, ours


def _arguments(function: Any) -> Any:
    return function.__code__.co_varnames[: function.__code__.co_argcount]


def _is_for_a_layer() -> bool:
    frame: Any = sys._getframe()
    while frame := frame.f_back:
        if frame.f_code.co_name in ("__init__", "seeded"):
            if "ms_support" in frame.f_globals.get("__name__", "").split("."):
                if frame.f_code.co_name == "seeded" or isinstance(frame.f_locals["self"], nn.Cell):
                    return True
    return False


def _sparing(run: Callable[[], Any], apart_from: Collection[str] = ()) -> Any:
    """MindSpore seeds and uses the generators that PyTorch leaves to the program."""
    of_numpy, of_python = np.random.get_state(), random.getstate()
    try:
        return run()
    finally:
        if "numpy" not in apart_from:
            np.random.set_state(of_numpy)
        if "python" not in apart_from:
            random.setstate(of_python)
