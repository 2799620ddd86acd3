"""Writing into a tensor's own memory."""

from __future__ import annotations

import mindspore as ms
from mindspore import Parameter, Tensor, ops


def overwrite(tensor: Tensor, values: Tensor) -> Tensor:
    """Replace the contents of `tensor`, outside the gradient, and return it.

    `set_data` would swap the memory instead, which a graph that is already compiled never sees.
    """
    if tensor.size == 0:
        return tensor
    with ms._no_grad():
        values = values.astype(tensor.dtype)
        if tensor._base is not None:
            tensor[:] = values
        else:
            ops.assign(tensor, values)
    return tensor


def own_memory(parameter: Parameter) -> None:
    """Copy a parameter that was made from a view, which `ops.assign` would refuse."""
    if parameter._base is not None:
        parameter.assign_value(Tensor(parameter.asnumpy(), parameter.dtype))
