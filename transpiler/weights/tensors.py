"""Tensors that stay in their file until they are written, and then come a block at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from operator import mul
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ms_port.transpiler.atomic import explained
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.support.checkpoints.formats.storages import STORED_AS, Storage, stored_bytes

Sizes = tuple[int, ...]


@dataclass(frozen=True)
class Stretch:
    """Bytes of a file, which are read when they are sliced."""

    path: Path
    start: int
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, part: slice) -> bytes:
        wanted = range(self.size)[part]
        with explained("read", self.path), self.path.open("rb") as stream:
            stream.seek(self.start + wanted.start)
            data = stream.read(len(wanted))
        if len(data) < len(wanted):
            raise PortError(f"{self.path} was changed while it was being read")
        return data


@dataclass(frozen=True, eq=False)
class Weight:
    """One tensor. Tied weights are one `Weight` under several names."""

    storage: Storage
    shape: Sizes
    strides: Sizes
    offset: int
    dtype: str  # that it is written in

    @classmethod
    def within(
        cls, storage: Storage, shape: Sizes, strides: Sizes | None = None, offset: int = 0
    ) -> Weight:
        storage.check(shape, strides, offset)
        steps = _packed(shape) if strides is None else strides
        return cls(storage, tuple(shape), tuple(steps), offset, storage.dtype)

    @classmethod
    def of_array(cls, array: NDArray[Any]) -> Weight:
        dtype = array.dtype.name
        return cls.within(Storage(stored_bytes(array, dtype), dtype), array.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def array(self) -> NDArray[Any]:
        """float32 for bfloat16."""
        return self._loaded().storage.read(self.shape, self.strides)

    def blocks(self, most_bytes: int) -> Iterator[bytes]:
        """Its elements in order, as they are written. There is always at least one block."""
        most = max(1, most_bytes // STORED_AS[self.dtype].itemsize)
        if self.strides == _packed(self.shape):
            whole = replace(self, shape=(self.size,), strides=(1,))
        else:  # every block may lie all over its storage, so that is read only once
            whole = self._loaded()
        for part in whole._parts(most):
            array = part.array() if whole.storage is self.storage else part._read()
            yield stored_bytes(array, self.dtype)

    def _read(self) -> NDArray[Any]:
        return self.storage.read(self.shape, self.strides, self.offset)

    def _loaded(self) -> Weight:
        """With a storage of its own, in memory."""
        reach = 1 + sum((size - 1) * step for size, step in zip(self.shape, self.strides))
        start, end = self.offset, self.offset + (reach if self.size else 0)
        width = STORED_AS[self.storage.dtype].itemsize
        data = self.storage.data[start * width : end * width]
        return replace(self, storage=replace(self.storage, data=data), offset=0)

    def _parts(self, most: int) -> Iterator[Weight]:
        if self.size <= most:
            yield self
            return
        (rows, *rest), step = self.shape, self.strides[0]
        at_once = most // math.prod(rest)
        for row in range(0, rows, at_once or 1):
            first = replace(self, offset=self.offset + row * step)
            if at_once:
                yield replace(first, shape=(min(at_once, rows - row), *rest))
            else:
                yield from replace(first, shape=tuple(rest), strides=self.strides[1:])._parts(most)


def _packed(shape: Sizes) -> Sizes:
    return tuple(accumulate(reversed(shape), mul, initial=1))[-2::-1]
