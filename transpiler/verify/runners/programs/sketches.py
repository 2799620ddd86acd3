"""A tensor of any size as a few weighted sums, from which the distance to another follows.

Every element enters one sum, with a fixed random weight. The sums of two tensors then differ about
as much as the tensors do, even if a single element is wrong.
"""

from __future__ import annotations

import base64
import functools
import zlib
from typing import Any

import numpy as np

from ..members import fits
from ..nested_values import dtype_name, is_tensor, to_array
from ..store import Array
from .schema import Sketch

SUMS = 31  # a prime, so that no axis falls into one sum
LARGEST = 1e30  # JSON has no infinity
_MASK_SIZE = 1e8  # larger values stand for infinity, and would hide all the others
_ROWS = 2**14  # that are summed at a time
_SMALLEST_INEXACT = 1e-3


def sketch_of(value: Any) -> Sketch:
    array = to_array(value)
    data = array.reshape(-1)
    if data.dtype.kind == "c":
        data = data.view(data.real.dtype)
    if data.dtype.kind != "f":
        digest = zlib.crc32(data.astype(np.int64).data)
    elif data.size <= SUMS:
        data, digest = _without(data, ~np.isfinite(data))
    else:
        data, digest = _without(data, ~(np.abs(data) < np.float32(_MASK_SIZE)))
    with np.errstate(over="ignore"):
        sums = np.clip(_sums(data), -LARGEST, LARGEST).astype("<f4")
    return {
        "shape": list(array.shape),
        "dtype": dtype_name(value) if is_tensor(value) else "",
        "sums": base64.b64encode(sums.tobytes()).decode(),
        "size": size_of(data),
        "digest": digest,
    }


def _without(data: Array, unusual: Array) -> tuple[Array, int]:
    if not unusual.any():
        return data, 0
    kinds = np.nan_to_num(np.sign(data[unusual]), nan=0).astype(np.int8)
    return np.where(unusual, 0, data), zlib.crc32(np.packbits(unusual).tobytes() + kinds.tobytes())


def _sums(data: Array) -> Array:
    """Scaled to the size of an element. A few elements are their own sums."""
    if data.size <= SUMS:
        return data.astype(np.float64)
    total = np.zeros(SUMS)
    for count, start in enumerate(range(0, data.size, _ROWS * SUMS)):
        piece = data[start : start + _ROWS * SUMS].astype(np.float64)
        rows = np.concatenate([piece, np.zeros(-piece.size % SUMS)]).reshape(-1, SUMS)
        total += np.einsum("r,rs->s", _weights()[count % _ROWS :][: len(rows)], rows)
    return total * (SUMS / data.size) ** 0.5  # type: ignore[no-any-return]


@functools.cache
def _weights() -> Array:
    random = np.random.RandomState(0)
    return np.asarray(random.uniform(0.7, 1.3, 2 * _ROWS) * random.choice([-1, 1], 2 * _ROWS))


def size_of(data: Array) -> float:
    """The root mean square."""
    flat = data.reshape(-1)
    flat = flat if flat.dtype.kind == "f" else np.abs(flat.astype(np.complex128))
    total = float(np.einsum("i,i", flat, flat, dtype=np.float64))
    size = float((total / max(flat.size, 1)) ** 0.5)
    return size if size < LARGEST else LARGEST


def sums_of(sketch: Sketch) -> Array:
    return np.frombuffer(base64.b64decode(sketch["sums"]), "<f4").astype(np.float64)


def single_value(sketch: Sketch | None) -> float | None:
    if sketch is None or len(sums := sums_of(sketch)) != 1:
        return None
    return None if sketch["digest"] and not is_whole_numbers(sketch) else float(sums[0])


def is_whole_numbers(sketch: Sketch) -> bool:
    return "int" in sketch["dtype"] or "bool" in sketch["dtype"]


def misfit(want: Sketch, got: Sketch) -> str | None:
    """Why the two have no distance."""
    if not (fits(got["shape"], want["shape"]) or len(sums_of(got)) == len(sums_of(want)) == 1):
        return f"has shape {tuple(got['shape'])}, not {tuple(want['shape'])}"
    if not (want["dtype"] and got["dtype"]) or (is_whole_numbers(want) and is_whole_numbers(got)):
        return None
    if got["dtype"] != want["dtype"]:
        return f"is {got['dtype']}, not {want['dtype']}"
    if got["digest"] != want["digest"]:
        return "is NaN or infinite in other places than PyTorch's"
    return None


def distance(want: Sketch, got: Sketch, scale: float) -> float:
    """About the root mean square of the difference, over `scale`."""
    error = min(size_of(sums_of(want) - sums_of(got)) / scale, LARGEST)
    if is_whole_numbers(want) and is_whole_numbers(got) and want["digest"] != got["digest"]:
        return max(error, _SMALLEST_INEXACT)  # one wrong token is lost among large ids
    return error
