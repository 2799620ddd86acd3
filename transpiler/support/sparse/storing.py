"""Sparse tensors as a cell's buffers, kept for a backward pass, and in PyTorch's checkpoints."""

from __future__ import annotations

import functools
import os
from typing import IO, Any

from mindspore import nn

from ..checkpoints.formats.unpickling import CheckpointError, Global, callable_as
from ..checkpoints.saving import TensorBuilders, load_with
from .creation import coo_tensor, csr_tensor
from .tensor import SparseTensor


def register_buffer(cell: nn.Cell, name: str, tensor: Any, persistent: bool = True) -> None:
    """A sparse buffer is a plain attribute, which hooks put into the state dict and read back."""
    if not isinstance(tensor, SparseTensor):
        cell.register_buffer(name, tensor, persistent)
        return
    is_new = not isinstance(getattr(cell, name, None), SparseTensor)
    setattr(cell, name, tensor)
    if persistent and is_new:
        cell.register_state_dict_post_hook(functools.partial(_write_state, name))
        cell.register_load_state_dict_pre_hook(functools.partial(_read_state, name))


def _write_state(name: str, cell: nn.Cell, state: dict[str, Any], prefix: str, _: Any) -> None:
    state[prefix + name] = getattr(cell, name)


def _read_state(name: str, cell: nn.Cell, state: dict[str, Any], prefix: str, *rest: Any) -> None:
    _, _, missing, _, errors = rest
    own, found = getattr(cell, name), state.pop(prefix + name, None)
    if found is None:
        missing.append(prefix + name)
    elif not isinstance(found, SparseTensor) or found.shape != own.shape:
        errors.append(f"{prefix}{name} must be a sparse tensor of shape {own.shape}")
    else:
        setattr(cell, name, found.to(own.dtype))


class Saved:
    """What a function keeps for its backward pass. MindSpore's context takes dense tensors only."""

    def __init__(self, context: Any) -> None:
        self.context = context

    def keep(self, *tensors: Any) -> None:
        sparse = {n: value for n, value in enumerate(tensors) if isinstance(value, SparseTensor)}
        self.context.saved_sparse = sparse
        self.context.save_for_backward(*(None if n in sparse else t for n, t in enumerate(tensors)))

    @property
    def tensors(self) -> tuple[Any, ...]:
        sparse = getattr(self.context, "saved_sparse", {})
        return tuple(sparse.get(n, value) for n, value in enumerate(self.context.saved_tensors))


def load(f: str | os.PathLike[str] | IO[bytes]) -> Any:
    """`ms_support.load`, for files that may hold PyTorch's sparse tensors."""
    return load_with(_SparseBuilders(), f)


class _SparseBuilders(TensorBuilders):
    def other_from_torch(self, module: str, name: str) -> Global:
        if (module, name) == ("torch.serialization", "_get_layout"):
            return callable_as(str)
        if (module, name) == ("torch._utils", "_rebuild_sparse_tensor"):
            return callable_as(_rebuild)
        return super().other_from_torch(module, name)


def _rebuild(layout: str, parts: tuple[Any, ...]) -> SparseTensor:
    if layout == "torch.sparse_coo":
        indices, values, size, *coalesced = parts
        return coo_tensor(indices, values, size, is_coalesced=any(coalesced))
    if layout == "torch.sparse_csr":
        return csr_tensor(*parts[:4])
    raise CheckpointError(f"it holds a tensor of the layout {layout}; save it as COO or CSR")
