"""Parameter groups and per-parameter state: the base of every optimizer."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from mindspore import Tensor, ops

from ..training.grad_mode import no_grad
from ..training.gradients import clear_grads

Group = dict[str, Any]
State = dict[str, Any]


class _Required:
    def __repr__(self) -> str:
        return "<required parameter>"


# The default of an option that every group must set.
required = _Required()


class Optimizer:
    """A subclass defines `step`, which reads `param_groups` and keeps what it needs in `state`."""

    def __init__(self, params: Iterable[Any], defaults: Group) -> None:
        if isinstance(params, Tensor):
            raise TypeError("an optimizer takes an iterable of tensors or of dicts, not a tensor")
        self.defaults = defaults
        self.state: dict[Any, Any] = defaultdict(dict)
        self.param_groups: list[Group] = []
        groups = list(params)
        if not groups:
            raise ValueError("optimizer got an empty parameter list")
        for group in groups if isinstance(groups[0], dict) else [{"params": groups}]:
            self.add_param_group(group)

    def step(self, closure: Any = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define step()")

    def zero_grad(self, set_to_none: bool = True) -> None:
        clear_grads(parameters_of(self), set_to_none)

    # Bundled only with: for_each, for_each_
    @staticmethod
    def _group_tensors_by_device_and_dtype(
        lists: list[list[Any]], with_indices: bool = False
    ) -> dict[Any, tuple[list[list[Any]], list[int]]]:
        """For subclasses that update whole lists of tensors, as PyTorch's own optimizers do."""
        positions = defaultdict(list)
        for position, tensor in enumerate(lists[0]):
            positions[None, tensor.dtype].append(position)
        return {
            key: (
                [[each[i] for i in at] if each else [] for each in lists],
                at if with_indices else [],
            )
            for key, at in positions.items()
        }

    def add_param_group(self, param_group: Group) -> None:
        params = param_group["params"]
        if isinstance(params, set):
            raise TypeError("the parameters of a group need an order, and a set has none")
        params = [params] if isinstance(params, Tensor) else list(params)
        if params and all(isinstance(item, tuple) for item in params):
            param_group["param_names"] = [name for name, _ in params]
            params = [parameter for _, parameter in params]
        taken = set(map(id, parameters_of(self)))
        for parameter in params:
            if not isinstance(parameter, Tensor):
                raise TypeError(f"only tensors can be optimized, not {type(parameter).__name__}")
            if not parameter._is_leaf:
                raise ValueError("cannot optimize a tensor that is computed from others")
            if id(parameter) in taken:
                raise ValueError("some parameters appear in more than one parameter group")
        param_group["params"] = params
        for name, default in self.defaults.items():
            param_group.setdefault(name, default)
            # Bundled only with: required
            if param_group[name] is required:
                raise ValueError(f"a parameter group does not set the required option {name}")
        self.param_groups.append(param_group)

    def state_dict(self) -> dict[str, Any]:
        """The state and the groups, with each parameter replaced by its position."""
        positions: dict[int, int] = {}
        for position, parameter in enumerate(parameters_of(self)):
            positions.setdefault(id(parameter), position)
        return {
            "state": {positions.get(id(key), key): value for key, value in self.state.items()},
            "param_groups": [
                {**group, "params": [positions[id(p)] for p in group["params"]]}
                for group in self.param_groups
            ],
        }

    @no_grad()
    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        saved = copy.deepcopy(state_dict["param_groups"])
        sizes = [len(group["params"]) for group in self.param_groups]
        if [len(group["params"]) for group in saved] != sizes:
            raise ValueError(f"the saved parameter groups do not have this optimizer's {sizes=}")
        positions = (position for group in saved for position in group["params"])
        parameters = dict(zip(positions, parameters_of(self)))
        state: dict[Any, Any] = defaultdict(dict)
        for key, value in state_dict["state"].items():
            parameter = parameters.get(key)
            state[key if parameter is None else parameter] = _restored(value, parameter)
        groups = [
            {**self.defaults, **new, "params": old["params"]}
            for old, new in zip(self.param_groups, saved)
        ]
        self.__setstate__({"state": state, "param_groups": groups})

    def __getstate__(self) -> dict[str, Any]:
        return {"defaults": self.defaults, "state": self.state, "param_groups": self.param_groups}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for index, group in enumerate(self.param_groups):
            lines.append(f"Parameter Group {index}")
            lines += [f"    {key}: {group[key]}" for key in sorted(group) if key != "params"]
        return "\n".join([*lines, ")"])


def parameters_of(optimizer: Optimizer) -> list[Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def _restored(value: Any, parameter: Tensor | None) -> Any:
    """A copy of saved state, in the dtype of its parameter."""
    if isinstance(value, Tensor):
        follows = parameter is not None and value.is_floating_point()
        return ops.deepcopy(value.astype(parameter.dtype) if follows else value)  # type: ignore[union-attr]
    if isinstance(value, dict):
        return {k: _restored(v, None if k == "step" else parameter) for k, v in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(_restored(item, parameter) for item in value)
    return value
