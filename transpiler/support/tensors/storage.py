"""Where a tensor's values lie in memory."""

from __future__ import annotations

from mindspore import Tensor

__all__ = ["Storage", "is_set_to"]


class Storage:
    """The memory behind a tensor, counted in its elements. It gives no access to the values."""

    def __init__(self, tensor: Tensor) -> None:
        self._bytes, self._itemsize = tensor.untyped_storage(), tensor.itemsize
        self.dtype = tensor.dtype

    def data_ptr(self) -> int:
        return int(self._bytes.data_ptr())

    def nbytes(self) -> int:
        return int(self._bytes.nbytes())

    def element_size(self) -> int:
        return int(self._itemsize)

    def size(self) -> int:
        return self.nbytes() // self.element_size()

    __len__ = size


def is_set_to(input: Tensor, tensor: Tensor) -> bool:
    first, second = ((t.data_ptr(), t.shape, tuple(t.stride())) for t in (input, tensor))
    return first == second
