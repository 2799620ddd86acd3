"""Records what each case computes. It is PyTorch code, and its port records the other side."""

import inspect
import json
import os
import random
import sys
import time
import traceback
import warnings
from collections.abc import Mapping
from importlib import import_module

import numpy as np
import torch

MOST_VALUES = 20_000  # of one gradient, evenly spread


def tensors_in(value, name=""):
    if isinstance(value, torch.Tensor):
        yield name, value
    elif isinstance(value, (Mapping, list, tuple)):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from tensors_in(item, f"{name}.{key}")


def array_of(tensor: torch.Tensor):
    return np.array(tensor.detach().numpy())


def call(model, arguments):
    torch.manual_seed(1)
    np.random.seed(1)
    return model(**arguments) if isinstance(arguments, dict) else model(*arguments)


def livelier(state):
    """Zeros and tiny scales, as many models start with, would hide whole branches."""
    rng = np.random.default_rng(0)
    for name, weight in state:
        values = array_of(weight)
        if values.size and values.std() == 0:
            spread = 0.2 if values.size == max(values.shape, default=1) else 0.02
            yield (
                name,
                torch.tensor(values + rng.normal(0, spread, values.shape), dtype=weight.dtype),
            )


def nudged(state, seed):
    rng = np.random.default_rng(seed)
    for name, weight in state:
        factors = 1 + 3e-7 * rng.standard_normal(tuple(weight.shape), np.float32)
        yield name, weight.detach() * torch.tensor(factors, dtype=weight.dtype)


def observe(model: torch.nn.Module, arguments, is_frozen):
    """With `is_frozen`, batch normalisation uses its stored statistics in training too."""
    model.eval()
    with torch.no_grad():
        found = {f"outputs/{k}": array_of(t) for k, t in tensors_in(call(model, arguments))}
    model.train()
    for layer in model.modules():
        if is_frozen and hasattr(layer, "running_mean"):
            layer.eval()
    model.zero_grad()
    loss = 0
    for name, output in tensors_in(call(model, arguments)):
        values = found[f"training outputs/{name}"] = array_of(output)
        if values.dtype.kind == "f":
            pattern = np.cos(np.arange(values.size) * 2.4).reshape(values.shape)
            loss = loss + (output * torch.tensor(pattern, dtype=output.dtype)).sum()
    loss.backward()
    for name, weight in model.named_parameters():
        if weight.grad is not None:
            values = array_of(weight.grad).ravel()
            found[f"gradients/{name}"] = values[:: values.size // MOST_VALUES * 2 + 1].copy()
    for name, buffer in model.named_buffers():
        found[f"buffers/{name}"] = array_of(buffer)
    return found


def seeded(build, **options):
    torch.manual_seed(0)
    random.seed(0)
    np.random.seed(0)
    return build(**options)


def note_noise(found, name, values):
    is_alike = name in found and values.shape == found[name].shape
    change = np.nan_to_num(values.astype(float) - found[name]) if is_alike else np.inf
    noise = np.linalg.norm(np.ravel(change))
    found[f"noise of {name}"] = max(noise, found.get(f"noise of {name}", 0))


def record(build, stem, side, is_frozen, nudges):
    built, trials = seeded(build), range(nudges if side == "pytorch" else 0)
    if isinstance(built, dict):
        found = {f"outputs/{name}": array_of(tensor) for name, tensor in tensors_in(built)}
        for trial in trials if "nudge" in inspect.signature(build).parameters else ():
            for name, tensor in tensors_in(seeded(build, nudge=1 + 1.2e-7 * (trial + 1))):
                note_noise(found, f"outputs/{name}", array_of(tensor))
        np.savez(f"{stem}.{side}.npz", **found)
        return
    model, arguments = built
    found = {
        f"initial weights/{name}": array_of(weight).ravel()[-100:].copy()
        for name, weight in model.named_parameters()
    }
    if side == "pytorch":
        state = model.state_dict()  # which also holds each layer's version
        state.update(livelier(model.named_parameters()))
        torch.save(state, f"{stem}.pt")
    model.load_state_dict(torch.load(f"{stem}.pt"))
    found.update(observe(model, arguments, is_frozen))
    for trial in trials:
        model.load_state_dict(state := torch.load(f"{stem}.pt"))
        state.update(nudged(model.named_parameters(), trial))
        model.load_state_dict(state)
        for name, values in observe(model, arguments, is_frozen).items():
            note_noise(found, name, values)
    np.savez(f"{stem}.{side}.npz", **found)


def answer(cases, name, folder, side):
    if not name:
        return {"cases": list(cases)}
    start = time.process_time()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            case, *flags = name.split("+")
            nudges = 8 if "again" in flags else 1
            record(cases[case], os.path.join(folder, name), side, "frozen" in flags, nudges)
        except Exception as error:
            print(f"--- {name}", traceback.format_exc(), file=sys.stderr, flush=True)
            return {"error": f"{type(error).__name__}: {' '.join(str(error).split())[:160]}"}
    said = {str(each.message)[:160] for each in caught if each.category is RuntimeWarning}
    return {"warnings": sorted(said), "seconds": round(time.process_time() - start, 1)}


if __name__ == "__main__":
    suite, side = import_module(sys.argv[1]), globals()["SIDE"]
    for line in sys.stdin:
        print(
            "\nanswer", json.dumps(answer(suite.CASES, line.strip(), sys.argv[2], side)), flush=True
        )
