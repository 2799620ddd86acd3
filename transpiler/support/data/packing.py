"""Getting a batch from a worker to the main process.

MindSpore sends every tensor through shared memory. That loses the shape of an empty tensor and is
slow for a small one, and a batch that cannot be pickled is dropped while the loader waits for it.
"""

from __future__ import annotations

import io
import pickle
from typing import Any

from mindspore import Tensor

_SHARED_FROM_BYTES = 2**18


class Parcel:
    """Pickles a batch at once, apart from its large tensors, and arrives as the batch itself."""

    def __init__(self, batch: Any) -> None:
        stream = io.BytesIO()
        packer = _Packer(stream)
        packer.dump(batch)
        self._contents = (stream.getvalue(), packer.large)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, self._contents


class _Packer(pickle.Pickler):
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.large: list[Tensor] = []

    def persistent_id(self, obj: Any) -> int | None:
        if type(obj) is not Tensor or obj.nbytes < _SHARED_FROM_BYTES:
            return None
        self.large.append(obj)
        return len(self.large) - 1


class _Unpacker(pickle.Unpickler):
    large: list[Tensor]

    def persistent_load(self, pid: int) -> Tensor:
        return self.large[pid]


def _unpack(pickled: bytes, large: list[Tensor]) -> Any:
    unpacker = _Unpacker(io.BytesIO(pickled))
    unpacker.large = large
    return unpacker.load()
