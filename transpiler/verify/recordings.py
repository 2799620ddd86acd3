"""The file of `--record` and `--replay`: a zip of one JSON index and .npy arrays.

It may come from anywhere, so reading checks all of it, and unpickles and evaluates nothing.
"""

from __future__ import annotations

import functools
import json
import math
import re
import shutil
import types
import typing
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, TypedDict

import numpy as np

from ms_port.transpiler.atomic import replacing
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.output.manifest import stays_inside
from ms_port.transpiler.verify.runners.nested_values import SAMPLE_SIZE
from ms_port.transpiler.verify.runners.schema import (
    Arguments,
    Expected,
    Node,
    Pass,
    Recording,
    Stored,
    Trial,
)
from ms_port.transpiler.verify.runners.store import Store

FORMAT_VERSION = 1
_INDEX = "ms-port-recording.json"
_LARGEST_INDEX = 2**30
_hints = functools.cache(typing.get_type_hints)


class RecordedModel(TypedDict):
    name: str
    model: str
    package: str  # the name of the source's folder
    file: str  # the model's, from there
    recording: Recording


def write_recording(path: Path, models: list[RecordedModel], store: Store) -> None:
    parts = _checked(models, list[RecordedModel], "models")
    names = sorted({part["array"] for kind, part in parts if kind in (Stored, Expected)})
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        index = json.dumps({"version": FORMAT_VERSION, "models": models})
        archive.writestr(_INDEX, index, zipfile.ZIP_DEFLATED)
        for name in names:
            archive.write(store.path(name), f"{name}.npy")


def is_recording(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return _INDEX in archive.namelist()
    except (OSError, ValueError, RuntimeError, zipfile.BadZipFile):
        return False


def read_recording(path: Path, store: Store) -> list[RecordedModel]:
    """Unpacks the arrays into `store`."""
    if not is_recording(path):
        raise PortError(f"{path} is not a whole recording; make one with `ms-port verify --record`")
    try:
        with zipfile.ZipFile(path) as archive:
            _require(archive.getinfo(_INDEX).file_size < _LARGEST_INDEX, "its index is too large")
            index = json.loads(archive.read(_INDEX))
            _require(isinstance(index, dict) and "version" in index, "it has no version")
            if index["version"] != FORMAT_VERSION:
                raise PortError(
                    f"{path} has version {index['version']!r}, and this ms-port reads version "
                    f"{FORMAT_VERSION}; use the same release on both machines"
                )
            size = sum(member.file_size for member in archive.infolist())
            if size > shutil.disk_usage(store.folder).free:
                raise PortError(f"{path} unpacks to {size:,} bytes; set TMPDIR to a larger disk")
            _require(bool(index.get("models")), "it holds no model")
            for kind, part in _checked(index["models"], list[RecordedModel], "models"):
                if kind in (Stored, Expected):
                    _unpack(archive, part, store)
                else:
                    _check_links(kind, part)
    except PortError:
        raise
    except Exception as error:  # zip, JSON and NumPy each raise several kinds on bad bytes
        raise PortError(f"{path} is damaged ({error}); copy or record it again") from None
    models: list[RecordedModel] = index["models"]
    return models


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _checked(value: Any, kind: Any, at: str) -> Iterator[tuple[Any, Any]]:
    """Holds JSON to its annotation, and yields each typed dict in it, innermost first."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        if type(value) not in arguments:  # the first choice may be a typed dict
            yield from _checked(value, arguments[0], at)
    elif origin is Literal:
        _require(value in arguments, f"{at} is not one of {arguments}")
    elif origin in (list, dict):
        _require(type(value) is origin, f"{at} is not a {origin.__name__}")
        for key, item in value.items() if origin is dict else enumerate(value):
            yield from _checked(item, arguments[-1], f"{at}[{key!r}]")
    elif typing.is_typeddict(kind):
        fields = _hints(kind)
        _require(type(value) is dict and value.keys() == fields.keys(), f"{at} has other fields")
        for key, field in fields.items():
            yield from _checked(value[key], field, f"{at}.{key}")
        yield kind, value
    else:
        _require(type(value) is kind, f"{at} is not a {kind.__name__}")


def _unpack(archive: zipfile.ZipFile, part: Any, store: Store) -> None:
    name = part["array"]
    _require(bool(re.fullmatch(r"[0-9a-f]{32}", name)), f"{name!r} is not an array's name")
    if not store.path(name).exists():
        with archive.open(f"{name}.npy") as member:
            array = np.lib.format.read_array(member, allow_pickle=False)  # type: ignore[no-untyped-call]
        _require(array.dtype.kind in "biufc", f"{name}.npy does not hold numbers")
        _require(store.put(array) == name, f"{name}.npy has changed")
    if "shape" in part:
        size, shape = math.prod(part["shape"]), store.get(name).shape
        _require(shape in ((size,), (min(size, SAMPLE_SIZE),)), f"{name}.npy has another size")
        errors = (part["scale"], part["jump"], part["rounding"] or 0)
        is_sane = part["scale"] > 0 and all(0 <= error < math.inf for error in errors)
        _require(is_sane, "a measure is out of range")


def _check_links(kind: Any, part: Any) -> None:
    """That each position and name refers to something."""
    if kind is Arguments:
        nodes: list[Node] = [*part["positional"], *part["named"].values()]
        for node in nodes:
            nodes += node["items"]
            is_known = node["kind"] != "tensor" or node["value"] in range(len(part["tensors"]))
            _require(is_known, "an argument names no tensor")
    elif kind is Trial:
        _require(set(part["terms"]) <= part["outputs"].keys(), "a gradient is of no output")
        _require(part["inputs"].keys() <= part["gradients"].keys(), "an input has no gradient")
    elif kind is Pass:
        _require(bool(part["calls"]), "a pass has no calls")
        for position, call in enumerate(part["calls"]):
            later = range(position + 1, len(part["calls"]))
            _require(call["parent"] is None or call["parent"] in later, "a call has no parent")
            _require(bool(call["alone"]) == bool(call["arguments"]), "a call has no arguments")
    elif kind is Recording:
        paths = {call["path"] for item in part["passes"] for call in item["calls"]}
        _require(bool(paths) and paths | {""} <= part["places"].keys(), "a call has no module")
        _require(all(weight["names"] for weight in part["weights"]), "a weight has no name")
    elif kind is RecordedModel:
        is_inside = stays_inside(part["file"]) and part["file"].endswith(".py")
        _require(is_inside, "the model's file is not a Python file inside the port")
