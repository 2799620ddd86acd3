"""Writing into a tensor's own memory."""

from __future__ import annotations

import mindspore as ms
from mindspore import Parameter, Tensor, ops

from .bfloat16 import prepare_for
from .engine import Graphs, executor


def overwrite(tensor: Tensor, values: Tensor) -> Tensor:
    """Replace the contents of `tensor`, outside the gradient, and return it.

    `set_data` would swap the memory instead, which a graph that is already compiled never sees.
    """
    if tensor.size == 0:
        return tensor
    with ms._no_grad():
        values = values.astype(tensor.dtype)
        is_in_step = Graphs.first_run and executor().grad_flag()  # A refused `_assign` ends one.
        if tensor.dtype == ms.bfloat16:  # It has no kernel for the other two ways.
            tensor.copy_(values)
        elif is_in_step or not _assign(tensor, values):
            (tensor.data if tensor.ndim else tensor.reshape(1))[:] = values  # `[:]` makes a view.
    return tensor


def replace_data(tensor: Tensor, values: Tensor) -> None:
    """Give `tensor` the memory of `values`, whatever their shape and dtype."""
    # Bundled only with: MetaTensor
    prepare_for(values.dtype)
    # Bundled only with: MetaTensor
    if tensor.is_meta:
        tensor.data = values
        return
    is_changed = (tensor.shape, tensor.dtype) != (values.shape, values.dtype)
    if is_changed and isinstance(tensor, Parameter) and not tensor.hooks():
        _start_afresh(tensor, values)
    elif is_changed:
        # Older operators remember both for each tensor, until `set_dtype` changes one.
        tensor.data = Tensor([0.0], ms.float16)
        tensor.set_dtype(ms.float32)
    tensor.data = values
    tensor.__dict__.pop("_checked_memory", None)  # An optimizer must not take a view for it.
    tensor._times_replaced = times_replaced(tensor) + 1


def times_replaced(tensor: Tensor) -> int:
    """A graph that was compiled before the last time still has the old memory."""
    return tensor.__dict__.get("_times_replaced", 0)  # type: ignore[no-any-return]


def _start_afresh(parameter: Parameter, values: Tensor) -> None:
    """Its node on the tape would force gradients into the first shape and dtype for ever."""
    information = parameter.param_info
    Tensor.__setstate__(parameter, Tensor(0.0).__getstate__())
    parameter.data = values
    parameter.param_info = information
    parameter.requires_grad = information.requires_grad


def own_memory(parameter: Parameter) -> None:
    """Copy a parameter that was made from a view, so that it can be assigned to."""
    # Bundled only with: MetaTensor
    prepare_for(parameter.dtype)
    if parameter.size == 0 or parameter.dtype == ms.bfloat16:
        return
    with ms._no_grad():
        if not is_assignable(parameter):
            parameter.assign_value(Tensor(parameter.asnumpy().copy(), parameter.dtype))


def is_assignable(tensor: Tensor) -> bool:
    """Whether kernels that update their input would reach this tensor. On a view they do not."""
    if not tensor.is_meta and tensor.__dict__.get("_checked_memory") != tensor._data_ptr():
        if not _assign(tensor, tensor):
            return False
        tensor._checked_memory = tensor._data_ptr()
    return True


def known_assignable(tensor: Tensor) -> Tensor:
    """Spares `is_assignable` its trial, which takes as much memory again as the tensor."""
    tensor._checked_memory = tensor._data_ptr()
    return tensor


def _assign(tensor: Tensor, values: Tensor) -> bool:
    """False for a view, which `ops.assign` refuses and which nothing else tells apart."""
    was_recording, was_enabled = executor().grad_flag(), executor().enable_grad()
    try:
        ops.assign(tensor, values)
    except RuntimeError as error:
        if "view" not in str(error):
            raise
        executor().set_grad_flag(was_recording)  # Any error in an operator stops the tape.
        executor().set_enable_grad(was_enabled)
        return False
    return True
