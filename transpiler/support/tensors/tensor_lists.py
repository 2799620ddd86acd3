"""One operation on every tensor of a list, as optimizers and weight averages apply them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

from mindspore import Tensor, ops

from .writing import write

__all__ = [
    "add_product",
    "add_quotient",
    "flatten_tensors",
    "for_each",
    "for_each_",
    "move_towards",
    "sum_of_powers",
    "unflatten_tensors",
    "write_each",
]


def for_each(function: Callable[..., Tensor], *operands: Any) -> tuple[Tensor, ...]:
    """`function` of the items at each position. An operand that is no list serves all of them."""
    return tuple([function(*_items_at(operands, place)) for place in range(_length(operands))])


def for_each_(function: Callable[..., Tensor], tensors: Sequence[Tensor], *operands: Any) -> Any:
    """As `for_each`, with each result written into its tensor."""
    for place in range(_length((tensors,) + operands)):
        # The gradient of a product needs the contents from before the write.
        old = ops.deepcopy(tensors[place])
        write(tensors[place], function(old, *_items_at(operands, place)))
    return tensors


def write_each(tensors: Sequence[Tensor], sources: Sequence[Tensor]) -> Any:
    for place in range(_length((tensors, sources))):
        write(tensors[place], sources[place].broadcast_to(tensors[place].shape))
    return tensors


def add_product(x: Tensor, factor: Any, other: Any, scale: Any = None) -> Tensor:
    return x + (factor * other if scale is None else factor * other * scale)


def add_quotient(x: Tensor, numerator: Tensor, denominator: Tensor, scale: Any = 1) -> Tensor:
    return x + numerator / denominator * scale


def move_towards(x: Tensor, end: Tensor, weight: Any) -> Tensor:
    """`ops.lerp`, for a weight of any type and rank."""
    return x + (end - x) * weight


def sum_of_powers(x: Tensor, order: float, dtype: Any) -> Tensor:
    return ((x if dtype is None else x.astype(dtype)).abs() ** order).sum()


def flatten_tensors(tensors: Sequence[Tensor]) -> Tensor:
    return ops.cat([tensor.reshape(-1) for tensor in tensors])


def unflatten_tensors(flat: Tensor, like: Sequence[Tensor]) -> tuple[Tensor, ...]:
    pieces = ops.split(flat, [tensor.size for tensor in like])
    return tuple([piece.reshape(tensor.shape) for piece, tensor in zip(pieces, like)])


def _length(operands: tuple[Any, ...]) -> int:
    lengths = [len(operand) for operand in operands if isinstance(operand, (list, tuple))]
    if min(lengths) != max(lengths):
        raise ValueError(f"the lists must be equally long, and their lengths are {lengths}")
    return lengths[0]


def _items_at(operands: tuple[Any, ...], place: int) -> list[Any]:
    return [each[place] if isinstance(each, (list, tuple)) else each for each in operands]
