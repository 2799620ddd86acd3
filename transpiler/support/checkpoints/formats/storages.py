"""Raw bytes as NumPy arrays, by dtype name."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

# NumPy has no bfloat16. Its bits are the upper half of a float32's.
STORED_AS = {
    name: np.dtype("uint16" if name == "bfloat16" else name)
    for name in (
        *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
        *("bfloat16", "float16", "float32", "float64", "complex64", "complex128"),
    )
}

# A stride of 0 lets a small storage describe a tensor of any size.
_MAX_EXPANDED_ELEMENTS = 2**28


@dataclass(frozen=True, eq=False)
class Storage:
    data: Any  # bytes, unless the `Builders` leave them in the file
    dtype: str
    byte_order: Any = "<"

    def read(
        self, shape: tuple[int, ...], strides: tuple[int, ...] | None = None, offset: int = 0
    ) -> NDArray[Any]:
        """A contiguous copy of one tensor's elements. bfloat16 comes back as float32."""
        self.check(shape, strides, offset)
        stored = STORED_AS[self.dtype]
        if 0 in shape:
            array = np.empty(shape, stored)
        else:
            array = self._view(shape, strides, offset).astype(stored, order="C")
        if self.dtype == "bfloat16":
            bits = array.astype(np.uint32)
            bits <<= np.uint32(16)
            return bits.view(np.float32)
        return array

    def check(self, shape: tuple[int, ...], strides: tuple[int, ...] | None, offset: int) -> None:
        if not all(type(n) is int and n >= 0 for n in (*shape, *(strides or ()), offset)):
            raise ValueError("a tensor's shape, strides or offset are not whole numbers")
        count, held = math.prod(shape), len(self.data) / STORED_AS[self.dtype].itemsize
        if count > max(len(self.data), _MAX_EXPANDED_ELEMENTS):
            raise ValueError(f"a tensor of shape {shape} is far larger than its data")
        if count and strides is None and count != held:
            raise ValueError(f"a tensor of shape {shape} does not fit its data")
        if count and strides is not None:
            last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides))
            if len(shape) != len(strides) or last + 1 > held:
                raise ValueError("a tensor reaches outside its storage")

    def _view(
        self, shape: tuple[int, ...], strides: tuple[int, ...] | None, offset: int
    ) -> NDArray[Any]:
        flat = np.frombuffer(self.data, STORED_AS[self.dtype].newbyteorder(self.byte_order))
        if strides is None:
            return flat.reshape(shape)
        steps = [stride * flat.itemsize for stride in strides]
        return np.lib.stride_tricks.as_strided(flat[offset:], shape, steps)


def stored_bytes(array: NDArray[Any], dtype: str) -> bytes:
    """The inverse of `Storage.read` for a whole, little-endian storage."""
    if dtype == "bfloat16":
        array = array.view(np.uint32) >> np.uint32(16)
    return np.asarray(array, STORED_AS[dtype].newbyteorder("<")).tobytes()
