"""The file of `--record` and `--replay`: a zip of one JSON index and .npy arrays.

It may come from anywhere, so reading checks all of it, and unpickles and evaluates nothing.
"""

from __future__ import annotations

import functools
import json
import math
import posixpath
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
from ms_port.transpiler.verify.runners.programs.schema import (
    Anchor,
    Launch,
    Line,
    Observation,
    Run,
    Sketch,
    Slot,
    Step,
)
from ms_port.transpiler.verify.runners.programs.sketches import SUMS, sums_of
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

FORMAT_VERSION = 2  # a recording of models alone is still written as version 1
_INDEX = "ms-port-recording.json"
_LARGEST_INDEX = 2**30
# The field of each part that names an array
_ARRAYS: dict[Any, str] = {
    **dict.fromkeys([Stored, Expected, Observation], "array"),
    Anchor: "state",
    Step: "draws",
}
_hints = functools.cache(typing.get_type_hints)


class RecordedModel(TypedDict):
    name: str
    model: str
    package: str  # the name of the source's folder
    file: str  # the model's, from there
    recording: Recording


class Contents(TypedDict):
    models: list[RecordedModel]
    runs: list[Run]


def write_recording(path: Path, contents: Contents, store: Store) -> None:
    parts = _checked(contents, Contents, "")
    names = sorted({name for kind, part in parts if (name := part.get(_ARRAYS.get(kind)))})
    stored = {"version": FORMAT_VERSION, **contents}
    if not contents["runs"]:
        stored = {"version": 1, "models": contents["models"]}
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(_INDEX, json.dumps(stored), zipfile.ZIP_DEFLATED)
        for name in names:
            archive.write(store.path(name), f"{name}.npy")


def is_recording(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return _INDEX in archive.namelist()
    except (OSError, ValueError, RuntimeError, zipfile.BadZipFile):
        return False


def read_recording(path: Path, store: Store) -> Contents:
    """Unpacks the arrays into `store`."""
    if not is_recording(path):
        raise PortError(f"{path} is not a whole recording; make one with `ms-port verify --record`")
    try:
        with zipfile.ZipFile(path) as archive:
            _require(archive.getinfo(_INDEX).file_size < _LARGEST_INDEX, "its index is too large")
            index = json.loads(archive.read(_INDEX))
            _require(isinstance(index, dict) and "version" in index, "it has no version")
            if index["version"] not in range(1, FORMAT_VERSION + 1):
                raise PortError(
                    f"{path} has version {index['version']!r}, and this ms-port reads up to "
                    f"version {FORMAT_VERSION}; use the same release on both machines"
                )
            size = sum(member.file_size for member in archive.infolist())
            if size > shutil.disk_usage(store.folder).free:
                raise PortError(f"{path} unpacks to {size:,} bytes; set TMPDIR to a larger disk")
            contents = Contents(models=index.get("models", []), runs=index.get("runs", []))
            _require(any(contents.values()), "it holds no model")
            for kind, part in _checked(contents, Contents, ""):
                if kind in _ARRAYS and part[_ARRAYS[kind]] is not None:
                    _unpack(archive, part[_ARRAYS[kind]], store)
                _check_links(kind, part, store)
                _check_run(kind, part, store)
    except PortError:
        raise
    except Exception as error:  # zip, JSON and NumPy each raise several kinds on bad bytes
        raise PortError(f"{path} is damaged ({error}); copy or record it again") from None
    return contents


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
            yield from _checked(value[key], field, f"{at}.{key}".lstrip("."))
        yield kind, value
    else:
        _require(type(value) is kind, f"{at} is not a {kind.__name__}")


def _unpack(archive: zipfile.ZipFile, name: str, store: Store) -> None:
    _require(bool(re.fullmatch(r"[0-9a-f]{32}", name)), f"{name!r} is not an array's name")
    if not store.path(name).exists():
        with archive.open(f"{name}.npy") as member:
            array = np.lib.format.read_array(member, allow_pickle=False)  # type: ignore[no-untyped-call]
        _require(array.dtype.kind in "biufc", f"{name}.npy does not hold numbers")
        _require(store.put(array) == name, f"{name}.npy has changed")


def _check_links(kind: Any, part: Any, store: Store) -> None:
    """That each position and name refers to something."""
    if kind is Expected:
        name = part["array"]
        size, shape = math.prod(part["shape"]), store.get(name).shape
        _require(shape in ((size,), (min(size, SAMPLE_SIZE),)), f"{name}.npy has another size")
        errors = (part["scale"], part["jump"], part["rounding"] or 0)
        is_sane = part["scale"] > 0 and all(0 <= error < math.inf for error in errors)
        _require(is_sane, "a measure is out of range")
    elif kind is Arguments:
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


def _check_run(kind: Any, part: Any, store: Store) -> None:
    if kind is Sketch:
        sums = sums_of(part)
        _require(len(sums) <= SUMS and bool(np.isfinite(sums).all()), "a value is out of range")
    elif kind is Observation:
        is_sane = 0 < part["scale"] < math.inf and 0 <= part["noise"] < math.inf
        _require(is_sane, "a measure is out of range")
    elif kind is Slot:
        _require(bool(part["paths"]), "a weight has no name")
    elif kind is Line:
        _require(stays_inside(part["site"]["path"]), "a line is outside the source")
    elif kind is Step:
        seen = part["observations"]
        first = {x["owner"] for x in seen if x["kind"] == "initial" and x["array"] and x["sketch"]}
        _require(first == part["slots"].keys(), "a weight has no first value")
        lines = {x["line"] for x in seen} - {None}
        _require(lines <= set(range(len(part["lines"]))), "a value has no line")
        _require(store.get(part["draws"]).shape[1:] == (3,), "the draws have another form")
    elif kind is Launch:
        file = posixpath.normpath(f"{part['folder']}/{part['script']}")
        is_inside = stays_inside(file) and (part["folder"] == "." or stays_inside(part["folder"]))
        _require(is_inside, "the script is not inside the port")
    elif kind is Run:
        is_sane = bool(part["steps"]) and part["limit"] > 0 and 0 <= part["seed"] < 2**32
        _require(is_sane, "a run has no steps, or no seed")
