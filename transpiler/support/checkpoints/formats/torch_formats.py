"""The three layouts that `torch.save` has written."""

from __future__ import annotations

import io
import struct
import tarfile
import zipfile
from collections.abc import Callable
from functools import cache, partial
from typing import IO, Any

from .builders import Builders
from .storages import STORED_AS, Storage
from .torch_names import TorchNames, is_from_torch
from .unpickling import CheckpointError, Global, Placeholder, unpickle

STREAM_MAGIC = 0x1950A86A20F9469CFC6C


def read_zip(archive: zipfile.ZipFile, builders: Builders) -> Any:
    """PyTorch 1.6 and later: a pickle, and one member for each storage, all in one folder."""
    members = archive.namelist()
    folder = members[0].split("/")[0] if members else ""
    if f"{folder}/constants.pkl" in members:
        raise CheckpointError("it is a TorchScript archive; save the model's state_dict() instead")
    if f"{folder}/data.pkl" not in members:
        raise CheckpointError("it is a zip archive, but not a checkpoint")
    for member in archive.infolist():
        if member.CRC == 0:  # PyTorch can be told to compute none
            del member.CRC
    order = f"{folder}/byteorder"
    byte_order = ">" if order in members and archive.read(order) == b"big" else "<"

    @cache
    def storage(key: str, dtype: str) -> Storage:
        return Storage(builders.member(archive, f"{folder}/data/{key}"), dtype, byte_order)

    return _read_object(io.BytesIO(archive.read(f"{folder}/data.pkl")), builders, storage)


def read_stream(stream: IO[bytes], builders: Builders) -> Any:
    """PyTorch 0.1.10 to 1.5: five pickles, then the storages."""
    plain = Builders().resolve
    for _ in ("magic number", "version", "description of the machine"):
        unpickle(stream, plain)
    start = stream.tell()

    # Only the object says how wide each storage's elements are, and it comes before them.
    dtypes: dict[str, str] = {}

    def note_storage(key: str, dtype: str) -> Storage:
        dtypes[key] = dtype
        return Storage(b"", dtype)

    unpickle(stream, _Survey(builders).resolve, partial(_persistent, builders, note_storage))
    keys = unpickle(stream, plain)
    storages = {key: _read_storage(stream, dtypes[key], builders) for key in keys}
    end = stream.tell()
    stream.seek(start)
    result = _read_object(stream, builders, lambda key, _: storages[key])
    stream.seek(end)
    return result


def read_tar(stream: IO[bytes], builders: Builders) -> Any:
    """The first layout, which early pretrained ResNets still have."""
    names = TorchNames(builders)
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        members = {name: archive.extractfile(name) for name in archive.getnames()}
        storages, tensors, pickled = (members.get(n) for n in ("storages", "tensors", "pickle"))
        if storages is None or tensors is None or pickled is None:
            raise CheckpointError("it is a tar archive, but not a complete checkpoint")
        objects: dict[int, Any] = {}
        for _ in range(unpickle(storages, names.resolve)):
            key, _, kind = unpickle(storages, names.resolve)
            objects[key] = _read_storage(storages, kind.dtype, builders)
        for key, whole, offset, count in unpickle(storages, names.resolve):
            objects[key] = _part(objects[whole], offset, count)
        for _ in range(unpickle(tensors, names.resolve)):
            key, storage_key, _ = unpickle(tensors, names.resolve)
            (rank,) = struct.unpack("<i4x", tensors.read(8))
            numbers = struct.unpack(f"<{2 * rank + 1}q", _read_exactly(tensors, 16 * rank + 8))
            shape, strides, storage = numbers[:rank], numbers[rank:-1], objects[storage_key]
            objects[key] = names.tensor(storage, numbers[-1], shape, strides, storage.dtype)

        def persistent(saved: Any) -> Any:
            if isinstance(saved, tuple):
                builders.meet_whole_model()
                return saved[0]
            return objects[int(saved)]

        return unpickle(pickled, names.resolve, persistent)


class _Survey(TorchNames):
    """Walks an object before its storages have been read."""

    def resolve(self, module: str, name: str) -> Global:
        found = super().resolve(module, name)
        if not is_from_torch(module) or found.call is None:
            return found

        def skip(*_: Any) -> Placeholder:
            return Placeholder(name)

        return Global(found.value, skip, skip, lambda made, _: made)


def _read_object(stream: IO[bytes], builders: Builders, find: Callable[[str, str], Storage]) -> Any:
    return unpickle(stream, TorchNames(builders).resolve, partial(_persistent, builders, find))


def _persistent(builders: Builders, find: Callable[[str, str], Storage], saved: Any) -> Any:
    """A storage, or in the older layout a model's class, which is saved with its source."""
    if saved[0] == "module":
        builders.meet_whole_model()
        return saved[1]
    _, kind, key, _, _, *view = saved
    storage = find(key, kind.dtype)
    return _part(storage, *view[0][1:]) if view and view[0] else storage


def _part(storage: Storage, offset: int, count: int) -> Storage:
    width = STORED_AS[storage.dtype].itemsize
    return Storage(storage.data[offset * width : (offset + count) * width], storage.dtype)


def _read_storage(stream: IO[bytes], dtype: str, builders: Builders) -> Storage:
    (count,) = struct.unpack("<Q", _read_exactly(stream, 8))
    size = count * STORED_AS[dtype].itemsize
    _require(stream, size)
    return Storage(builders.next_bytes(stream, size), dtype)


def _read_exactly(stream: IO[bytes], size: int) -> bytes:
    _require(stream, size)
    return stream.read(size)


def _require(stream: IO[bytes], size: int) -> None:
    position = stream.tell()
    if not 0 <= size <= stream.seek(0, io.SEEK_END) - position:
        raise EOFError("the data ends early")
    stream.seek(position)
