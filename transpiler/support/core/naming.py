"""Names of parameters and of the attributes that hold them."""

from __future__ import annotations

import functools
import itertools
import weakref

from mindspore import Parameter, Tensor, nn

# Cell has these too, with PyTorch's meaning, so a port does not rename them.
_SHARED_WITH_PYTORCH = """
    T_destination _apply _buffers _get_name _load_from_state_dict _load_state_dict_post_hooks
    _load_state_dict_pre_hooks _named_members _non_persistent_buffers_set _save_to_state_dict
    _state_dict_hooks _state_dict_pre_hooks apply buffers get_buffer get_extra_state load_state_dict
    named_buffers register_backward_hook register_buffer register_forward_hook
    register_forward_pre_hook register_load_state_dict_post_hook register_load_state_dict_pre_hook
    register_state_dict_post_hook register_state_dict_pre_hook set_extra_state state_dict to
    to_empty training
""".split()
# MindSpore looks for these on a cell, or sets them when it compiles one.
_ADDED_LATER = """
    _cell_init_args _func_graph_flags bprop cell_list current_phase enable_tuple_broaden
    sequence_modified
""".split()

named_tensors: weakref.WeakValueDictionary[str, Parameter] = weakref.WeakValueDictionary()
_serials = itertools.count(2)


@functools.cache
def reserved_names() -> frozenset[str]:
    """The attribute names that Cell needs for itself. A port spells them with a trailing `_`."""
    own = {name for name in dir(nn.Cell()) if not name.startswith("__")}
    return frozenset(own.union(_ADDED_LATER).difference(_SHARED_WITH_PYTORCH))


def member_name(attribute: str) -> str:
    """The key of an attribute in `state_dict`: `cells_` is stored as `cells`."""
    if attribute.endswith("_") and attribute[:-1] in reserved_names():
        return attribute[:-1]
    return attribute


def claim_name(parameter: Parameter, name: str) -> None:
    """Name a parameter, with a suffix if another one has that name.

    A graph or an optimizer refuses two parameters of one name, even from different models.
    """
    previous = parameter.name
    if named_tensors.get(previous) is parameter:
        del named_tensors[previous]
    if name in named_tensors:
        name = f"{name}#{next(_serials)}"
    named_tensors[name] = parameter
    parameter.name = name


def ensure_unique_name(parameter: Parameter) -> None:
    """Keep a parameter's name unless another parameter has claimed it."""
    if named_tensors.get(parameter.name) is not parameter:
        claim_name(parameter, parameter.name.partition("#")[0])


def copy_marks(source: Tensor, copy: Tensor) -> None:
    """Carry over the attributes that the program set, as loaders do to mark a weight as filled."""
    for name, value in vars(source).items():
        if not hasattr(copy, name):
            setattr(copy, name, value)
