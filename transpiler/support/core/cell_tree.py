"""Walking and changing a tree of cells, whether they are native or derive from `Cell`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import mindspore as ms
from mindspore import Parameter, Tensor, nn

from .cell import Cell, walk
from .float64 import keep_digits_for
from .overwriting import overwrite, replace_data

__all__ = [
    "cast_weights",
    "children",
    "get_parameter",
    "get_submodule",
    "modules",
    "named_children",
    "named_modules",
    "named_parameters",
    "new_buffer",
    "set_submodule",
    "set_trainable",
    "vector_to_parameters",
    "without_cell",
]


def named_children(cell: Any) -> Iterator[tuple[str, nn.Cell]]:
    """The direct children, each once."""
    if isinstance(cell, tuple):  # A ModuleList, as a graph sees it.
        return iter([(str(i), child) for i, child in enumerate(cell) if child is not None])
    if hasattr(cell, "_distinct_named_children"):
        return iter(list(cell._distinct_named_children))
    return iter(list(cell._cells.items()))


def children(cell: nn.Cell) -> Iterator[nn.Cell]:
    return iter([child for _, child in named_children(cell)])


def modules(cell: nn.Cell) -> Iterator[nn.Cell]:
    """The cell and every cell under it, each once."""
    if hasattr(cell, "_every_cell"):
        return iter(list(cell._every_cell))
    return iter([part for _, part in cell.cells_and_names()])


def named_modules(
    cell: nn.Cell, memo: set[nn.Cell] | None = None, prefix: str = "", remove_duplicate: bool = True
) -> Iterator[tuple[str, nn.Cell]]:
    return iter(cell.cells_and_names(memo, prefix) if remove_duplicate else walk(cell, prefix))


def named_parameters(
    cell: nn.Cell, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
) -> Iterator[tuple[str, Parameter]]:
    if remove_duplicate:
        yield from cell.parameters_and_names(prefix, recurse)
        return
    for path, part in walk(cell, prefix) if recurse else [(prefix, cell)]:
        for name, parameter in part._params.items():
            yield f"{path}.{name}" if path else name, parameter


def get_submodule(cell: nn.Cell, target: str) -> nn.Cell:
    """The cell at a dotted path, spelled as in `state_dict`."""
    for name in target.split(".") if target else ():
        if cell._cells.get(name) is None:
            raise AttributeError(f"{type(cell).__name__} has no child '{name}'")
        cell = cell._cells[name]
    return cell


def set_submodule(cell: nn.Cell, target: str, module: nn.Cell, strict: bool = False) -> None:
    if strict:
        get_submodule(cell, target)
    path, _, name = target.rpartition(".")
    get_submodule(cell, path).insert_child_to_cell(name, module)


def get_parameter(cell: nn.Cell, target: str) -> Parameter:
    path, _, name = target.rpartition(".")
    owner = get_submodule(cell, path)
    if name not in owner._params:
        raise AttributeError(f"{type(owner).__name__} has no parameter '{name}'")
    return owner._params[name]


def set_trainable(cell: nn.Cell, requires_grad: bool = True) -> nn.Cell:
    """Freeze or thaw every parameter."""
    for parameter in cell.get_parameters():
        parameter.requires_grad = bool(requires_grad)
    return cell


def cast_weights(cell: nn.Cell, target: Any = None, dtype: Any = None) -> nn.Cell:
    """Cast the floating-point parameters and buffers, which keep their identity.

    `target` is a dtype, a tensor of that dtype, or a device, which changes nothing.
    """
    if isinstance(target, (Tensor, ms.Type)):
        dtype = target.dtype if isinstance(target, Tensor) else target
    if dtype is None:
        return cell
    keep_digits_for(dtype)

    def cast(weight: Any) -> Any:
        return weight.astype(dtype) if weight.is_floating_point() else weight

    _apply(cell, cast)
    return cell


def _apply(cell: nn.Cell, convert: Callable[[Any], Any]) -> None:
    """A model's own `_apply` also converts the tensors that it keeps in plain attributes."""
    if isinstance(cell, Cell):
        cell._apply(convert)
    else:
        convert_weights(cell, convert)


def convert_weights(cell: Any, convert: Callable[[Any], Any], recurse: bool = True) -> Any:
    """Replace each parameter and buffer by what `convert` makes of it, keeping its identity."""
    for child in cell.cells() if recurse else ():
        _apply(child, convert)
    for members in (cell._params, cell._buffers):
        for name, weight in members.items():
            with ms._no_grad():
                new = weight if weight is None else convert(weight)
            if new is not weight and isinstance(weight, Parameter):
                replace_data(weight, new)
            else:
                members[name] = new
    return cell


def vector_to_parameters(vec: Tensor, parameters: Iterable[Parameter]) -> None:
    """Fill the parameters, one after another, from a flat tensor."""
    start = 0
    for parameter in parameters:
        overwrite(parameter, vec[start : start + parameter.size].reshape(parameter.shape))
        start += parameter.size


def new_buffer(data: Tensor, persistent: bool = True) -> Tensor:
    """A tensor that becomes a buffer of the cell that it is assigned to."""
    buffer = data.data if getattr(data, "is_meta", False) else Tensor(data.asnumpy(), data.dtype)
    buffer._is_buffer = True
    buffer.persistent = persistent
    return buffer


def without_cell(hook: Callable[..., Any]) -> Callable[..., Any]:
    """Adapt a hook that does not take the cell as its first argument."""
    return lambda _cell, *args: hook(*args)
