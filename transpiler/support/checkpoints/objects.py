"""Which classes and functions a checkpoint may name, and how whole models are stored.

A name is only ever looked up among the modules that the program has already imported. Cells and
records are rebuilt by setting attributes, without running their constructors.
"""

from __future__ import annotations

import copyreg
import dataclasses
import enum
import functools
import sys
import types
from collections.abc import Sequence
from typing import Any

from mindspore import ParameterTuple, Tensor, nn, ops
from mindspore.common.initializer import Initializer

from ..core.cell import Cell
from ..core.devices import Device
from ..core.package import PACKAGE, is_support_module
from ..nn.computed_weights.reparametrization import restore_norms, without_norms
from .formats.plain_values import set_attributes
from .formats.unpickling import CheckpointError, Global, real_dict
from .pickling import options_of

# Arithmetic only: MindSpore has other operators that load libraries, run Python or write files.
_OPERATOR_MODULES = (
    "mindspore.ops.auto_generate.",
    "mindspore.ops.operations.manually_defined.",
    *(f"mindspore.ops.operations.{kind}_ops" for kind in ("array", "math", "nn", "random")),
)
_FUNCTION_MODULES = (
    "mindspore.ops.auto_generate.",
    *(f"mindspore.ops.function.{kind}_func" for kind in ("array", "clip", "math", "nn")),
    "mindspore.nn.layer.",
    # The subjects that only compute
    *(f"{PACKAGE}.{subject}." for subject in ("adapters", "core", "init", "math", "nn")),
    *(f"{PACKAGE}.{subject}." for subject in ("random", "tensors", "training")),
)
# The part of Cell's own bookkeeping that describes the model. The rest belongs to one process.
_MODEL_STATE = frozenset(
    {
        *("_params", "_params_list", "_cells", "_buffers", "_primitives", "training", "_phase"),
        *("_auto_prefix", "_param_prefix", "_lazy_non_persistent_buffers_set"),
        *("_lazy_forward_pre_hook", "_lazy_forward_pre_hook_with_kwargs", "_lazy_forward_hook"),
        *("_lazy_forward_hook_with_kwargs", "_lazy_forward_hook_always_called"),
    }
)


def reduce_object(obj: Any) -> Any:
    """How to pickle cells and operators, whose native halves cannot be."""
    if isinstance(obj, nn.Cell):
        state = _model_state(vars(obj))
        # Bundled only with: weight_norm, spectral_norm
        if hasattr(obj, "_norm_recipe"):
            kind, state = without_norms(type(obj), state)
            return _empty_cell, (kind,), state
        return copyreg.__newobj__, (type(obj),), state  # type: ignore[attr-defined]
    if isinstance(obj, ops.Primitive):
        arguments = (type(obj), (), options_of(obj))
        return copyreg.__newobj_ex__, arguments, obj.attrs  # type: ignore[attr-defined]
    return NotImplemented


def find_object(module: str, name: str, trusted: Sequence[Any], is_own_file: bool) -> Global:
    path = f"{module}.{name}"
    named = (item for item in trusted if isinstance(item, tuple) and item[1] == path)
    found = next(named, (_imported(module, name),))[0]
    if found is None and ".ms_support." in f".{module}.":
        found = _in_this_package(module, name)
    if found is None:
        raise CheckpointError(
            f"it refers to {path}, which this program has not imported, and loading imports nothing"
        )
    if found is _empty_cell:
        return Global(found, call=_empty_cell, fill=_fill_cell)
    permitted = _class_permissions(found) if isinstance(found, type) else None
    is_trusted = any(found is (item[0] if isinstance(item, tuple) else item) for item in trusted)
    is_trusted |= is_own_file and permitted is None
    if is_trusted and not (permitted and issubclass(found, (nn.Cell, ops.Primitive))):
        new = functools.partial(found.__new__, found)
        return Global(found, call=found, new=new, fill=_set_state)
    if permitted is not None:
        return permitted
    if callable(found) and _only_computes(found):
        return Global(found)
    raise CheckpointError(
        f"it refers to {path}, and loading never runs code from a file; if you trust the file, "
        f"first call ms_support.add_safe_globals([{name}])"
    )


def _imported(module: str, name: str) -> Any:
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        # Not getattr(), through which a lazy module would import.
        found = vars(found).get(part) if isinstance(found, (types.ModuleType, type)) else None
    return found


def _in_this_package(module: str, name: str) -> Any:
    """Which file of the package holds a name differs from port to port, and between releases."""
    subject = f".{module}.".partition(".ms_support.")[2].partition(".")[0]
    everywhere = sorted(filter(is_support_module, sys.modules))
    for home in (f"{PACKAGE}.{subject}", *everywhere):
        found = _imported(home, name)
        if is_support_module(getattr(found, "__module__", None) or ""):
            return found
    raise CheckpointError(
        f"it refers to {module}.{name}, which this port's support package lacks; put the file "
        f"in the port's folder, or name ms_support.{name} in the port, and convert again"
    )


def _class_permissions(kind: Any) -> Global | None:
    if issubclass(kind, nn.Cell):
        return Global(kind, new=lambda: _empty_cell(kind), fill=_fill_cell)
    if issubclass(kind, ops.Primitive) and kind.__module__.startswith(_OPERATOR_MODULES):
        return Global(kind, new=kind, fill=_fill_operator)
    if issubclass(kind, enum.Enum):
        return Global(kind, call=lambda value: {each.value: each for each in kind}[value])
    if hasattr(kind, "__del__"):
        return None
    if kind is ParameterTuple:
        return Global(kind, new=lambda items: tuple.__new__(kind, items))
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return Global(kind, new=lambda *fields: tuple.__new__(kind, fields))
    if dataclasses.is_dataclass(kind) or _is_library_record(kind):
        return Global(kind, new=functools.partial(object.__new__, kind), fill=set_attributes)
    return None


def _is_library_record(kind: type) -> bool:
    """Plain objects that layers keep: initializers, devices and the support package's hooks."""
    return issubclass(kind, (Initializer, Device)) or _only_computes(kind)


def _only_computes(found: Any) -> bool:
    return f"{getattr(found, '__module__', '')}.".startswith(_FUNCTION_MODULES)


@functools.cache
def _process_state() -> frozenset[str]:
    return frozenset({*vars(nn.Cell()), "_compile_args", "current_phase"} - _MODEL_STATE)


def _model_state(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if name not in _process_state()}


def _empty_cell(kind: Any) -> nn.Cell:
    cell = nn.Cell.__new__(kind)  # which refuses any class but a cell's
    nn.Cell.__init__(cell)
    return cell


def _fill_cell(cell: nn.Cell, state: dict[str, Any]) -> nn.Cell:
    vars(cell).update(_model_state(_without_methods(state, Cell)))
    for members, kind in ((cell._cells, nn.Cell), (cell._params, Tensor), (cell._buffers, Tensor)):
        if not all(item is None or isinstance(item, kind) for item in real_dict(members).values()):
            raise ValueError(f"a cell has a member that is no {kind.__name__}")
    if isinstance(cell, Cell):
        Cell.__setstate__(cell, nn.Cell.__getstate__(cell))
    # Bundled only with: weight_norm, spectral_norm
    restore_norms(cell)
    return cell


def _fill_operator(operator: ops.Primitive, attributes: dict[str, Any]) -> ops.Primitive:
    for name, value in _without_methods(attributes, ops.Primitive).items():
        if name not in operator.attrs:
            operator.add_prim_attr(name, value)
    return operator


def _without_methods(state: Any, base: type) -> dict[str, Any]:
    """Finishing an object calls its methods, so a file must not be able to replace them."""
    for name in real_dict(state):
        if callable(getattr(base, name, None)) and callable(state[name]):
            raise CheckpointError(f"it replaces the method {base.__name__}.{name}")
    return real_dict(state)


def _set_state(target: Any, state: Any) -> Any:
    if not hasattr(target, "__setstate__"):
        return set_attributes(target, state)
    target.__setstate__(state)
    return target
