"""The layout that a port writes: a zip of a header, a pickle, and one member for each tensor."""

from __future__ import annotations

import hashlib
import io
import json
import pickle
import zipfile
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from .builders import Builders
from .storages import STORED_AS, Storage, stored_bytes
from .unpickling import CheckpointError, unpickle

HEADER = "ms-port.json"
VERSION = 1
_OBJECT = "object.pkl"
# The digests of the pickles that this process made, which can do only what its own objects ask.
written_here: set[bytes] = set()


@dataclass(frozen=True)
class SavedTensor:
    array: NDArray[Any]
    """float32 when `dtype` is "bfloat16"."""
    dtype: str
    parameter: tuple[bool, str] | None = None
    """A parameter's `requires_grad` and name."""


class Writer(pickle.Pickler):
    """Writes each `SavedTensor` as a tensor. A subclass can recognise a framework's own."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._pickled = io.BytesIO()
        super().__init__(self._pickled, protocol=4)
        self._archive = zipfile.ZipFile(stream, "w")
        # Holds on to each tensor, so that its id is not reused.
        self._written: dict[int, tuple[Any, tuple[Any, ...]]] = {}

    def write(self, value: Any) -> None:
        with self._archive:
            self._add(HEADER, json.dumps({"version": VERSION}).encode())
            self.dump(value)
            self._add(_OBJECT, self._pickled.getvalue())
        written_here.add(hashlib.sha256(self._pickled.getvalue()).digest())

    def as_tensor(self, value: Any) -> SavedTensor | None:
        return value if isinstance(value, SavedTensor) else None

    def persistent_id(self, obj: Any) -> Any:
        if id(obj) not in self._written:
            tensor = self.as_tensor(obj)
            if tensor is None:
                return None
            key = len(self._written)
            self._add(f"tensors/{key}", stored_bytes(tensor.array, tensor.dtype))
            record = ("tensor", key, tensor.dtype, np.shape(tensor.array), tensor.parameter)
            self._written[id(obj)] = (obj, record)
        return self._written[id(obj)][1]

    def _add(self, name: str, data: bytes) -> None:
        # A bare ZipInfo has a fixed date, so that equal checkpoints are equal files.
        self._archive.writestr(zipfile.ZipInfo(name), data)


def read_port_zip(archive: zipfile.ZipFile, builders: Builders) -> Any:
    version = json.loads(archive.read(HEADER))["version"]
    if version != VERSION:
        raise CheckpointError(
            f"it has format version {version}, and this port reads version {VERSION}; "
            "convert the program again with a newer ms-port"
        )
    tensors: dict[int, Any] = {}

    def persistent(record: tuple[Any, ...]) -> Any:
        if record[0] == "dtype" and record[1] in STORED_AS:
            return builders.dtype(record[1])
        _, key, dtype, shape, parameter = record
        if key not in tensors:
            storage = Storage(builders.member(archive, f"tensors/{key}"), dtype)
            tensor = builders.stored_tensor(storage, shape, None, 0)
            tensors[key] = tensor if parameter is None else builders.parameter(tensor, *parameter)
        return tensors[key]

    pickled = archive.read(_OBJECT)
    builders.is_own_file = hashlib.sha256(pickled).digest() in written_here
    return unpickle(io.BytesIO(pickled), builders.resolve, persistent)
