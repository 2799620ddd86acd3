"""Moving tensors and cells to the meta device and back. No other move does anything."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from mindspore import Parameter, Tensor, nn, ops

from ..core.arguments import is_dtype
from ..core.bfloat16 import prepare_for
from ..core.cell import Cell, make_buffer, walk
from ..core.cell_tree import cast_weights
from ..core.devices import Device, current_device, is_device
from ..core.devices import to as cast
from ..core.engine import compiling
from ..core.naming import claim_name
from ..tensors.sharing import shared_parameter
from .defaults import is_meta_device
from .factories import is_meta, zeros
from .meta import MetaTensor

_NO_VALUES = "a tensor on the meta device has no values to move; call to_empty() on its model"


def device_of(tensor: Tensor) -> Device:
    return Device("meta") if is_meta(tensor) else current_device()


def to(
    input: Tensor, target: Any = None, dtype: Any = None, copy: bool = False, device: Any = None
) -> Tensor:
    place = target if device is None else device
    if compiling():
        return cast(input, target, dtype, copy)
    prepare_for(target if is_dtype(target) else dtype)
    if _leads_to_meta(place) and not input.is_meta:
        input = MetaTensor(input)
    elif input.is_meta and _leads_off_meta(place):
        raise NotImplementedError(_NO_VALUES)
    return cast(input, target, dtype, copy)


def move_weights(
    cell: nn.Cell, target: Any = None, dtype: Any = None, device: Any = None
) -> nn.Cell:
    place = target if device is None else device
    if _leads_to_meta(place):
        _renew_weights(cell, MetaTensor)
    elif _leads_off_meta(place) and any(weight.is_meta for weight in cell.get_parameters()):
        raise NotImplementedError(_NO_VALUES)
    return cast_weights(cell, target, dtype)


def to_empty(cell: nn.Cell, device: Any, recurse: bool = True) -> nn.Cell:
    """Give the weights memory on that device, for the program to fill. It starts as zeros."""

    def blank(weight: Tensor) -> Tensor:
        return zeros(weight.shape, weight.dtype, device_of(weight) if device is None else device)

    _renew_weights(cell, blank, recurse)
    return cell


def skip_init(cell_class: Callable[..., nn.Cell], *args: Any, **kwargs: Any) -> nn.Cell:
    device = kwargs.pop("device", "cpu")
    return to_empty(cell_class(*args, device="meta", **kwargs), device)


def parameter(data: Tensor | None = None, requires_grad: bool = True) -> Parameter:
    """A Parameter on the memory of `data`, or on the meta device if that is."""
    data = ops.zeros(0) if data is None else data
    if data.is_meta:
        return Parameter(MetaTensor(data), requires_grad=requires_grad)
    return shared_parameter(data, requires_grad)


@contextmanager
def parameters_on(device: Any) -> Iterator[None]:
    """Parameters move to the device as they are registered. Buffers keep their values."""
    register = Cell.insert_param_to_cell

    def register_moved(cell: Cell, name: str, param: Parameter | None, *options: Any) -> None:
        if isinstance(param, Parameter) and is_meta_device(device):
            param = parameter(MetaTensor(param), param.requires_grad)
        register(cell, name, param, *options)

    Cell.insert_param_to_cell = register_moved  # type: ignore[assignment]
    try:
        yield
    finally:
        Cell.insert_param_to_cell = register  # type: ignore[method-assign]


def located(loaded: Any, map_location: Any) -> Any:
    """What a checkpoint holds, without the values if it is to be read onto the meta device."""
    if not is_meta_device(map_location):
        return loaded
    if isinstance(loaded, (dict, list)):
        for key, value in loaded.items() if isinstance(loaded, Mapping) else enumerate(loaded):
            loaded[key] = located(value, map_location)
    return MetaTensor(loaded) if isinstance(loaded, Tensor) else loaded


def _leads_to_meta(target: Any) -> bool:
    return is_meta(target) if isinstance(target, Tensor) else is_meta_device(target)


def _leads_off_meta(target: Any) -> bool:
    return (is_device(target) or isinstance(target, Tensor)) and not _leads_to_meta(target)


def _renew_weights(cell: nn.Cell, make: Callable[[Tensor], Tensor], recurse: bool = True) -> None:
    """As in PyTorch, a weight that changes device is a new object, and no longer tied."""
    for path, part in walk(cell) if recurse else [("", cell)]:
        for name, old in part._params.items():
            if old is not None and (values := make(old)).is_meta != old.is_meta:
                part._params[name] = new = parameter(values, old.requires_grad)
                claim_name(new, f"{path}.{name}".lstrip("."))
        for name, old in part._buffers.items():
            if old is not None and (values := make(old)).is_meta != old.is_meta:
                part._buffers[name] = make_buffer(name, values)
