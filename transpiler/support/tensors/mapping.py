"""Running a function on each slice of a batch."""

from __future__ import annotations

from typing import Any, Callable

from mindspore import Tensor, ops

__all__ = ["on_grid", "vmap"]


def vmap(function: Callable[..., Any], in_dims: Any = 0, out_dims: Any = 0) -> Callable[..., Any]:
    """A loop over the batch. `mindspore.vmap` needs a batching rule for every operator."""

    def mapped(*inputs: Any, **options: Any) -> Any:
        sizes = _batch_sizes(inputs, in_dims)
        if not sizes or min(sizes) != max(sizes):
            raise ValueError(f"vmap needs mapped axes of one length, and they have {sizes}")
        results = [function(*_slice(inputs, in_dims, at), **options) for at in range(sizes[0])]
        return _stacked(results, out_dims)

    return mapped


def _branches(tree: Any, dims: Any) -> list[tuple[Any, Any, Any]]:
    """Each key of a container with its item, and the axis or axes that go with that item."""
    keys = list(tree.keys()) if isinstance(tree, dict) else list(range(len(tree)))
    return [(key, tree[key], dims if isinstance(dims, int) else dims[key]) for key in keys]


def _rebuilt(tree: Any, items: list[Any]) -> Any:
    if isinstance(tree, dict):
        return dict(zip(tree.keys(), items))
    return items if isinstance(tree, list) else tuple(items)


def _batch_sizes(tree: Any, dims: Any) -> list[int]:
    if dims is None:
        return []
    if isinstance(tree, Tensor):
        return [tree.shape[dims]]
    sizes: list[int] = []
    for branch in _branches(tree, dims):
        sizes = sizes + _batch_sizes(branch[1], branch[2])
    return sizes


def _slice(tree: Any, dims: Any, at: int) -> Any:
    if dims is None:
        return tree
    if isinstance(tree, Tensor):
        return tree.movedim(dims, 0)[at]
    return _rebuilt(tree, [_slice(item, axis, at) for _, item, axis in _branches(tree, dims)])


def _stacked(results: list[Any], dims: Any) -> Any:
    first = results[0]
    if dims is None:
        return first
    if isinstance(first, Tensor):
        return ops.stack(results, dims)
    branches = _branches(first, dims)
    return _rebuilt(
        first, [_stacked([each[key] for each in results], axis) for key, _, axis in branches]
    )


def on_grid(function: Callable[..., Any]) -> Callable[..., Any]:
    """Maps an elementwise function over every combination of its vectors, by broadcasting.

    Each vector gets an axis of the result. An argument that is None gets none.
    """

    def mapped(*vectors: Any) -> Any:
        shape = tuple(len(vector) for vector in vectors if vector is not None)
        axes = iter(range(len(shape)))
        spread = [
            None if vector is None else vector.reshape(-1, *[1] * (len(shape) - 1 - next(axes)))
            for vector in vectors
        ]
        return ops.broadcast_to(function(*spread), shape)

    return mapped
