"""Loading a state by taking over its tensors, with their dtype and memory, and not by copying."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from mindspore import Parameter, Tensor, nn

from ..core.cell import make_buffer, walk
from ..core.naming import claim_name
from ..tensors.sharing import shared_parameter

__all__ = ["IncompatibleKeys", "load_state"]


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


def load_state(
    cell: Any, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
) -> Any:
    """`cell.load_state_dict`, for which MindSpore has no `assign`."""
    if not assign:
        return cell.load_state_dict(state_dict, strict=strict)
    assigned: set[str] = set()

    def take(part: nn.Cell, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        # What is taken out of the state here, MindSpore does not copy.
        for name in _assign_own(part, state, prefix):
            del state[prefix + name]
            assigned.add(prefix + name)

    def correct(part: nn.Cell, report: Any) -> None:
        report.missing_keys[:] = [key for key in report.missing_keys if key not in assigned]

    handles = []
    for part in dict.fromkeys(part for _, part in walk(getattr(cell, "__self__", cell))):
        handles.append(part.register_load_state_dict_pre_hook(take))
        handles.append(part.register_load_state_dict_post_hook(correct))
        part._load_state_dict_post_hooks.move_to_end(handles[-1].handle_id, last=False)
    try:
        return cell.load_state_dict(state_dict, strict=strict)
    finally:
        for handle in handles:
            handle.remove()


def _assign_own(cell: nn.Cell, state: Mapping[str, Any], prefix: str) -> list[str]:
    """Returns the names that it replaced. MindSpore reports the values that do not fit."""
    done = []
    for name, old in (*cell._params.items(), *cell._buffers.items()):
        new = state.get(prefix + name)
        fits = old is not None and isinstance(new, Tensor) and new.shape == old.shape
        if not fits or name in cell._non_persistent_buffers_set:
            continue
        if name in cell._buffers:
            cell._buffers[name] = make_buffer(name, new)
        else:
            cell._params[name] = _as_parameter(new, old.requires_grad)
            claim_name(cell._params[name], prefix + name)
        done.append(name)
    return done


def _as_parameter(values: Any, requires_grad: bool) -> Parameter:
    # A state holds its model's own Parameters, which the two models must not both name and freeze.
    if values.is_meta:
        return Parameter(values.data, requires_grad=requires_grad)
    return shared_parameter(values, requires_grad)
