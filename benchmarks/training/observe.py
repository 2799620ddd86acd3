"""Runs one training script with shared random draws and initial weights, and records it.

parity.py starts this in the script's folder, once for each framework. The script is not edited:
the random functions, the models' calls and the backward pass are wrapped from outside.
"""

from __future__ import annotations

import argparse
import importlib
import pickle
import runpy
import sys
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

TORCHVISION_IMPORT = Path(__file__).parents[2] / "tests/parity/torchvision_import.py"


class Observer:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.given = pickle.loads(options.start.read_bytes())["initial"] if options.start else None
        self.record: dict[str, Any] = {"initial": [], "losses": []}
        self.streams: dict[Any, np.random.Generator] = {}
        self.seen: dict[int, Any] = {}
        self.models: list[Any] = []
        self.depth = 0

    def stream(self, *key: Any) -> np.random.Generator:
        """Each kind and shape of draw has its own, so that initialisation shifts no other."""
        return self.streams.setdefault(key, np.random.default_rng(zlib.crc32(repr(key).encode())))

    def normal(self, *size: Any, **_: Any) -> np.ndarray:
        shape = tuple(size[0]) if size and not isinstance(size[0], int) else size
        return self.stream("normal", shape).standard_normal(shape, np.float32)

    def integers(self, *args: Any, **_: Any) -> np.ndarray:
        return self.stream("integers").integers(*args[:-1], size=args[-1])

    def mask(self, shape: Iterable[int], p: float) -> np.ndarray:
        shape = tuple(shape)
        return (self.stream("mask", shape).random(shape) >= p).astype(np.float32) / (1 - p)

    def shuffled(self, sampler: Any) -> Any:
        return iter(self.stream("order").permutation(len(sampler)).tolist())

    def meet(self, parameters: Iterable[Any], write: Callable[[Any, np.ndarray], Any]) -> None:
        """Record or set the weights that are new, until the first backward pass."""
        for parameter in parameters:
            if id(parameter) in self.seen or self.record["losses"]:
                continue
            self.seen[id(parameter)] = parameter
            if self.given is not None:
                value = self.given[len(self.record["initial"])]
                if self.options.perturb:
                    random = self.stream("perturbation", self.options.perturb)
                    value = value * (1 + 1e-6 * random.standard_normal(value.shape, np.float32))
                write(parameter, value)
            self.record["initial"].append(_array(parameter))

    def watch_calls(self, base: type, on_first_call: Callable[[Any], None]) -> None:
        """Find the models: the modules that the script calls itself."""
        call = base.__call__

        def watched(model: Any, *args: Any, **kwargs: Any) -> Any:
            if self.depth == 0 and all(model is not known for known in self.models):
                self.models.append(model)
                on_first_call(model)
            self.depth += 1
            try:
                return call(model, *args, **kwargs)
            finally:
                self.depth -= 1

        base.__call__ = watched

    def note(self, loss: Any) -> None:
        if len(self.record["losses"]) < self.options.passes:
            self.record["losses"].append(loss.item())
        else:
            self.finish()

    def finish(self) -> None:
        if "final" not in self.record:
            # A model that only a graph calls is known by its parameters alone.
            weights = dict(enumerate(self.seen.values()))
            states = filter(None, [weights, *(model.state_dict() for model in self.models)])
            self.record["final"] = [{k: _array(v) for k, v in s.items()} for s in states]


def _array(tensor: Any) -> np.ndarray:
    return np.array(tensor.asnumpy() if hasattr(tensor, "asnumpy") else tensor.detach().numpy())


def _after(owner: Any, name: str, follow: Callable[..., Any]) -> None:
    """Have `follow` see the first argument after each call of `owner.name`, if that exists."""
    original = getattr(owner, name, None)

    def both(first: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(first, *args, **kwargs)
        follow(first)
        return result

    if original is not None:
        setattr(owner, name, both)


def _optimized(optimizer: Any) -> list[Any]:
    return [weight for group in optimizer.param_groups for weight in group["params"]]


def watch_pytorch(observer: Observer) -> None:
    import torch

    runpy.run_path(str(TORCHVISION_IMPORT))["import_torchvision"]()
    torch.manual_seed(0)

    def write(parameter: Any, value: np.ndarray) -> None:
        parameter.data.copy_(torch.from_numpy(value))

    def dropout(x: Any, p: float = 0.5, training: bool = True, inplace: bool = False) -> Any:
        return x * torch.from_numpy(observer.mask(x.shape, p)) if training and p else x

    torch.randn = lambda *size, **_: torch.from_numpy(observer.normal(*size))
    torch.randn_like = lambda x: torch.randn(x.shape)
    torch.randint = lambda *args: torch.from_numpy(observer.integers(*args))
    torch.nn.functional.dropout = dropout
    torch.utils.data.RandomSampler.__iter__ = lambda sampler: observer.shuffled(sampler)
    observer.watch_calls(torch.nn.Module, lambda model: observer.meet(model.parameters(), write))
    _after(torch.optim.Optimizer, "__init__", lambda made: observer.meet(_optimized(made), write))
    _after(torch.Tensor, "backward", observer.note)


def watch_mindspore(observer: Observer) -> None:
    sys.modules.update(dict.fromkeys(["torch", "torchvision", "ms_port"]))
    import mindspore as ms
    from mindspore import nn, ops

    support = importlib.import_module("ms_support")
    value_and_grad = ms.value_and_grad

    def meet(parameters: Iterable[Any]) -> None:
        observer.meet(parameters, lambda p, value: ops.assign(p, ms.Tensor(value)))

    def dropout(x: Any, p: float = 0.5, training: bool = True) -> Any:
        return x * ms.Tensor(observer.mask(x.shape, p)) if training and p else x

    def noting(function: Any, position: Any, weights: Any, has_aux: bool = False) -> Any:
        meet(weights)
        inner = value_and_grad(function, position, weights, has_aux=has_aux)

        def call(*args: Any) -> Any:
            value, gradients = inner(*args)
            observer.note(value[0] if has_aux else value)
            return value, gradients

        return call

    ops.randn = lambda *size, **_: ms.Tensor(observer.normal(*size))
    ops.randn_like = lambda x, **_: ops.randn(x.shape)
    support.randint = lambda *args: ms.Tensor(observer.integers(*args))
    if observer.options.graph:
        ms.set_context(mode=ms.GRAPH_MODE)
    else:
        ops.dropout = dropout
        nn.Dropout.construct = lambda layer, x: dropout(x, layer.p, layer.training)
    if {"Loader", "DataLoader"} & set(dir(getattr(support, "data", None))):
        samplers = importlib.import_module("ms_support.data")
        samplers.RandomSampler.__iter__ = lambda sampler: observer.shuffled(sampler)
    if hasattr(support, "optim"):
        optim = importlib.import_module("ms_support.optim")
        _after(optim.Optimizer, "__init__", lambda made: meet(_optimized(made)))
    observer.watch_calls(nn.Cell, lambda model: meet(model.get_parameters()))
    _after(support, "backward", observer.note)
    ms.value_and_grad = noting


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--start", type=Path, help="a record whose initial weights to use")
    parser.add_argument("--perturb", type=int, help="a seed for 1e-6 of noise on those weights")
    parser.add_argument("--passes", type=int, required=True, help="backward passes to record")
    parser.add_argument("--graph", action="store_true")
    parser.add_argument("framework", choices=["pytorch", "mindspore"])
    parser.add_argument("record", type=Path)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    observer = Observer(parser.parse_args())
    sys.path[0], sys.argv = str(Path.cwd()), observer.options.command
    (watch_pytorch if observer.options.framework == "pytorch" else watch_mindspore)(observer)
    runpy.run_path(sys.argv[0], run_name="__main__")
    observer.finish()
    observer.options.record.write_bytes(pickle.dumps(observer.record))


if __name__ == "__main__":
    main()
