"""A layer's tensor, computed on every read by a chain of cells from a stored original."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import mindspore as ms
from mindspore import Parameter, Tensor, nn, ops

from ...core.cell import Cell, adopt, compile_time_property, is_buffer
from ...core.overwriting import overwrite
from ..layers.containers import ModuleDict
from .derived_weights import derive, underive

__all__ = [
    "ParametrizationList",
    "is_parametrized",
    "register_parametrization",
    "remove_parametrizations",
    "type_before_parametrizations",
]


class ParametrizationList(Cell):
    """The chain and its `original`, or `original0` and so on if the first cell takes several."""

    def __init__(self, first: nn.Cell, original: Parameter) -> None:
        super().__init__()
        self.append(first)
        stored = self._inverted(original)
        self.is_tensor = isinstance(stored, Tensor)
        parts = [stored] if self.is_tensor else list(stored)
        self.ntensors = len(parts)
        self._names = (
            ("original",) if self.is_tensor else tuple(f"original{i}" for i in range(len(parts)))
        )
        for name, part in zip(self._names, parts):
            if self.is_tensor and part.shape == original.shape:
                kept = overwrite(original, part)  # An optimizer may hold it.
            else:
                kept = Parameter(part, requires_grad=original.requires_grad)
            if is_buffer(original):
                self.register_buffer(name, kept)
            else:
                self.insert_param_to_cell(name, kept)

    def __len__(self) -> int:
        return len(self._cells)

    def __iter__(self) -> Iterator[nn.Cell]:
        return iter(list(self._chain))

    def __getitem__(self, index: int) -> nn.Cell:
        return list(self)[index]

    @compile_time_property
    def _chain(self) -> list[nn.Cell]:
        return list(self._cells.values())

    def append(self, parametrization: nn.Cell) -> None:
        self.insert_child_to_cell(str(len(self)), parametrization)

    def construct(self) -> Tensor:
        value = self._chain[0](*[getattr(self, name) for name in self._names])
        for step in self._chain[1:]:
            value = step(value)
        return value

    def right_inverse(self, value: Tensor) -> None:
        """Set the original so that the chain gives `value`."""
        for step in self:
            if not hasattr(step, "right_inverse"):
                raise RuntimeError(f"{type(step).__name__} has no right_inverse to assign through")
        stored = self._inverted(value)
        for name, part in zip(self._names, [stored] if self.is_tensor else stored):
            overwrite(getattr(self, name), part)

    def _inverted(self, value: Any) -> Any:
        with ms._no_grad():
            for step in reversed(list(self)):
                if hasattr(step, "right_inverse"):
                    with contextlib.suppress(NotImplementedError):
                        value = step.right_inverse(value)
        return value


def register_parametrization(
    module: nn.Cell, tensor_name: str, parametrization: nn.Cell, unsafe: bool = False
) -> nn.Cell:
    parametrization.set_train(module.get_flags().get("training", True))
    if is_parametrized(module, tensor_name):
        chain = module.parametrizations[tensor_name]
        before: Any = None if unsafe else chain.construct()
        chain.append(parametrization)
    else:
        members = module._params if tensor_name in module._params else module._buffers
        before = members.get(tensor_name)
        if before is None:
            raise ValueError(f"{type(module).__name__} has no parameter or buffer '{tensor_name}'")
        chain = ParametrizationList(parametrization, before)
        del members[tensor_name]
        _install(module, tensor_name, chain)
    if not unsafe:
        after = chain.construct()
        if (after.shape, after.dtype) != (before.shape, before.dtype):
            raise ValueError("a parametrization may change shape or dtype only with unsafe=True")
    return module


def _install(module: nn.Cell, name: str, chain: ParametrizationList) -> None:
    if not is_parametrized(module):
        module.parametrizations = ModuleDict()
    module.parametrizations[name] = chain

    def read(self: nn.Cell) -> Tensor:
        return self.parametrizations[name]()

    def write(self: nn.Cell, value: Tensor) -> None:
        self.parametrizations[name].right_inverse(value)

    derive(module, name, property(read, write))


def is_parametrized(module: nn.Cell, tensor_name: str | None = None) -> bool:
    chains = module._cells.get("parametrizations") or ()
    return len(chains) > 0 if tensor_name is None else tensor_name in chains


def remove_parametrizations(
    module: nn.Cell, tensor_name: str, leave_parametrized: bool = True
) -> nn.Cell:
    """Make the tensor an ordinary one again, with its current value or else its original's."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"'{tensor_name}' of {type(module).__name__} is not parametrized")
    chain = module.parametrizations[tensor_name]
    if not (chain.is_tensor or leave_parametrized):
        raise ValueError("a tensor with several originals cannot be left as one of them")
    kept = getattr(chain, chain._names[0])
    was_buffer = is_buffer(kept)
    if leave_parametrized:
        value = ops.stop_gradient(chain.construct())
        fits = chain.is_tensor and value.shape == kept.shape
        kept = (
            overwrite(kept, value) if fits else Parameter(value, requires_grad=kept.requires_grad)
        )
    underive(module, tensor_name)
    del module.parametrizations[tensor_name]
    if not is_parametrized(module):
        del module.parametrizations
    if was_buffer:
        module.register_buffer(tensor_name, kept)
    else:
        module.insert_param_to_cell(tensor_name, kept)
    adopt(module)
    return module


def type_before_parametrizations(module: nn.Cell) -> type:
    return next(cls for cls in type(module).__mro__ if "_derived_members" not in vars(cls))
