"""Tensors that have a shape and a dtype, but no values and no memory.

MindSpore's own meta tensors refuse every operator, even those that building a model needs. These
give a result of the right shape instead. Reading a value still raises an error.
"""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Parameter, Tensor, ops

from ..core.arguments import as_shape
from ..core.nested import map_tensors, tensors_in
from ..tensors.sharing import shared_parameter

_SAME_SHAPE = ("Cast", "Identity", "OnesLike", "StopGradient", "ZerosLike")
_SHAPED_BY_VALUES = ("Bincount", "MaskedSelect", "NonZero", "Range", "Unique")


class MetaTensor(Tensor):
    def __new__(cls, source: Tensor, requires_grad: bool = True) -> Any:
        if issubclass(cls, Parameter) and not source.is_meta:  # as in `type(old)(values)`
            return shared_parameter(source, requires_grad)
        # Only a tensor that is made this way has its operators sent to `__ms_dispatch__`.
        return Tensor._make_subclass(cls, _bare(source.shape, source.dtype))

    def __init__(self, source: Tensor) -> None:
        """`__new__` has done it all."""

    @staticmethod
    def __ms_dispatch__(func: Any, args: Any, kwargs: Any = None) -> Any:
        is_older = isinstance(args[0], ops.Primitive)  # an operator, its name and its inputs
        operands = tensors_in(args[2] if is_older else args)
        if func.name.startswith(("Assign", "Inplace")) and operands[0].is_meta:
            return operands[0]
        if any(t.ndim and t.is_floating_point() and not t.is_meta for t in operands):
            raise RuntimeError(
                f"{func.name} got a tensor on the meta device, which has no values, beside one "
                "that has; load the weights with assign=True, or call to_empty() and fill them"
            )
        if func.name.startswith(_SHAPED_BY_VALUES):
            raise NotImplementedError(f"{func.name} needs values, which the meta device lacks")
        return _inferred(func, args, operands)

    def __getitem__(self, key: Any) -> Tensor:
        def as_array(index: Tensor) -> Any:
            is_blank = index.is_meta and index.dtype != ms.bool_
            return np.broadcast_to(0, index.shape) if is_blank else index.asnumpy()

        items_of_no_size = np.empty(self.shape, [])
        return meta_tensor(items_of_no_size[map_tensors(key, as_array)].shape, self.dtype)

    def __setitem__(self, key: Any, value: Any) -> None:
        """There is nothing to write to."""

    def __deepcopy__(self, memo: Any) -> Tensor:
        copy = MetaTensor(self)
        return (
            Parameter(copy, self.name, self.requires_grad) if isinstance(self, Parameter) else copy
        )

    @property
    def data(self) -> Tensor:
        return MetaTensor(self)

    @data.setter
    def data(self, value: Tensor) -> None:
        if not value.is_meta:
            raise RuntimeError("a tensor on the meta device cannot take on the data of another")
        self.assign_value(value)

    def assign_value(self, value: Tensor) -> Tensor:
        if value.is_meta:
            Tensor.data.__set__(self, _bare(value.shape, value.dtype))
        return self


def meta_tensor(shape: Any, dtype: Any) -> Tensor:
    return MetaTensor(_bare(as_shape(shape), dtype))


def _inferred(func: Any, args: Any, operands: list[Tensor]) -> Any:
    """Runs the operator on zeros, which the system gives no memory until they are written to."""
    keeps_shape = func.name in _SAME_SHAPE
    fill = np.ones if "Div" in func.name or "Mod" in func.name else np.zeros
    is_narrow = func.name != "Cast" and operands[0].dtype == ms.bfloat16  # It has few kernels.

    def stand_in(tensor: Tensor) -> Tensor:
        if not tensor.is_meta:
            return tensor
        dtype = ms.float32 if tensor.dtype == ms.bfloat16 else tensor.dtype
        element = Tensor(0, dtype).asnumpy().dtype
        return ms.from_numpy(fill((1,) if keeps_shape else tensor.shape, element))

    def emptied(result: Tensor) -> Tensor:
        dtype = ms.bfloat16 if is_narrow and result.dtype == ms.float32 else result.dtype
        return meta_tensor(operands[0].shape if keeps_shape else result.shape, dtype)

    with ms._no_grad():
        return map_tensors(func(*map_tensors(args, stand_in)), emptied)


def _bare(shape: Any, dtype: Any) -> Tensor:
    return Tensor(shape=tuple(int(size) for size in shape), dtype=dtype, device="meta")
