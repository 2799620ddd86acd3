"""Reads a model's weights from a file, with neither framework and without running anything."""

from __future__ import annotations

import io
import json
import re
import struct
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import safetensors
from numpy.typing import NDArray

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.support.checkpoints.formats.builders import Builders
from ms_port.transpiler.support.checkpoints.formats.files import read_checkpoint
from ms_port.transpiler.support.checkpoints.formats.storages import Storage
from ms_port.transpiler.support.checkpoints.formats.unpickling import (
    CheckpointError,
    Global,
    Placeholder,
)
from ms_port.transpiler.weights.choosing import Choice, choose, printable
from ms_port.transpiler.weights.contents import as_tree, is_branch
from ms_port.transpiler.weights.formats import SAFETENSORS_TYPES
from ms_port.transpiler.weights.naming import COMPILED, PARALLEL, without_wrappers
from ms_port.transpiler.weights.tensors import Stretch, Weight

_CHECKPOINT_SUFFIXES = (".pt", ".pth", ".bin", ".ckpt", ".safetensors", ".tar", ".index.json")
_CHUNK = 1 << 20
# Of the header before a zip member: the lengths of the name and of the extra field that follow it
_LOCAL_HEADER = struct.Struct("<26xHH")
_DTYPE_NAMES = {code: name for name, code in SAFETENSORS_TYPES.items()} | {"C64": "complex64"}
_UNREADABLE_ELEMENTS = re.compile(r"\w+Storage|(float[48]|complex32|bits\d|u?int[1-7]\b)\w*")


@dataclass(frozen=True)
class Model:
    choice: Choice
    weights: dict[str, Weight]
    """By the names that they have in a port."""
    renamed: dict[str, str]
    """The name in the file, and in a port, of each weight that was inside a wrapper."""
    files: list[Path]


def read_arrays(
    path: Path, key: str | None = None, keep_prefixes: bool = False
) -> dict[str, NDArray[Any]]:
    """The model's state dict. bfloat16 comes as float32."""
    weights = read_model(Path(path), key, keep_prefixes).weights
    return {name: weight.array() for name, weight in weights.items()}


def read_model(path: Path, key: str | None = None, keep_prefixes: bool = False) -> Model:
    shards = _shards(path) if path.suffix == ".json" else {}
    checkpoint = _read_shards(path, shards) if shards else _read_file(path)
    try:
        tree = as_tree(checkpoint)
        if isinstance(tree, Weight):
            raise PortError("it holds a single tensor with no name, and no state dict")
        if not is_branch(tree):
            raise PortError("it holds no tensors")
        choice = choose(tree, key)
    except (CheckpointError, PortError) as error:
        raise PortError(f"cannot take weights from {path}: {error}") from None
    found = {name: value for name, value in choice.entries.items() if isinstance(value, Weight)}
    # A port keeps DataParallel, but torch.compile leaves no trace in it.
    names = without_wrappers(found, (COMPILED,) if keep_prefixes else (PARALLEL, COMPILED))
    weights = {names[name]: weight for name, weight in found.items()}
    renamed = {old: new for old, new in names.items() if old != new}
    return Model(choice, weights, renamed, [path, *shards])


def _read_file(path: Path) -> Any:
    if path.is_dir():
        names = sorted(f.name for f in path.iterdir() if f.name.endswith(_CHECKPOINT_SUFFIXES))
        names = [name for name in names if name.endswith(".json")] or names
        listed = f": {', '.join(names)}" if names else ""
        raise PortError(f"{path} is a folder; name a checkpoint in it{listed}")
    try:
        with path.open("rb") as stream:
            head = stream.read(9)
        # The length of a JSON header, which is far below 4 GB, and then that header.
        if head[4:] == b"\0\0\0\0{":
            return _read_safetensors(path)
        return read_checkpoint(path, _WeightBuilders(path))
    except OSError as error:
        raise PortError(f"cannot read {path}: {error.strerror or error}") from None
    except CheckpointError as error:
        raise PortError(printable(str(error))) from None


def _read_safetensors(path: Path) -> dict[str, Any]:
    try:
        with safetensors.safe_open(path, "numpy"):
            pass  # the library checks the header, but reads no bfloat16, nor a part of the file
    except safetensors.SafetensorError as error:
        raise CheckpointError(f"cannot load {path}: it is cut short or damaged ({error})") from None
    with path.open("rb") as stream:
        header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
        data_start = stream.tell()
    metadata = header.pop("__metadata__", None) or {}
    tensors: dict[str, Any] = {}
    for name, tensor in sorted(header.items()):
        dtype = _DTYPE_NAMES.get(tensor["dtype"])
        if dtype is None:
            raise CheckpointError(f"cannot load {path}: {_unreadable(tensor['dtype'])}")
        start, end = tensor["data_offsets"]
        storage = Storage(Stretch(path, data_start + start, end - start), dtype)
        tensors[name] = Weight.within(storage, tensor["shape"])
    # `safetensors.torch.save_model` stores a tied weight once, and its other names here.
    tied = {alias: tensors[name] for alias, name in sorted(metadata.items()) if name in tensors}
    return tied | tensors


def _shards(index: Path) -> dict[Path, list[str]]:
    """The files that a Hugging Face index lists, and the tensors that it expects in each."""
    shards: dict[Path, list[str]] = {}
    try:
        for name, file in json.loads(index.read_bytes())["weight_map"].items():
            shards.setdefault(index.with_name(file), []).append(name)
    except OSError as error:
        raise PortError(f"cannot read {index}: {error.strerror or error}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        shards = {}
    if not shards:
        raise PortError(
            f'{index} is no index of shards: it needs a "weight_map" of files beside it'
        )
    return shards


def _read_shards(index: Path, shards: dict[Path, list[str]]) -> dict[str, Any]:
    tensors: dict[str, Any] = {}
    for path, names in shards.items():
        shard = _read_file(path)
        for name in names:
            if not isinstance(shard, dict) or name not in shard:
                raise PortError(f"{path} has no {name!r}, though {index} says so")
        tensors = shard | tensors | {name: shard[name] for name in names}
    return tensors


def _unreadable(element_type: str) -> str:
    return f"it holds tensors of the type {element_type}; save them as float32 with PyTorch"


class _WeightBuilders(Builders):
    """Leaves a placeholder for each object that is not plain data, and so reads past it."""

    def __init__(self, path: Path) -> None:
        self._path, self._can_read_again = path, path.is_file()

    def member(self, archive: zipfile.ZipFile, name: str) -> Any:
        entry = archive.getinfo(name)
        if entry.compress_type != zipfile.ZIP_STORED or not self._can_read_again:
            return archive.read(name)
        with archive.open(name) as stream:  # reading it through checks its checksum
            size = sum(map(len, iter(lambda: stream.read(_CHUNK), b"")))
        header = Stretch(self._path, entry.header_offset, _LOCAL_HEADER.size)
        start = header.start + header.size + sum(_LOCAL_HEADER.unpack(header[:]))
        return Stretch(self._path, start, size)

    def next_bytes(self, stream: IO[bytes], size: int) -> Any:
        if not isinstance(getattr(stream, "raw", None), io.FileIO):  # a member of a tar, or a pipe
            return stream.read(size)
        return Stretch(self._path, stream.seek(size, io.SEEK_CUR) - size, size)

    def stored_tensor(self, storage: Storage, shape: Any, strides: Any, offset: int) -> Weight:
        return Weight.within(storage, shape, strides, offset)

    def resolve(self, module: str, name: str) -> Global:
        if (module, name) == ("collections", "defaultdict"):
            return Global(object(), call=lambda *_: {})
        return super().resolve(module, name)

    def other(self, module: str, name: str) -> Global:
        def make(*_: Any, **__: Any) -> Placeholder:
            return Placeholder(f"{module}.{name}")

        def fill(made: Placeholder, state: Any) -> Placeholder:
            made.state = state
            return made

        return Global(make(), call=make, new=make, fill=fill)

    def other_from_torch(self, module: str, name: str) -> Global:
        if module == "torch" and _UNREADABLE_ELEMENTS.fullmatch(name):
            raise CheckpointError(_unreadable(name.removesuffix("Storage")))
        return self.other(module, name)

    def meet_whole_model(self) -> None:
        """Its placeholder has all that a state dict is made from."""
