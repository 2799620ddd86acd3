"""What a reader's caller decides: how tensors are made, and which other names are allowed."""

from __future__ import annotations

import zipfile
from typing import IO, Any

from numpy.typing import NDArray

from .plain_values import find_value
from .storages import Storage
from .unpickling import CheckpointError, Global


class Builders:
    """Gives NumPy arrays for tensors, and strings for dtypes and devices, unless overridden."""

    is_own_file = False  # this process wrote it

    def member(self, archive: zipfile.ZipFile, name: str) -> Any:
        """The bytes of a storage in a zip."""
        return archive.read(name)

    def next_bytes(self, stream: IO[bytes], size: int) -> Any:
        """The bytes of a storage in the older layouts."""
        return stream.read(size)

    def stored_tensor(self, storage: Storage, shape: Any, strides: Any, offset: int) -> Any:
        return self.tensor(storage.read(shape, strides, offset), storage.dtype)

    def tensor(self, array: NDArray[Any], dtype: str) -> Any:
        """`array` is the callee's to keep. It is float32 when `dtype` is "bfloat16"."""
        return array

    def parameter(self, tensor: Any, requires_grad: bool, name: str | None = None) -> Any:
        return tensor

    def dtype(self, name: str) -> Any:
        return name

    def device(self, name: str) -> Any:
        return name

    def version(self, text: str) -> str:
        return text

    def other(self, module: str, name: str) -> Global:
        """A name that is neither a tensor's part nor a plain value."""
        raise CheckpointError(f"it refers to {module}.{name}, which is not plain data")

    def other_from_torch(self, module: str, name: str) -> Global:
        """A name in torch that is no part of a dense tensor."""
        if module.startswith("torch.nn."):
            self.meet_whole_model()
        raise CheckpointError(
            f"it refers to {module}.{name}; only dense tensors and plain data can be read"
        )

    def meet_whole_model(self) -> None:
        raise CheckpointError(
            "it holds a whole PyTorch model; save that model's state_dict() with PyTorch, "
            "and load that"
        )

    def resolve(self, module: str, name: str) -> Global:
        return find_value(module, name) or self.other(module, name)
