"""safetensors files. The library checks and writes them; a tensor is read once, into its memory."""

from __future__ import annotations

import json
import os
import threading
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from mindspore import Tensor, nn
from mindspore.common import np_dtype
from numpy.typing import NDArray

from ..core.overwriting import known_assignable
from .formats.files import replacing

__all__ = [
    "load_safetensors",
    "load_safetensors_into",
    "safe_open",
    "safetensors_from_bytes",
    "safetensors_to_bytes",
    "save_safetensors",
    "save_safetensors_of",
    "split_into_shards",
    "storage_address",
    "storage_bytes",
]

_NUMPY_CODES = {"F": "f", "I": "i", "U": "u", "C": "c"}


def _element_type(code: str) -> Any:
    """The NumPy dtype for a name such as "F32"."""
    if code in ("BOOL", "BF16"):
        return np.dtype(bool if code == "BOOL" else np_dtype.bfloat16)
    if not code[1:].isdigit():
        raise TypeError(f"MindSpore cannot compute with tensors of the type {code}")
    return np.dtype(f"{_NUMPY_CODES[code[0]]}{int(code[1:]) // 8}")


class _TensorFile:
    """The library's NumPy reader would map the file too, which doubles the memory in use."""

    def __init__(self, filename: str | os.PathLike[str]) -> None:
        with safetensors.safe_open(os.fspath(filename), "numpy") as checked:
            self._metadata: dict[str, str] | None = checked.metadata()
        # Slices are read after the `with` block too, and from several threads.
        self._file, self._lock = open(filename, "rb"), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        length = int.from_bytes(self._file.read(8), "little")
        self._entries = json.loads(self._file.read(length))
        self._entries.pop("__metadata__", None)
        self._start = 8 + length

    def keys(self) -> list[str]:
        return sorted(self._entries)

    def offset_keys(self) -> list[str]:
        return sorted(self._entries, key=lambda name: self._entries[name]["data_offsets"])

    def metadata(self) -> dict[str, str] | None:
        return self._metadata

    def get_slice(self, name: str) -> _StoredTensor:
        if name not in self._entries:
            raise safetensors.SafetensorError(f"{self._file.name} does not contain tensor {name}")
        return _StoredTensor(self, self._entries[name])

    def get_tensor(self, name: str) -> Tensor:
        return self.get_slice(name)[...]

    def get_tensors(self) -> dict[str, Tensor]:
        return {name: self.get_tensor(name) for name in self.offset_keys()}

    def read_into(self, array: NDArray[Any], offset: int) -> None:
        with self._lock:
            self._file.seek(self._start + offset)
            if self._file.readinto(array.reshape(-1).view(np.uint8).data) != array.nbytes:
                raise safetensors.SafetensorError(f"{self._file.name} was cut short while open")

    def __enter__(self) -> _TensorFile:
        return self

    def __exit__(self, *error: object) -> None:
        """The file closes once nothing can read from it."""


class _StoredTensor:
    """A tensor that is read when it is indexed."""

    def __init__(self, file: _TensorFile, entry: dict[str, Any]) -> None:
        self._file, self._entry = file, entry

    def get_shape(self) -> list[int]:
        return list(self._entry["shape"])

    def get_dtype(self) -> str:
        return str(self._entry["dtype"])

    def __getitem__(self, index: Any) -> Tensor:
        index, shape = index if isinstance(index, tuple) else (index,), self.get_shape()
        start, end = self._entry["data_offsets"]
        if shape and shape[0] and index and isinstance(index[0], slice):
            first, last, step = index[0].indices(shape[0])
            if step > 0:  # only these rows are read
                start += (end - start) // shape[0] * first
                shape[0], index = max(last - first, 0), (slice(None, None, step), *index[1:])
        array = np.empty(shape, _element_type(self.get_dtype()))
        self._file.read_into(array, start)
        return known_assignable(Tensor.from_numpy(np.asarray(array[index], order="C")))


def safe_open(filename: Any, framework: str, device: Any = "cpu", **options: Any) -> Any:
    """The library's `safe_open`, with MindSpore's tensors where it would give PyTorch's."""
    if framework in ("pt", "torch", "pytorch"):
        return _TensorFile(filename)
    return safetensors.safe_open(filename, framework, device, **options)


def load_safetensors(filename: str | os.PathLike[str]) -> dict[str, Tensor]:
    return _TensorFile(filename).get_tensors()


def safetensors_from_bytes(data: bytes) -> dict[str, Tensor]:
    tensors = {}
    for name, entry in safetensors.deserialize(data):  # type: ignore[no-untyped-call]
        array = np.frombuffer(entry["data"], _element_type(entry["dtype"]))
        tensors[name] = Tensor.from_numpy(array.reshape(entry["shape"]))
    return tensors


def _named_arrays(tensors: Mapping[str, Tensor]) -> dict[str, NDArray[Any]]:
    for name, value in tensors.items():
        if not isinstance(value, Tensor):
            raise ValueError(f"{name!r} is a {type(value).__name__}, and not a dense tensor")
    return {name: np.asarray(value.asnumpy(), order="C") for name, value in tensors.items()}


def save_safetensors(
    tensors: Mapping[str, Tensor],
    filename: str | os.PathLike[str],
    metadata: dict[str, str] | None = None,
) -> None:
    with replacing(filename) as stream:
        safetensors.numpy.save_file(_named_arrays(tensors), stream.name, metadata)


def safetensors_to_bytes(
    tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None
) -> bytes:
    return safetensors.numpy.save(_named_arrays(tensors), metadata)


def _tied_names(state: Mapping[str, Tensor]) -> list[list[str]]:
    """The names of each tensor, in order."""
    names: dict[Any, list[str]] = {}
    for name, value in sorted(state.items()):
        names.setdefault((value.data_ptr(), value.shape) if value.size else name, []).append(name)
    return list(names.values())


def save_safetensors_of(
    model: nn.Cell, filename: str | os.PathLike[str], metadata: dict[str, str] | None = None
) -> None:
    """A tied weight is stored under its first name, and the metadata has the others."""
    state = model.state_dict()
    groups = _tied_names(state)
    aliases = {alias: first for first, *others in groups for alias in others}
    tensors = {first: state[first] for first, *_ in groups}
    save_safetensors(tensors, filename, {**aliases, **(metadata or {})} or None)


def load_safetensors_into(
    model: nn.Cell, filename: str | os.PathLike[str], strict: bool = True
) -> tuple[set[str], list[str]]:
    """Returns the missing and the unexpected names. A tied weight needs only one of its names."""
    stored = load_safetensors(filename)
    groups = _tied_names(model.state_dict())
    covered = {name for names in groups if stored.keys() & names for name in names}
    missing, unexpected = model.load_state_dict(stored, strict=False)
    missing = set(missing) - covered
    if strict and (missing or unexpected):
        raise RuntimeError(
            f"{filename} does not fit {type(model).__name__}: "
            f"missing keys {sorted(missing)}, unexpected keys {sorted(unexpected)}"
        )
    return missing, list(unexpected)


def storage_address(tensor: Tensor) -> int:
    return int(tensor.untyped_storage().data_ptr())


def storage_bytes(tensor: Tensor) -> int:
    return int(tensor.untyped_storage().nbytes())


def split_into_shards(
    state_dict: dict[str, Tensor],
    *,
    filename_pattern: str = "model{suffix}.safetensors",
    max_shard_size: int | str = "5GB",
) -> Any:
    """Hugging Face's plan of which tensor goes into which file. Tied ones stay together."""
    from huggingface_hub import split_state_dict_into_shards_factory

    return split_state_dict_into_shards_factory(
        state_dict,
        get_storage_size=storage_bytes,
        get_storage_id=lambda tensor: storage_address(tensor) or None,
        filename_pattern=filename_pattern,
        max_shard_size=max_shard_size,
    )
