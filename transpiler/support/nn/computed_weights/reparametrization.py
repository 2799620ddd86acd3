"""Weight and spectral normalisation, under their older keys such as `weight_g`."""

from __future__ import annotations

from typing import Any

from mindspore import Parameter, Tensor, nn, ops

from ... import init
from ...core.cell import adopt, make_buffer
from ...core.engine import Tape, compiling, takes_higher_derivatives
from ..image_layers.convolution import ConvTransposeNd
from .derived_weights import derive, underive

__all__ = ["remove_spectral_norm", "remove_weight_norm", "spectral_norm", "weight_norm"]


def weight_norm(module: nn.Cell, name: str = "weight", dim: int | None = 0) -> nn.Cell:
    """Replace a weight by its length, `weight_g`, and its direction, `weight_v`."""
    weight = _take_parameter(module, name)
    module.insert_param_to_cell(name + "_g", Parameter(length_of(weight.data, dim)))
    module.insert_param_to_cell(name + "_v", Parameter(weight))
    return _derive_by_length(module, name, length_axes(weight.ndim, dim))


def _derive_by_length(module: nn.Cell, name: str, axes: tuple[int, ...]) -> nn.Cell:
    def normalized(self: nn.Cell) -> Tensor:
        return join(getattr(self, name + "_g"), getattr(self, name + "_v"), axes)

    return derive(module, name, property(normalized), _norm_recipe=("weight_norm", name, axes))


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
    for suffix, size in zip(("_u", "_v"), as_matrix(weight, dim).shape):
        start = unit(init.normal_(ops.zeros(size, weight.dtype)), eps)
        module.register_buffer(name + suffix, make_buffer(name + suffix, start))
    module._spectral_norm_has_run = False
    return _derive_by_spectrum(module, name, n_power_iterations, eps, dim)


def _derive_by_spectrum(
    module: nn.Cell, name: str, n_power_iterations: int, eps: float, dim: int
) -> nn.Cell:
    plain_construct = f"_construct_with_given_{name}"

    def normalized(self: nn.Cell) -> Tensor:
        original = getattr(self, name + "_orig")
        if not compiling() and not self._spectral_norm_has_run:
            # Until the first call, initialising the weight initialises the original.
            return original.data
        u, v = getattr(self, name + "_u"), getattr(self, name + "_v")
        # The gradient keeps this product, which a later call's update cannot reach.
        outer = ops.stop_gradient(u.unsqueeze(1) * v)
        return original / (as_matrix(original, dim) * outer).sum()

    def refine_and_construct(self: nn.Cell, *args: Any, **kwargs: Any) -> Any:
        if not compiling():
            self._spectral_norm_has_run = True
        if self.training:
            matrix = as_matrix(getattr(self, name + "_orig"), dim)
            u, v = getattr(self, name + "_u"), getattr(self, name + "_v")
            refine(matrix, u, v, n_power_iterations, eps)
        return getattr(self, plain_construct)(*args, **kwargs)

    methods = {"construct": refine_and_construct, plain_construct: type(module).construct}
    recipe = ("spectral_norm", name, n_power_iterations, eps, dim)
    return derive(module, name, property(normalized), _norm_recipe=recipe, **methods)


def without_norms(kind: Any, state: dict[str, Any]) -> tuple[type, dict[str, Any]]:
    """A file cannot name the class of a normalised layer, so its state says how to make that."""
    recipes: list[Any] = []
    while "_norm_recipe" in vars(kind):
        recipes, kind = [kind._norm_recipe, *recipes], kind.__bases__[0]
    return kind, {**state, "_stored_norms": recipes}


def restore_norms(module: nn.Cell) -> None:
    for sort, *options in vars(module).pop("_stored_norms", ()):
        # Bundled only with: weight_norm
        if sort == "weight_norm":
            _derive_by_length(module, *options)
        # Bundled only with: spectral_norm
        if sort == "spectral_norm":
            _derive_by_spectrum(module, *options)


def remove_weight_norm(module: nn.Cell, name: str = "weight") -> nn.Cell:
    return _make_plain(module, name, ("_g", "_v"))


def remove_spectral_norm(module: nn.Cell, name: str = "weight") -> nn.Cell:
    module._spectral_norm_has_run = True
    return _make_plain(module, name, ("_orig", "_u", "_v"))


def _take_parameter(module: nn.Cell, name: str) -> Parameter:
    if name not in module._params:
        raise ValueError(f"{type(module).__name__} has no parameter '{name}' to normalise")
    return module._params.pop(name)


def _make_plain(module: nn.Cell, name: str, suffixes: tuple[str, ...]) -> nn.Cell:
    if not hasattr(module, name + suffixes[0]):
        raise ValueError(f"'{name}' of {type(module).__name__} is not normalised in this way")
    weight = Parameter(ops.stop_gradient(getattr(module, name)))
    underive(module, name)
    for suffix in suffixes:
        delattr(module, name + suffix)
    module.insert_param_to_cell(name, weight)
    adopt(module)
    return module


def refine(matrix: Tensor, u: Parameter, v: Parameter, steps: int, eps: float) -> None:
    """Move `v`, then `u`, towards the singular vectors of the largest singular value."""
    matrix = ops.stop_gradient(matrix)
    for _ in range(steps):
        ops.assign(v, unit((matrix * u.unsqueeze(1)).sum(0), eps))
        ops.assign(u, unit((matrix * v).sum(1), eps))


def length_axes(rank: int, dim: int | None) -> tuple[int, ...]:
    # In PyTorch -1 means the whole tensor here, not the last axis.
    return tuple([axis for axis in range(rank) if dim is None or dim == -1 or axis != dim % rank])


def length_of(weight: Tensor, dim: int | None) -> Tensor:
    length = _length(weight, length_axes(weight.ndim, dim))
    return length.reshape(()) if dim in (None, -1) else length


def join(length: Tensor, direction: Tensor, axes: tuple[int, ...]) -> Tensor:
    norm = _length(direction, axes)
    # Bundled only with: start_higher_derivatives
    if takes_higher_derivatives():
        norm = Tape.higher_order.unlike_pytorch(norm, 2, "weight_norm")
    return direction * (length / norm)


def _length(tensor: Tensor, axes: tuple[int, ...]) -> Tensor:
    return ops.sqrt((tensor * tensor).sum(axes, True)) if axes else ops.abs(tensor)


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    rows = weight if dim == 0 else ops.movedim(weight, dim, 0)
    return rows.reshape(weight.shape[dim], -1)


def unit(vector: Tensor, eps: float) -> Tensor:
    return vector / ops.clamp(ops.sqrt((vector * vector).sum()), min=eps)
