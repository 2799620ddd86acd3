"""The typed constructors of older PyTorch code, such as `FloatTensor`, and casts by type."""

from __future__ import annotations

import warnings
from typing import Any, Union

import mindspore as ms
import numpy as np
from mindspore import ops

from ..core.arguments import INTEGRAL_DTYPES
from ..core.devices import accelerator_available
from .creation import as_tensor

__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "ShortTensor",
    "cast",
    "has_tensor_type",
    "new_tensor",
    "tensor_type",
]


def new_tensor(dtype: Any, *contents: Any) -> ms.Tensor:
    """A tensor from its values, or a zeroed one from its sizes."""
    if len(contents) == 0:
        return ops.zeros(0, dtype)
    if len(contents) > 1 or isinstance(contents[0], (int, np.integer)):
        return ops.zeros(contents, dtype)
    if isinstance(contents[0], tuple) and _reads_as_shape(contents[0], dtype):
        return ops.zeros(contents[0], dtype)
    return as_tensor(contents[0], dtype)


@ms.constexpr(check=False)
def _reads_as_shape(items: tuple[Any, ...], dtype: Any) -> bool:
    """PyTorch tells sizes from values by their class, but MindSpore's shapes are plain tuples."""
    if not 0 < len(items) <= 6 or not all(type(item) is int and item > 0 for item in items):
        return False
    is_shape = dtype not in INTEGRAL_DTYPES
    warnings.warn(
        f"a tuple of integers was read as a new tensor's {'shape' if is_shape else 'values'}; "
        "pass a list for values, or separate arguments for a shape",
        stacklevel=1,
    )
    return is_shape


@ms.jit_class
class TensorType:
    """Builds tensors of one dtype, and stands for them in `isinstance` and in annotations."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype

    def __call__(self, *contents: Any) -> ms.Tensor:
        return new_tensor(self.dtype, *contents)

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, ms.Tensor) and value.dtype == self.dtype

    def __or__(self, other: Any) -> Any:
        return Union[ms.Tensor, other]

    __ror__ = __or__


BoolTensor = TensorType(ms.bool_)
ByteTensor = TensorType(ms.uint8)
CharTensor = TensorType(ms.int8)
ShortTensor = TensorType(ms.int16)
IntTensor = TensorType(ms.int32)
LongTensor = TensorType(ms.int64)
HalfTensor = TensorType(ms.float16)
BFloat16Tensor = TensorType(ms.bfloat16)
FloatTensor = TensorType(ms.float32)
DoubleTensor = TensorType(ms.float64)

DTYPES_BY_NAME = {
    "BoolTensor": ms.bool_,
    "ByteTensor": ms.uint8,
    "CharTensor": ms.int8,
    "ShortTensor": ms.int16,
    "IntTensor": ms.int32,
    "LongTensor": ms.int64,
    "HalfTensor": ms.float16,
    "BFloat16Tensor": ms.bfloat16,
    "FloatTensor": ms.float32,
    "DoubleTensor": ms.float64,
    "ComplexFloatTensor": ms.complex64,
    "ComplexDoubleTensor": ms.complex128,
}


@ms.constexpr
def _dtype_named(name: str) -> Any:
    return DTYPES_BY_NAME[name.rpartition(".")[2]]


@ms.constexpr(reuse_result=False)
def _name_of(dtype: Any) -> str:
    name = next(name for name, named in DTYPES_BY_NAME.items() if named == dtype)
    return f"torch.cuda.{name}" if accelerator_available() else f"torch.{name}"


def has_tensor_type(value: Any, name: str) -> bool:
    return isinstance(value, ms.Tensor) and tensor_type(value) == name


def tensor_type(input: ms.Tensor) -> str:
    """The name that programs compare with and cast to, such as "torch.FloatTensor"."""
    return str(_name_of(input.dtype))


def cast(input: ms.Tensor, target: Any) -> ms.Tensor:
    """Cast to a dtype, to a tensor type such as `LongTensor`, or to the name of one."""
    if isinstance(target, str):
        dtype = _dtype_named(target)
    elif isinstance(target, ms.Type):
        dtype = target
    else:
        dtype = target.dtype if isinstance(target, TensorType) else ms.float32
    return input if dtype == input.dtype else input.to(dtype)  # A Parameter stays one.
