"""PyTorch's type promotion. MindSpore's gives a 0-d tensor as much say as any other."""

from __future__ import annotations

from typing import Any

import mindspore as ms

from ..core.arguments import INTEGRAL_DTYPES
from ..core.dtypes import is_floating_dtype, promote_types
from .creation import as_tensor

__all__ = ["promoted"]


def promoted(a: Any, b: Any) -> tuple[ms.Tensor, ms.Tensor]:
    """Two tensors or numbers, as tensors of the dtype that their sum has in PyTorch."""
    if isinstance(a, ms.Tensor) and isinstance(b, ms.Tensor) and a.dtype == b.dtype:
        return a, b
    dtype = _common_dtype(a, b)
    return as_tensor(a, dtype), as_tensor(b, dtype)


def alike(a: Any, b: Any) -> tuple[Any, Any]:
    """The operands of an operator: promoted if both are tensors, and otherwise as they are."""
    return promoted(a, b) if isinstance(a, ms.Tensor) and isinstance(b, ms.Tensor) else (a, b)


def promoted_to_floats(a: Any, b: Any) -> tuple[ms.Tensor, ms.Tensor]:
    """The same, with float32 in place of integers and booleans."""
    dtype = _common_dtype(a, b)
    if dtype in INTEGRAL_DTYPES:
        dtype = ms.float32
    return as_tensor(a, dtype), as_tensor(b, dtype)


def _common_dtype(a: Any, b: Any) -> Any:
    return _by_precedence(as_tensor(a).dtype, _precedence(a), as_tensor(b).dtype, _precedence(b))


def _precedence(operand: Any) -> int:
    if isinstance(operand, ms.Tensor):
        return 2 if operand.ndim else 1
    return 0


@ms.constexpr
def _by_precedence(first: Any, of_first: int, second: Any, of_second: int) -> Any:
    """The operand with less precedence counts only if it holds a wider kind of number."""
    strong, weak = (first, second) if of_first > of_second else (second, first)
    if of_first == of_second or _kind(weak) > _kind(strong):
        return promote_types(first, second)
    return strong


def _kind(dtype: Any) -> int:
    if dtype in INTEGRAL_DTYPES:
        return 0 if dtype == ms.bool_ else 1
    return 2 if is_floating_dtype(dtype) else 3
