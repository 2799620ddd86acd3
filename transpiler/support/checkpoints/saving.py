"""Saving and loading checkpoints."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator
from typing import IO, Any

import mindspore as ms
from mindspore import Parameter, Tensor
from numpy.typing import NDArray

from ..core.compilation import Version
from ..core.devices import Device
from ..core.package import is_support_module
from .formats.builders import Builders
from .formats.files import read_checkpoint, replacing
from .formats.port_format import SavedTensor, Writer
from .formats.storages import STORED_AS
from .formats.unpickling import Global
from .objects import find_object, reduce_object
from .safetensors_files import load_safetensors

__all__ = ["add_safe_globals", "load", "safe_globals", "save"]

_DTYPES = {name: getattr(ms, "bool_" if name == "bool" else name) for name in STORED_AS}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}

_trusted: list[Any] = []


def save(obj: Any, f: str | os.PathLike[str] | IO[bytes]) -> None:
    """Write `obj` to a binary file object, or to exactly this path, all or nothing."""
    if isinstance(f, (str, os.PathLike)):
        with replacing(f) as stream:
            _Writer(stream).write(obj)
    else:
        _Writer(f).write(obj)


def load(f: str | os.PathLike[str] | IO[bytes]) -> Any:
    """Read what `save` or `torch.save` wrote, without running another process's code."""
    return load_with(TensorBuilders(), f)


def load_with(builders: Builders, f: str | os.PathLike[str] | IO[bytes]) -> Any:
    if isinstance(f, (str, os.PathLike)) and os.fspath(f).endswith(".safetensors"):
        with open(f, "rb") as stream:
            if stream.read(9).endswith(b"{"):  # `save` may have been given such a name too
                return load_safetensors(f)
    return read_checkpoint(f, builders)


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Let `load` call these classes and functions. An item may be `(item, "saved.name")`."""
    _trusted.extend(safe_globals)


@contextlib.contextmanager
def safe_globals(safe_globals: Iterable[Any]) -> Iterator[None]:
    """`add_safe_globals` for the length of a block."""
    added = list(safe_globals)
    add_safe_globals(added)
    try:
        yield
    finally:
        for item in added:
            _trusted.remove(item)


class _Writer(Writer):
    def as_tensor(self, value: Any) -> SavedTensor | None:
        if not isinstance(value, Tensor):
            return None
        array = (value.float() if value.dtype == ms.bfloat16 else value).asnumpy()
        parameter = (value.requires_grad, value.name) if isinstance(value, Parameter) else None
        return SavedTensor(array, _DTYPE_NAMES[value.dtype], parameter)

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, ms.Type):
            return "dtype", _DTYPE_NAMES[obj]
        return super().persistent_id(obj)

    def reducer_override(self, obj: Any) -> Any:
        return reduce_object(obj)


class TensorBuilders(Builders):
    def tensor(self, array: NDArray[Any], dtype: str) -> Tensor:
        return Tensor(array, ms.bfloat16) if dtype == "bfloat16" else Tensor.from_numpy(array)

    def parameter(self, tensor: Any, requires_grad: bool, name: str | None = None) -> Parameter:
        if not isinstance(tensor, Tensor):
            raise ValueError("a parameter holds no tensor")
        return Parameter(tensor, name=name, requires_grad=requires_grad)

    def dtype(self, name: str) -> Any:
        return _DTYPES[name]

    def device(self, name: str) -> Device:
        return Device(name)

    def version(self, text: str) -> str:
        return Version(text)

    def other(self, module: str, name: str) -> Global:
        if name == Version.__name__ and is_support_module(module):
            return Global(Version, new=Version)
        return find_object(module, name, _trusted, self.is_own_file)
