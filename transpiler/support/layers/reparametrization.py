"""Weight and spectral normalisation: a layer's weight, computed from other parameters.

A graph cannot assign an attribute before each call, so the weight becomes a property of a
subclass that is made for that one layer.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mindspore import Parameter, Tensor, nn, ops

from .. import init
from ..cell import Cell, adopt, make_buffer, properties_of
from ..training.engine import compiling
from .containers import ModuleDict
from .convolution import ConvTransposeNd

__all__ = [
    "parametrized_weight_norm",
    "remove_spectral_norm",
    "remove_weight_norm",
    "spectral_norm",
    "weight_norm",
]


def weight_norm(module: nn.Cell, name: str = "weight", dim: int | None = 0) -> nn.Cell:
    """Replace a weight by its length, `weight_g`, and its direction, `weight_v`."""
    length, direction, axes = _split(_take_parameter(module, name), dim)
    module.insert_param_to_cell(name + "_g", length)
    module.insert_param_to_cell(name + "_v", direction)

    def normalized(self: nn.Cell) -> Tensor:
        return _join(getattr(self, name + "_g"), getattr(self, name + "_v"), axes)

    return _derive(module, name, normalized)


def parametrized_weight_norm(module: nn.Cell, name: str = "weight", dim: int | None = 0) -> nn.Cell:
    """`weight_norm` under its newer keys, `parametrizations.weight.original0` and `original1`."""
    parts = Cell()
    parts.original0, parts.original1, axes = _split(_take_parameter(module, name), dim)
    if not hasattr(module, "parametrizations"):
        module.parametrizations = ModuleDict()
    module.parametrizations[name] = parts

    def normalized(self: nn.Cell) -> Tensor:
        held = self.parametrizations[name]
        return _join(held.original0, held.original1, axes)

    def accept_older_keys(_cell: nn.Cell, state: dict[str, Any], prefix: str, *_: Any) -> None:
        for number, key in enumerate((f"{prefix}{name}_g", f"{prefix}{name}_v")):
            if key in state:
                state[f"{prefix}parametrizations.{name}.original{number}"] = state.pop(key)

    module.register_load_state_dict_pre_hook(accept_older_keys)
    return _derive(module, name, normalized)


def spectral_norm(
    module: nn.Cell,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> nn.Cell:
    """Divide a weight by its largest singular value, whose estimate each training call refines."""
    if dim is None:
        dim = 1 if isinstance(module, ConvTransposeNd) else 0
    weight = _take_parameter(module, name)
    module.insert_param_to_cell(name + "_orig", weight)
    for suffix, size in zip(("_u", "_v"), _as_matrix(weight, dim).shape):
        start = _unit(init.normal_(ops.zeros(size, weight.dtype)), eps)
        module.register_buffer(name + suffix, make_buffer(name + suffix, start))
    module._spectral_norm_has_run = False
    plain_construct = f"_construct_with_given_{name}"

    def normalized(self: nn.Cell) -> Tensor:
        original = getattr(self, name + "_orig")
        if not compiling() and not self._spectral_norm_has_run:
            # Until the first call, initialising the weight initialises the original.
            return original.data
        u, v = getattr(self, name + "_u"), getattr(self, name + "_v")
        # The gradient keeps this product, which a later call's update cannot reach.
        outer = ops.stop_gradient(u.unsqueeze(1) * v)
        return original / (_as_matrix(original, dim) * outer).sum()

    def refine_and_construct(self: nn.Cell, *args: Any, **kwargs: Any) -> Any:
        if not compiling():
            self._spectral_norm_has_run = True
        if self.training:
            matrix = ops.stop_gradient(_as_matrix(getattr(self, name + "_orig"), dim))
            u, v = getattr(self, name + "_u"), getattr(self, name + "_v")
            for _ in range(n_power_iterations):
                ops.assign(v, _unit((matrix * u.unsqueeze(1)).sum(0), eps))
                ops.assign(u, _unit((matrix * v).sum(1), eps))
        return getattr(self, plain_construct)(*args, **kwargs)

    methods = {"construct": refine_and_construct, plain_construct: type(module).construct}
    return _derive(module, name, normalized, **methods)


def remove_weight_norm(module: nn.Cell, name: str = "weight") -> nn.Cell:
    return _make_plain(module, name, ("_g", "_v"))


def remove_spectral_norm(module: nn.Cell, name: str = "weight") -> nn.Cell:
    module._spectral_norm_has_run = True
    return _make_plain(module, name, ("_orig", "_u", "_v"))


def _take_parameter(module: nn.Cell, name: str) -> Parameter:
    if name not in module._params:
        raise ValueError(f"{type(module).__name__} has no parameter '{name}' to normalise")
    return module._params.pop(name)


def _derive(
    module: nn.Cell, name: str, getter: Callable[[nn.Cell], Tensor], **methods: Any
) -> nn.Cell:
    base = type(module)
    members = {**properties_of(base), name: property(getter), "_computed_weight": name, **methods}
    module.__class__ = type(base.__name__, (base,), members)
    adopt(module)
    return module


def _make_plain(module: nn.Cell, name: str, suffixes: tuple[str, ...]) -> nn.Cell:
    derived = type(module)
    if not hasattr(module, name + suffixes[0]) or vars(derived).get("_computed_weight") != name:
        raise ValueError(f"'{name}' is not the weight of this layer that was last normalised so")
    weight = Parameter(ops.stop_gradient(getattr(module, name)))
    module.__class__ = derived.__bases__[0]
    for suffix in suffixes:
        delattr(module, name + suffix)
    module.insert_param_to_cell(name, weight)
    adopt(module)
    return module


def _split(weight: Parameter, dim: int | None) -> tuple[Parameter, Parameter, tuple[int, ...]]:
    """A weight's length and direction, and the axes that the length is taken over."""
    # In PyTorch -1 means the whole tensor here, not the last axis.
    whole = dim is None or dim == -1
    axes = tuple(axis for axis in range(weight.ndim) if whole or axis != dim % weight.ndim)
    length = _length(weight.data, axes)
    return Parameter(length.reshape(()) if whole else length), Parameter(weight), axes


def _join(length: Tensor, direction: Tensor, axes: tuple[int, ...]) -> Tensor:
    return direction * (length / _length(direction, axes))


def _length(tensor: Tensor, axes: tuple[int, ...]) -> Tensor:
    return ops.sqrt((tensor * tensor).sum(axes, True)) if axes else ops.abs(tensor)


def _as_matrix(weight: Tensor, dim: int) -> Tensor:
    rows = weight if dim == 0 else ops.movedim(weight, dim, 0)
    return rows.reshape(weight.shape[dim], -1)


def _unit(vector: Tensor, eps: float) -> Tensor:
    return vector / ops.clamp(ops.sqrt((vector * vector).sum()), min=eps)
