"""The PyTorch side's one job: build the model, run it, and record what the port must match."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import torch

from ..importing import evaluator
from ..journal import Journal, summary_of
from ..nested_values import Refusal, Value, decode_arguments, encode_arguments
from ..schema import Arguments, Call, Pass, Recording, Trial
from ..store import Store
from ..tracing import Project, TracedCall
from .torch_draws import seed_everything
from .torch_state import (
    Snapshot,
    calibrate,
    export_weights,
    load_checkpoint,
    make_informative,
    modules_in,
    tensors_in,
)
from .torch_trials import Experiment, Observation, to_tensor, trial_of

_NAMES = {"torch": torch, "nn": torch.nn, "F": torch.nn.functional}


def record(job: dict[str, Any], journal: Journal) -> None:
    store, project = Store(job["store"]), Project(job["target"]["root"])
    with suppress(AttributeError):  # its fast path fills padded positions with zeros
        torch.backends.mha.set_fastpath_enabled(False)
    journal.enter("importing")
    seed_everything(job["seed"])
    build = evaluator(job["target"], _NAMES)
    journal.enter("making the inputs")
    arguments = _arguments(job, store)
    journal.enter("building")
    with project.noting_origins(torch.nn.Module):
        model = _built(build, job["seed"])

    def run(module: Any = model) -> None:
        args, kwargs = decode_arguments(
            arguments, [to_tensor(x, store) for x in arguments["tensors"]]
        )
        module(*args, **kwargs)

    journal.enter("running", "eval")
    is_lazy = _makes_weights_when_called(model, run)
    make_informative(model)
    notes = []
    if job["checkpoint"] is None:
        calibrate(model, run)
    else:
        journal.enter("loading the checkpoint")
        notes = load_checkpoint(model, job["checkpoint"], store)
    journal.enter("building")
    recording: Recording = {
        "torch_version": str(torch.__version__),
        "is_detailed": job["detailed"],
        "is_lazy": is_lazy,
        "arguments": arguments,
        "weights": export_weights(model, lambda: _built(build, job["seed"] + 1), store),
        "places": {path: project.place(m, "forward") for path, m in modules_in(model).items()},
        "passes": [],
        "notes": notes,
    }
    whole = Experiment(Snapshot(model), model, arguments, False, store, project)
    whole.keeps_arguments = job["detailed"]
    _record_passes(whole, recording, job["inference"], journal)
    journal.save(recording)


def _built(build: Callable[[], Any], seed: int) -> Any:
    seed_everything(seed)
    model = build()
    if inspect.isclass(model) or inspect.isfunction(model):
        raise Refusal(
            f"the expression only names {model.__name__}; add the parentheses that call it"
        )
    if hasattr(model, "construct") and not isinstance(model, torch.nn.Module):
        raise Refusal("this is a MindSpore port; give the PyTorch source, and the port with --port")
    if not isinstance(model, torch.nn.Module):
        raise Refusal(f"the expression gives a {type(model).__name__}, not a Module")
    return model.cpu()


def _arguments(job: dict[str, Any], store: Store) -> Arguments:
    args: list[Any] = []
    kwargs: dict[str, Any] = {}
    for given in job["inputs"]:
        if "function" in given:
            value = evaluator(given["function"], {**_NAMES, "np": np})()
            value = value() if callable(value) else value
        else:
            value = to_tensor(given, store) if "array" in given else given["plain"]
        if given["name"]:
            kwargs[given["name"]] = value
        elif isinstance(value, Mapping):
            kwargs.update(value)
        else:
            args.extend(value if type(value) is tuple else [value])
    return encode_arguments(args, kwargs, store)


def _makes_weights_when_called(model: Any, run: Callable[[], None]) -> bool:
    def parameters() -> set[str]:
        found = ((name, role, torch.nn.parameter.is_lazy(x)) for name, role, x in tensors_in(model))
        return {name for name, role, is_lazy in found if role != "attribute" and not is_lazy}

    before = parameters()
    is_declared = any(torch.nn.parameter.is_lazy(x) for _, _, x in tensors_in(model))
    snapshot = None if is_declared else Snapshot(model)
    with torch.no_grad():
        model.eval()
        run()
    made = parameters() - before
    if snapshot and not made & dict(model.named_parameters()).keys():
        snapshot.restore(model)
        return False
    return True


def _record_passes(
    whole: Experiment, recording: Recording, inference: bool, journal: Journal
) -> None:
    passes, notes = recording["passes"], recording["notes"]
    if not inference:
        journal.enter("running", "train")
        try:
            passes.append(_record_pass(replace(whole, training=True), notes))
        except Exception as error:
            notes.append(f"Training mode is not compared, as PyTorch fails: {summary_of(error)}")
    # Gradients are taken once, in training mode if they can be compared there.
    gradients = not inference and (not passes or bool(passes[0]["unpinned"]))
    journal.enter("running", "eval")
    passes.insert(0, _record_pass(replace(whole, of_weights=gradients, of_inputs=gradients), notes))
    notes[:] = dict.fromkeys(notes)


def _record_pass(whole: Experiment, notes: list[str]) -> Pass:
    seen, refusal = whole.settle()
    phase: Literal["eval", "train"] = "train" if whole.training else "eval"
    if refusal:
        which = "Gradients of inputs" if whole.of_weights else "Gradients"
        notes.append(f"{which} are not compared, as PyTorch fails: {summary_of(refusal)}")
    if any(np.isnan(value.data).any() for value in seen.values["outputs"].values()):
        notes.append(f"PyTorch's {phase} outputs hold NaN, and those elements are not compared.")
    unpinned = sorted(set(seen.draws.unpinned))
    if not unpinned and not _same(seen.values["outputs"], whole.observe().values["outputs"]):
        unpinned = ["a generator of its own"]
    expected, modules = whole.expect(seen), modules_in(whole.module)
    positions = {call.key: position for position, call in enumerate(seen.calls)}
    calls: list[Call] = []
    for call in seen.calls:
        alone = _alone(whole, modules[call.path], call) if call.parent else None
        calls.append(
            {
                "path": call.path,
                "number": call.number,
                "parent": positions.get(call.parent.key) if call.parent else None,
                "site": call.site,
                "inputs": expected[call.key, "inputs"],
                "outputs": expected[call.key, "outputs"],
                "changed": expected[call.key, "changed"],
                "is_random": call.is_random,
                "arguments": call.arguments if alone else None,
                "alone": alone,
            }
        )
    return {
        "phase": phase,
        "whole": trial_of(seen, expected),
        "calls": calls,
        "pinned": sorted(seen.draws.pinned),
        "unpinned": unpinned,
    }


def _alone(whole: Experiment, module: Any, call: TracedCall) -> Trial | None:
    """None if the call depends on more than its arguments and its module's starting state."""
    if call.arguments is None:
        return None
    part = replace(whole, module=module, arguments=call.arguments, is_whole=False)
    part.of_inputs, part.keeps_arguments, part.written = part.of_weights, False, frozenset()
    try:
        seen: Observation = part.settle()[0]
    except Exception:
        return None
    if seen.draws.unpinned or not _same(call.outputs, seen.values["outputs"]):
        return None
    return trial_of(seen, part.expect(seen))


def _same(first: dict[str, Value], second: dict[str, Value]) -> bool:
    """Equal but for rounding, since a kernel's choice may depend on how its input is laid out."""

    def close(a: Value, b: Value) -> bool:
        if a.shape != b.shape or a.data.dtype.kind not in "fc":
            return np.array_equal(a.data, b.data)
        size = np.abs(a.data[np.isfinite(a.data)]).max(initial=0)
        return np.allclose(a.data, b.data, rtol=0, atol=1e-3 * size, equal_nan=True)

    return first.keys() == second.keys() and all(close(first[k], second[k]) for k in first)


JOBS = {"record": record}
