"""Finds the PyTorch program's models, weights and buffers, and names them after its variables."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import torch

from ...members import join, modules_under, plain_attributes
from ..observer import Observer
from ..schema import Model, Role, Slot
from ..variables import Variables, items_of
from ..weights import SAMPLE_SIZE
from .origins import Origins


class Found(NamedTuple):
    name: str
    slot: Slot
    holder: Any
    tensor: Any


class Census:
    def __init__(self, observer: Observer, origins: Origins) -> None:
        self.observer, self.origins = observer, origins
        self._room: int = observer.job["room"]  # numbers that may still be stored in full
        self._trees: dict[str, dict[str, Any]] = {}
        self._attributes: set[str] = set()

    def models(self) -> Iterator[Model]:
        """Those that are new, or have new submodules."""
        observer = self.observer
        self._variables = Variables(observer.project, innermost_first=False)
        self._reachable = list(self._variables.reachable())
        names = {id(value): path for path, value in self._reachable}
        for label in list(observer.models):
            yield from self._claim(label, observer.models[label])
        for module in observer.strangers():
            tree = modules_under(module, torch.nn.Module).values()
            if any(id(x) not in observer.paths and (x._parameters or x._buffers) for x in tree):
                name = names.get(id(module), type(module).__name__)
                labels = (f"{name}#{n}" if n > 1 else name for n in itertools.count(1))
                label = next(label for label in labels if label not in observer.models)
                observer.models[label] = module
                yield from self._claim(label, module)

    def tensors(self) -> list[Found]:
        known = {id(weight.tensor()) for weight in self.observer.weights.values()}
        found: dict[int, Found] = {}
        for label, tree in self._trees.items():
            for path, role, tensor in _tensors_in(tree):
                name = f"{label}.{path}"
                if id(tensor) in found and found[id(tensor)].slot["label"] == label:
                    found[id(tensor)].slot["paths"].append(path)
                elif not (id(tensor) in known or id(tensor) in found or name in self._attributes):
                    slot = self._slot("model", label, path, role, tensor)
                    if role != "attribute" or slot["is_drawn"]:
                        found[id(tensor)] = Found(name, slot, self.observer.models[label], tensor)
                        self._attributes |= {name} if role == "attribute" else set()
        return self._with_room([*found.values(), *self._in_variables(list(found.values()))])

    def held_by(self, groups: list[dict[str, Any]], label: str) -> list[Found]:
        """An optimizer's weights that belong to no module."""
        held, known = [x for group in groups for x in group["params"]], self.observer.by_tensor()
        return self._with_room(
            [
                Found(f"{label}'s weight {n}", self._slot("optimizer", label, n, None, x), held, x)
                for n, x in enumerate(held)
                if id(x) not in known and _has_values(x)
            ]
        )

    def _claim(self, label: str, model: Any) -> Iterator[Model]:
        paths, project = self.observer.paths, self.observer.project
        tree, places = {}, {}
        for path, module in modules_under(model, torch.nn.Module).items():
            name = join(label, path)
            if id(module) not in paths:
                paths[id(module)], places[name] = (name, module), project.place(module, "forward")
            if paths[id(module)][0] == name:
                tree[path] = module
        self._trees[label] = tree
        if places:
            yield {"label": label, "kind": type(model).__name__, "places": places}

    def _in_variables(self, new: list[Found]) -> Iterator[Found]:
        """Copies of a model's weights, as an average keeps; and weights, if no module has any."""
        weights = self.observer.weights
        old = [(weight.slot, weight.tensor()) for weight in weights.values()]
        tracked = [(s, x) for s, x in (*old, *((x.slot, x.tensor) for x in new)) if x is not None]
        memories = {x.untyped_storage().data_ptr() for _, x in tracked}
        layouts = [
            [x.shape for s, x in tracked if s["label"] == label and s["role"] in roles]
            for label in self._trees
            for roles in (
                ("parameter",),
                ("parameter", "frozen"),
                ("parameter", "frozen", "buffer"),
            )
        ]
        has_modules = any(s["role"] == "parameter" and s["holder"] == "model" for s, _ in tracked)
        for label, value in [("", self._variables.names), *self._reachable]:
            items = [(key, x) for key, x in items_of(value) if _has_values(x)]
            is_copy = len(items) > 1 and [x.shape for _, x in items] in layouts
            for key, tensor in items if is_copy or not has_modules else ():
                is_weight = tensor.requires_grad and tensor.is_leaf
                name, memory = (
                    f"{label or 'variables'}[{key!r}]",
                    tensor.untyped_storage().data_ptr(),
                )
                if is_weight or (is_copy and tensor.grad_fn is None):
                    if name not in weights and memory not in memories:
                        memories.add(memory)
                        role: Role = "parameter" if is_weight else "copy"
                        yield Found(
                            name, self._slot("variable", label, key, role, tensor), value, tensor
                        )

    def _slot(
        self,
        holder: Literal["model", "optimizer", "variable"],
        label: str,
        path: Any,
        role: Role | None,
        tensor: Any,
    ) -> Slot:
        return {
            "holder": holder,
            "label": label,
            "paths": [str(path)],
            "shape": list(tensor.shape),
            "role": role or "parameter",
            "is_drawn": self.origins.is_drawn(tensor),
            "is_sampled": False,
        }

    def _with_room(self, found: list[Found]) -> list[Found]:
        """Each step stores a weight and its gradient."""
        steps = self.observer.job["limit"]
        copies = {"parameter": 2 * steps + 1, "attribute": 1}
        needed = sum(x.tensor.numel() * copies.get(x.slot["role"], steps + 1) for x in found)
        if needed <= self._room:
            self._room -= needed
            return found
        for _, slot, _, tensor in found:
            # Nothing marks the time between such a weight's update and its next use.
            is_loose = (slot["holder"], slot["role"]) == ("variable", "parameter")
            slot["is_sampled"] = tensor.numel() > SAMPLE_SIZE and not is_loose
        return found


def _tensors_in(tree: dict[str, Any]) -> Iterator[tuple[str, Role, Any]]:
    for path, module in tree.items():
        for name, tensor in module._parameters.items():
            if _has_values(tensor):
                yield join(path, name), "parameter" if tensor.requires_grad else "frozen", tensor
        for name, tensor in module._buffers.items():
            if _has_values(tensor):
                yield join(path, name), "buffer", tensor
        for name, tensor in plain_attributes(module):
            if _has_values(tensor) and tensor.grad_fn is None:
                yield join(path, name), "attribute", tensor


def _has_values(value: Any) -> bool:
    """A lazy layer's weights have none until its first call."""
    if not issubclass(type(value), torch.Tensor) or torch.nn.parameter.is_lazy(value):
        return False
    return bool(value.layout == torch.strided and value.numel() and not value.is_meta)
