"""Tensors in memory that several processes write to."""

from __future__ import annotations

import ctypes
from multiprocessing import reduction
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Parameter, Tensor, nn
from mindspore import multiprocessing as ms_multiprocessing

from ..core.devices import accelerator_available
from ..core.engine import compiling
from ..core.overwriting import is_assignable, overwrite

__all__ = ["share_memory"]


class SharedTensor(Tensor):
    """Keeps its memory. Others get new memory from `+=`, and on the tape from `t[i] = v`."""

    def __setitem__(self, index: Any, value: Any) -> None:
        with ms._no_grad():
            super().__setitem__(index, value)

    def __iadd__(self, other: Any) -> Any:
        return overwrite(self, self + other)

    def __isub__(self, other: Any) -> Any:
        return overwrite(self, self - other)

    def __imul__(self, other: Any) -> Any:
        return overwrite(self, self * other)

    def __itruediv__(self, other: Any) -> Any:
        return overwrite(self, self / other)


def share_memory(owner: Any) -> Any:
    """Move a tensor, or a cell's state, to memory in which other processes' writes show."""
    if compiling():
        return owner  # a graph's values live in one process
    if accelerator_available():
        raise NotImplementedError("processes can share tensors only when MindSpore runs on the CPU")
    tensors = [owner]
    if isinstance(owner, nn.Cell):
        tensors = [*owner.get_parameters(), *owner.buffers()]
    for tensor in tensors:
        if tensor.size:
            _in_shared_memory(tensor)
        if type(tensor) is Tensor:
            tensor.__class__ = SharedTensor
    return owner


def _in_shared_memory(tensor: Tensor) -> Tensor:
    """Move it there. The result has its values, and the storage that MindSpore can send."""
    ms.runtime.launch_blocking()  # or a write may still be queued when another process looks
    received = vars(tensor).get("_received")
    if received is not None and received.data_ptr() == tensor.data_ptr():
        return received
    if not tensor.is_shared():
        storage = tensor.untyped_storage()
        storage._share_fd_cpu_()
        is_whole = tensor.is_contiguous() and tensor.nbytes == storage.nbytes()
        # A tensor that was made from an array would go on giving that array's values.
        if is_whole and tensor.asnumpy().ctypes.data != tensor.data_ptr() and is_assignable(tensor):
            copy = Tensor(tensor.asnumpy())
            copy.untyped_storage()._share_fd_cpu_()
            tensor.assign_value(copy)
    return tensor


def _reduce_tensor(tensor: Tensor) -> tuple[Any, ...]:
    """MindSpore shares a plain tensor with the receiver, but fails on one that has a gradient."""
    name = tensor.name if isinstance(tensor, Parameter) else None
    marks = {key: value for key, value in vars(tensor).items() if key in ("_is_buffer", "grad")}
    wants_gradient = tensor._requires_grad if name is None else tensor.requires_grad
    contents: tuple[Any, Any]
    if accelerator_available() or not tensor.size:
        contents = (Tensor, (tensor.asnumpy(),))
    else:
        view = _in_shared_memory(tensor)
        storage = view.untyped_storage()
        layout = (view.storage_offset(), view.shape, view.stride(), False)
        contents = (ms_multiprocessing.reductions.restore_tensor, (Tensor, storage, layout))
    return _restore_tensor, (contents, name, wants_gradient, marks)


def _restore_tensor(contents: Any, name: str | None, wants_gradient: bool, marks: Any) -> Tensor:
    build, arguments = contents
    values = build(*arguments)
    if values.size and values.is_contiguous() and not accelerator_available():
        ms.runtime.launch_blocking()
        marks, values = {**marks, "_received": values}, _assignable(values)
    tensor = values
    if name is None:
        tensor._requires_grad = wants_gradient
        if "_received" in marks:
            tensor.__class__ = SharedTensor
    else:
        tensor = Parameter(values, name, wants_gradient)
        tensor.assign_value(values)  # the constructor made a copy
    vars(tensor).update(marks)
    return tensor


def _assignable(view: Tensor) -> Tensor:
    """The memory of a view, as a tensor that is none: MindSpore's kernels do not write to views."""
    memory: Any = (ctypes.c_byte * view.nbytes).from_address(view.data_ptr())
    memory.owner = view
    array = np.frombuffer(memory, view.reshape(-1)[:1].asnumpy().dtype)
    return Tensor.from_numpy(array.reshape(view.shape))


def send_tensors_shared() -> None:
    # A parameter's class is a subclass that MindSpore makes on first use.
    for kind in (Tensor, SharedTensor, type(Parameter(Tensor(0.0), "first"))):
        reduction.register(kind, _reduce_tensor)
