"""Runs one PyTorch module several ways, to learn its values and how far rounding moves them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from ..measures import distance, scale_of
from ..nested_values import (
    Refusal,
    Value,
    decode_arguments,
    encode_arguments,
    factors_for,
    input_leaves,
    leaves,
    value_of,
    values_in,
)
from ..schema import Arguments, Expected, Trial
from ..store import Store
from ..tracing import Project, TracedCall, Tracer
from .torch_draws import Draws, seed_everything
from .torch_state import Change, Snapshot, modules_in, tensors_in

_NUDGE = 4e-6  # several times what rounding does to an activation
_NUDGED_PAIRS = 2
_GRADIENT_FLOOR = 1e-2  # of the largest gradient; one that is truly zero holds only noise
_MOST_REPEATED_CALLS = 2


@dataclass
class Observation:
    # By group: "outputs", "buffers", "gradients", or a call's key with "inputs" and so on.
    values: dict[Hashable, dict[str, Value]] = field(default_factory=dict)
    terms: list[str] = field(default_factory=list)
    inputs: dict[str, int] = field(default_factory=dict)
    calls: list[TracedCall] = field(default_factory=list)
    draws: Draws = field(default_factory=Draws)


@dataclass
class Experiment:
    snapshot: Snapshot
    module: Any
    arguments: Arguments
    training: bool
    store: Store
    project: Project
    of_weights: bool = True  # which gradients to take
    of_inputs: bool = True
    keeps_arguments: bool = False
    is_whole: bool = True  # a part is sampled and not traced
    written: frozenset[str] = frozenset()

    def settle(self) -> tuple[Observation, Exception | None]:
        """The first run, with as many gradients as PyTorch can take, and why it took no more."""
        refusal = None
        while True:
            try:
                return self.observe(keeps_arguments=self.keeps_arguments), refusal
            except Exception as error:
                if not self.of_weights:
                    raise
                refusal, self.of_weights, self.of_inputs = error, self.of_inputs, False

    def observe(
        self, change: Change | None = None, exact: bool = False, keeps_arguments: bool = False
    ) -> Observation:
        self.snapshot.restore(self.module, change, change if exact else None)
        self.module.train(self.training)
        seed_everything(1)
        try:
            with _default_dtype(torch.float64) if exact else nullcontext():
                return self._run(change, keeps_arguments)
        finally:
            self.snapshot.restore(self.module)

    def _run(self, change: Change | None, keeps_arguments: bool) -> Observation:
        seen, sampled = Observation(), not self.is_whole
        origins = [to_tensor(stored, self.store) for stored in self.arguments["tensors"]]
        origins = [change(tensor) for tensor in origins] if change else origins
        for tensor in origins:
            tensor.requires_grad_(self.of_inputs and tensor.is_floating_point())
        copies = [tensor.clone() for tensor in origins]  # which the module may write to
        args, kwargs = decode_arguments(self.arguments, copies)
        names = {id(leaf): name for name, leaf in reversed(input_leaves(args, kwargs).items())}
        seen.inputs = {names[id(x)]: i for i, x in enumerate(copies) if x.requires_grad}
        state = list(tensors_in(self.module))
        tracer = _Tracer(self, seen.draws, keeps_arguments)
        with seen.draws.pinning():
            with tracer.watching() if self.is_whole else nullcontext():
                output = self.module(*args, **kwargs)
            seen.values["outputs"] = values_in(output, "output", sampled)
            wanted = {name: origins[position] for name, position in seen.inputs.items()}
            if self.of_weights:
                weights = {id(x): (name, x) for name, role, x in state[::-1] if role == "parameter"}
                wanted.update(reversed(weights.values()))
            seen.terms, seen.values["gradients"] = _gradients(output, wanted, sampled)
        # Anything else that the pass wrote to is state too, as a codebook that follows its inputs.
        before = {name: x for name, _, x in state}
        seen.values["buffers"] = {
            name: value_of(x, sampled)
            for name, role, x in tensors_in(self.module)
            if role == "buffer"
            or (name in before and change is None and self.snapshot.has_changed(before[name], x))
            or name in self.written
        }
        self.written = frozenset(seen.values["buffers"])
        seen.calls = tracer.calls
        for call in seen.calls:
            seen.values[call.key, "inputs"] = call.inputs
            seen.values[call.key, "outputs"] = call.outputs
            seen.values[call.key, "changed"] = {
                name: value
                for name, value in call.inputs_after.items()
                if value.data.tobytes() != call.inputs[name].data.tobytes()
            }
        return seen

    def expect(self, base: Observation) -> dict[Hashable, dict[str, Expected]]:
        """Stores the values, each with its error against float64 and its jump under a nudge."""
        expected: dict[Hashable, dict[str, Expected]] = {
            group: self._stored(values, group == "gradients")
            for group, values in base.values.items()
        }

        def errors(*others: Observation) -> Iterator[tuple[Expected, float]]:
            for group, values in base.values.items():
                for name, value in values.items():
                    found = [other.values.get(group, {}).get(name) for other in others]
                    near = [item.data for item in found if item and item.shape == value.shape]
                    if len(near) == len(others):
                        entry = expected[group][name]
                        yield entry, _departure(value.data, near, entry, group == "gradients")

        with suppress(Exception):  # many models ask for float32 by name
            for entry, error in errors(self.observe(_widened, exact=True)):
                entry["rounding"] = error
        for seed in range(_NUDGED_PAIRS):
            with suppress(Exception):  # a nudge may leave a range that the model checks
                pair = [self.observe(_nudged(seed, sign)) for sign in (1, -1)]
                for entry, error in errors(*pair):
                    entry["jump"] = max(entry["jump"], error)
        return expected

    def _stored(self, values: dict[str, Value], is_gradient: bool) -> dict[str, Expected]:
        scales = {name: scale_of(value.data) for name, value in values.items()}
        if is_gradient:
            sizes = {name: scales[name] if x.data.any() else 0 for name, x in values.items()}
            floor = _GRADIENT_FLOOR * max(sizes.values(), default=0)
            scales = {name: max(size, floor) for name, size in sizes.items()} if floor else scales
        return {
            name: {
                "array": self.store.put(value.data),
                "dtype": value.dtype,
                "shape": list(value.shape),
                "scale": scales[name],
                "rounding": None,
                "jump": 0.0,
            }
            for name, value in values.items()
        }


def trial_of(seen: Observation, expected: dict[Hashable, dict[str, Expected]]) -> Trial:
    return {
        "outputs": expected["outputs"],
        "buffers": expected["buffers"],
        "gradients": expected["gradients"],
        "terms": seen.terms,
        "inputs": seen.inputs if seen.terms else {},
    }


def to_tensor(stored: Any, store: Store) -> Any:
    return torch.from_numpy(store.get(stored["array"])).to(getattr(torch, stored["dtype"]))


def _departure(base: Any, others: list[Any], entry: Expected, is_gradient: bool) -> float:
    """For two opposite nudges the smooth response cancels, which leaves corners and rounding."""
    if base.dtype.kind in "fc":
        with np.errstate(all="ignore"):
            moved = others[0] if len(others) == 1 else others[0] + (others[1] - base)
        # A value that overflows in one run must not excuse every other error.
        others = [np.where(np.isfinite(moved), moved, base)]
    return max(distance(base, other, entry["scale"], is_gradient) for other in others)


def _gradients(
    output: Any, wanted: dict[str, Any], sampled: bool
) -> tuple[list[str], dict[str, Value]]:
    terms = {
        name: leaf
        for name, _, leaf in leaves(output, "output")
        if torch.is_tensor(leaf)
        and leaf.requires_grad
        and leaf.is_floating_point()
        and leaf.numel()
    }
    if not (terms and wanted):
        return [], {}
    factors = [torch.from_numpy(factors_for(name, x.shape)).to(x) for name, x in terms.items()]
    total: Any = sum((x * factor).sum() for x, factor in zip(terms.values(), factors))
    for tensor in wanted.values():
        tensor.grad = None
    total.backward()  # checkpointed blocks refuse autograd.grad
    return list(terms), {
        name: value_of(torch.zeros_like(x) if x.grad is None else x.grad, sampled)
        for name, x in wanted.items()
    }


def _widened(tensor: Any) -> Any:
    if tensor.is_complex():
        return tensor.to(torch.complex128)
    return tensor.double() if tensor.is_floating_point() else tensor


def _nudged(seed: int, sign: int) -> Change:
    generator = torch.Generator().manual_seed(seed)

    def nudge(tensor: Any) -> Any:
        # Whole numbers are masks and labels, which rounding leaves alone.
        if not tensor.is_floating_point() or torch.equal(tensor, tensor.round()):
            return tensor
        noise = torch.randn(tensor.shape, generator=generator).to(tensor)
        return tensor * (1 + noise * (sign * _NUDGE))

    return nudge


@contextmanager
def _default_dtype(dtype: Any) -> Iterator[None]:
    before = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


class _Tracer(Tracer):
    def __init__(self, experiment: Experiment, draws: Draws, keeps_arguments: bool) -> None:
        super().__init__(torch.nn.Module, modules_in(experiment.module), experiment.project)
        self.draws, self.store = draws, experiment.store if keeps_arguments else None

    def around(self, call: TracedCall, run: Callable[[], Any], args: Any, kwargs: Any) -> Any:
        if self.store and call.number < _MOST_REPEATED_CALLS:
            with suppress(Refusal):
                call.arguments = encode_arguments(args, kwargs, self.store)
        before = self.draws.mark()
        output = run()
        call.is_random = self.draws.mark() != before
        return output
