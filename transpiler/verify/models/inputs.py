"""Reads `--input`: shapes to fill at random, NumPy files, plain values and functions."""

from __future__ import annotations

import ast
import math
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.verify.models.reference import Reference
from ms_port.transpiler.verify.runners.store import Array, Store

_FLOATS = ("float32", "float64", "float16", "bfloat16")
_INTEGERS = ("int64", "int32", "int16", "int8", "uint8")
_DTYPES = (*_FLOATS, *_INTEGERS, "bool", "complex64")
_ALIASES = {
    "float": "float32",
    "double": "float64",
    "half": "float16",
    "long": "int64",
    "int": "int64",
}
_SHAPE = re.compile(r"(\d+(?:[x,]\d+)*|scalar)(?::(?!.*\.\.)(\w+)|:(\w+(?=:))?:?(.+?)\.\.(.+))?")
_MOST_ELEMENTS = 2**31
_FORMS = (
    "give a shape such as 2x3x32x32, 2x16:int64:0..100 or 2x16:bool, a .npy or .npz file, "
    "a value such as 0.5, (3) or None, or a function such as inputs.py:make()"
)


def prepare_inputs(
    specs: Sequence[str], seed: int, source: Path, start: Path, store: Store
) -> list[dict[str, Any]]:
    """What the PyTorch side makes its arguments from. Files are found from `start`."""
    random = np.random.default_rng(seed)
    prepared: list[dict[str, Any]] = []
    for text in specs:
        match = re.fullmatch(r"\s*(?:([^\W\d]\w*)=)?(.*?)\s*", text, re.DOTALL)
        assert match
        try:
            prepared += _prepare(match[1], match[2], random, source, start, store)
        except PortError as error:
            raise PortError(f"input {text!r}: {error}") from None
    return prepared


def _prepare(
    name: str | None,
    spec: str,
    random: np.random.Generator,
    source: Path,
    start: Path,
    store: Store,
) -> Iterator[dict[str, Any]]:
    if spec.endswith((".npy", ".npz")):
        arrays = _read_arrays(start / spec)
        if name and len(arrays) != 1:
            raise PortError(f"one name cannot take its {len(arrays)} arrays")
        for key, array in arrays:
            yield {"name": name or key, "array": store.put(array), "dtype": array.dtype.name}
    elif match := _SHAPE.fullmatch(spec):
        dtype = match[2] or match[3] or "float32"
        dtype = _ALIASES.get(dtype, dtype)
        shape = tuple(map(int, re.findall(r"\d+", match[1])))
        array = _draw(shape, dtype, match[4] and (match[4], match[5]), random)
        yield {"name": name, "array": store.put(array), "dtype": dtype}
    elif literal := _literal(spec):
        yield {"name": name, "plain": literal[0]}
    elif ":" in spec and not spec[0].isdigit():
        reference = Reference.parse(spec)
        for root in (source, start.resolve(), (start / reference.module).resolve().parent):
            if file := reference.find(root, root.name, start):
                yield {"name": name, "function": reference.target(root, root.name, file)}
                return
        raise PortError(f"there is no module {reference.module}")
    else:
        raise PortError(_FORMS)


def _literal(spec: str) -> list[Any]:
    """The value in a list, or an empty one, since the value may be None."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of what is wrong with it as Python
            value = ast.literal_eval(spec)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return []
    items = value if isinstance(value, list) else [value]
    return [value] if all(isinstance(item, int | float | str | None) for item in items) else []


def _draw(shape: tuple[int, ...], dtype: str, bounds: Any, random: np.random.Generator) -> Array:
    if dtype not in _DTYPES:
        raise PortError(f"unknown dtype {dtype!r}; choose from {', '.join(_DTYPES)}")
    if 0 in shape:
        raise PortError("an empty tensor leaves nothing to compare; for the number, write (0)")
    if math.prod(shape) > _MOST_ELEMENTS:
        raise PortError("it has too many elements; a batch of two small examples is enough")
    if dtype in _INTEGERS:
        if not bounds:
            raise PortError(f"integers need a range, as in 2x16:{dtype}:0..100")
        low, high = _bounds(bounds, int)
        if low < np.iinfo(dtype).min or high > np.iinfo(dtype).max + 1:
            raise PortError(f"{dtype} cannot hold that range")
        if (low, high) == (0, 1):
            raise PortError("the upper end is left out, so write 0..2 for zeros and ones")
        return np.asarray(random.integers(low, high, shape), dtype)
    if bounds and dtype not in _FLOATS:
        raise PortError(f"{dtype} takes no range")
    if dtype == "bool":
        # Whichever value hides a position, a row that is all hidden would give NaN.
        mask = np.asarray(random.random(shape) < 0.5)
        if shape and shape[-1] > 1:
            mask[..., 0], mask[..., -1] = True, False
        return mask
    values = random.uniform(*_bounds(bounds, float), shape) if bounds else random.normal(size=shape)
    if dtype == "complex64":
        return np.asarray(values + 1j * random.normal(size=shape), dtype)
    return np.asarray(values, "float32" if dtype == "bfloat16" else dtype)


def _bounds(texts: tuple[str, str], kind: type[int] | type[float]) -> tuple[Any, Any]:
    try:
        low, high = map(kind, texts)
    except ValueError:
        raise PortError(f"{'..'.join(texts)} is not a range of {kind.__name__}s") from None
    if not 0 < high - low < math.inf:
        raise PortError("the range must be finite, and end above its start")
    return low, high


def _read_arrays(path: Path) -> list[tuple[str | None, Array]]:
    """With their names. Those that `np.savez` numbered are positional."""
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            arrays = {"arr_0": loaded}
        else:
            with loaded:
                arrays = dict(loaded)
    except OSError as error:
        raise PortError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise PortError(f"{path} is damaged, or holds objects and not arrays") from None
    for key, array in arrays.items():
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "biufc":
            raise PortError(f"{key} in {path} is not an array of numbers")
    return [
        (None if re.fullmatch(r"arr_\d+", key) else key, array.astype(array.dtype.name))
        for key, array in arrays.items()
    ]
