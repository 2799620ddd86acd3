"""Runs the port, or one of its submodules, as PyTorch's was run."""

from __future__ import annotations

import importlib
import itertools
import random
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import nn

from ..devices import use_device
from ..importing import evaluator
from ..journal import Journal
from ..measures import Judge, any_differs, mismatch
from ..members import find_tensor, fits, resolve
from ..nested_values import (
    Refusal,
    Value,
    decode_arguments,
    factors_for,
    is_tensor,
    leaves,
    spell_arguments,
    value_of,
)
from ..schema import Arguments, Measured, Recording, Trial
from ..store import Store
from ..tracing import Project
from .port_draws import pinning
from .port_weights import load_weights, to_tensor

# A graph is compiled from a file, and cannot walk nested values whose shape it does not know.
_WEIGHTED_SUM = """\
import mindspore as ms


class WeightedSum(ms.nn.Cell):
    def __init__(self, net, factors):
        super().__init__(auto_prefix=False)
        self.net, self.factors = net, factors

    def construct(self, {parameters}):
{copies}        output = self.net({arguments})
        return {total}
"""
_serials = itertools.count()


class Port:
    """Builds the port afresh for each run, since a run may change it in any way."""

    def __init__(self, job: dict[str, Any], recording: Recording, journal: Journal) -> None:
        self.recording, self.journal = recording, journal
        self.store, self.project = Store(job["store"]), Project(job["target"]["root"])
        self.judge = Judge(self.store, job["tolerance"])
        self.is_graph = job["mode"] == "graph"
        self.weights: list[Measured] = []
        journal.enter("starting")
        use_device(job["device"])
        journal.enter("importing")
        self._build = evaluator(job["target"], {"ms": ms, "nn": nn, "ops": ms.ops})
        sys.path.append(str(journal.folder))

    def build(self, phase: str) -> Any:
        self.journal.enter("building")
        # Layers compute their first weights with operators, which a graph would compile one by one.
        ms.set_context(mode=ms.PYNATIVE_MODE)
        with self.project.noting_origins(nn.Cell):
            net = self._build()
        _stop_tape()
        if not isinstance(net, nn.Cell):
            raise Refusal(
                f"in the port the expression gives a {type(net).__name__}, not a Cell; "
                "check that --port names the converted folder"
            )
        if self.recording["is_lazy"]:
            net.set_train(False)
            self.call(net, self.recording["arguments"])
        self.weights = load_weights(net, self.recording["weights"], self.store)
        net.set_train(phase == "train")
        ms.set_context(mode=ms.GRAPH_MODE if self.is_graph else ms.PYNATIVE_MODE)
        self.journal.enter("running", phase)
        return net

    def cells(self, net: Any) -> dict[str, Any]:
        found = {path: resolve(net, path) for path in self.recording["places"]}
        return {path: cell for path, cell in found.items() if isinstance(cell, nn.Cell)}

    def call(self, cell: Any, arguments: Arguments) -> Any:
        tensors = [to_tensor(stored, self.store) for stored in arguments["tensors"]]
        args, kwargs = decode_arguments(arguments, tensors)
        return cell(*args, **kwargs)


class Attempt:
    """The port's answer to one trial. `groups` grows as it goes, so a crash loses the least."""

    def __init__(
        self, port: Port, phase: str, path: str, arguments: Arguments, trial: Trial
    ) -> None:
        self.port, self.phase, self.path = port, phase, path
        self.arguments, self.trial = arguments, trial
        self.sampled = bool(path)
        self.groups: dict[str, list[Measured]] = {}
        self.outputs: dict[str, Value] = {}
        self.draws: list[str] = []
        self._spellings: dict[str, str] = {}

    def forward(self, watch: Callable[[Any], AbstractContextManager[None]] | None = None) -> None:
        port, net = self.port, self.port.build(self.phase)
        cell = resolve(net, self.path)
        _seed_host()
        with pinning(None if port.is_graph else self.draws), watch(net) if watch else nullcontext():
            output = port.call(cell, self.arguments)
        found = list(leaves(output, "output"))
        self.outputs = {name: value_of(leaf, self.sampled) for name, _, leaf in found}
        self._spellings = {name: code for name, code, leaf in found if is_tensor(leaf)}
        self.groups["outputs"] = port.judge.compare_outputs(self.trial["outputs"], self.outputs)
        self.groups["outputs"] += [
            mismatch(name, "is not a tensor, so it has no gradient")
            for name in self.trial["terms"]
            if name in self.outputs and name not in self._spellings
        ]
        self._compare_buffers(cell)

    def can_go_backward(self) -> bool:
        terms, expected = self.trial["terms"], self.trial["outputs"]
        return bool(terms) and all(
            name in self._spellings and list(self.outputs[name].shape) == expected[name]["shape"]
            for name in terms
        )

    def backward(self) -> None:
        port, trial = self.port, self.trial
        cell = resolve(port.build(self.phase), self.path)
        port.journal.enter("taking gradients", self.phase)
        inputs = trial["inputs"]
        found = {name: find_tensor(cell, name) for name in trial["gradients"] if name not in inputs}
        weights = {
            n: x for n, x in found.items() if isinstance(x, ms.Parameter) and x.requires_grad
        }
        if not (inputs or weights):
            return
        tensors = [to_tensor(stored, port.store) for stored in self.arguments["tensors"]]
        positions = sorted(inputs.values())
        _seed_host()
        with pinning():
            function = ms.grad(
                self._weighted_sum(cell), tuple(positions) or None, list(weights.values()) or None
            )
            result = function(*tensors)
            flat = [leaf for _, _, leaf in leaves(result, "")]
        names = [*sorted(inputs, key=inputs.__getitem__), *weights]
        got = {n: self._value(x, trial["gradients"][n]["shape"]) for n, x in zip(names, flat)}
        self.groups["gradients"] = port.judge.compare(trial["gradients"], got, is_gradient=True)
        # Training is where the buffers matter, and a gradient may run a forward pass differently.
        if not any_differs(self.groups["buffers"]):
            self._compare_buffers(cell)

    def _compare_buffers(self, cell: Any) -> None:
        expected = self.trial["buffers"]
        found = {name: find_tensor(cell, name) for name in expected}
        got = {n: self._value(x, expected[n]["shape"]) for n, x in found.items() if x is not None}
        self.groups["buffers"] = self.port.judge.compare(expected, got)

    def _value(self, tensor: Any, shape: list[int]) -> Value:
        value = value_of(tensor, self.sampled)
        return value._replace(shape=tuple(shape)) if fits(value.shape, shape) else value

    def _as_float32(self, name: str) -> str:
        """In a graph, a needless cast of a tensor that was written to gets a wrong gradient."""
        cast = "" if self.outputs[name].dtype == "float32" else ".astype(ms.float32)"
        return f"output{self._spellings[name]}{cast}"

    def _weighted_sum(self, cell: Any) -> Any:
        terms, expected = self.trial["terms"], self.trial["outputs"]
        text = _WEIGHTED_SUM.format(
            parameters=", ".join(f"x{i}" for i in range(len(self.arguments["tensors"]))),
            # The model may write to its inputs, which a gradient's own inputs do not allow.
            copies="".join(f"        x{i} = x{i} * 1\n" for i in self.trial["inputs"].values()),
            arguments=spell_arguments(self.arguments, "x{}".format),
            total=" + ".join(
                f"({self._as_float32(name)} * self.factors[{i}]).sum()"
                for i, name in enumerate(terms)
            ),
        )
        name = f"_weighted_sum_{next(_serials)}"
        (self.port.journal.folder / f"{name}.py").write_text(text, encoding="utf-8")
        importlib.invalidate_caches()
        factors = tuple(ms.Tensor(factors_for(term, expected[term]["shape"])) for term in terms)
        return importlib.import_module(name).WeightedSum(cell, factors)


def _stop_tape() -> None:
    """A training script's port may start the gradient tape on import, and `ms.grad` fails on it."""
    for name in ("mindspore.graph.api", "mindspore.common.api"):
        if executor := getattr(sys.modules.get(name), "_pynative_executor", None):
            executor.set_grad_flag(False)


def _seed_host() -> None:
    np.random.seed(1)
    random.seed(1)
