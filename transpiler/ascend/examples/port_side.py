"""Runs the cases' ports in turn, from a copy of this package. Each leaves a file beside itself."""

from __future__ import annotations

import gc
import importlib
import json
import sys
from pathlib import Path
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

from ...verify.runners.devices import check_stand_ins, use_device
from ...verify.runners.nested_values import Refusal
from .inputs import INPUTS
from .results import GRADIENT, RESULT, WEIGHT, Arrays, named_arrays


def main() -> None:
    """Prints each case's key before it starts, so that a crash can be laid at its door."""
    folder, device, mode = Path(sys.argv[1]), *sys.argv[2:]
    try:
        use_device(device)
    except Refusal as refusal:
        sys.exit(str(refusal))
    ms.set_context(mode=ms.GRAPH_MODE if mode == "graph" else ms.PYNATIVE_MODE)
    sys.path.insert(0, str(folder))
    for job in json.load(sys.stdin):
        print(f"\n{job['key']}", flush=True)
        gc.freeze()  # MindSpore collects garbage after every compilation
        try:
            found = _run(job, folder)
            check_stand_ins(device)
        except Exception as error:
            text = " ".join(str(error).strip().splitlines()[:3])
            found = {"error": np.array(f"{type(error).__name__}: {text[:400]}")}
        np.savez(folder / f"{job['key']}.{mode}.npz", **found)


def _run(job: dict[str, Any], folder: Path) -> Arrays:
    net = importlib.import_module(f"case_{job['key']}").Net().set_train(job["training"])
    with np.load(folder / f"{job['key']}.npz") as recorded:
        state = {k[len(WEIGHT) :]: recorded[k] for k in recorded if k.startswith(WEIGHT)}
        wanted = [key[len(GRADIENT) :] for key in recorded if key.startswith(GRADIENT)]

    def fresh_inputs() -> list[Tensor]:
        net.load_state_dict({name: Tensor(array) for name, array in state.items()})
        return [Tensor(INPUTS[name].copy()) for name in job["inputs"]]

    found = dict(named_arrays(net(*fresh_inputs())[0], _array, RESULT))
    if wanted:
        names = [name for name in job["inputs"] if name in wanted]
        weights = {name: weight for name, weight in net.parameters_and_names() if name in wanted}
        positions = tuple(map(job["inputs"].index, names))
        gradients = ms.grad(_WeightedSum(net), positions or None, list(weights.values()) or None)
        arrays = [array for _, array in named_arrays(gradients(*fresh_inputs()), _array, "")]
        found.update(zip((GRADIENT + name for name in [*names, *weights]), arrays))
    return found


def _array(tensor: Tensor) -> Any:
    return (tensor.float() if tensor.dtype == ms.bfloat16 else tensor).asnumpy()


class _WeightedSum(nn.Cell):
    def __init__(self, net: nn.Cell) -> None:
        super().__init__(auto_prefix=False)
        self.net = net

    def construct(self, *inputs: Tensor) -> Tensor:
        # An example may change its inputs in place.
        return _weighted_sum(self.net(*[x * 1 if x.is_floating_point() else x for x in inputs]))


def _weighted_sum(value: Any) -> Any:
    if isinstance(value, (tuple, list, dict)):
        total = 0
        for item in list(value.values()) if isinstance(value, dict) else value:
            total = total + _weighted_sum(item)
        return total
    if not (isinstance(value, Tensor) and value.is_floating_point()):
        return 0
    if ops.isconstant(value.shape) and 0 in value.shape:
        return 0
    flat = value.float().reshape(-1)
    return (flat * (ops.cos(ops.cumsum(ops.ones_like(flat), 0)) + 2)).sum()
