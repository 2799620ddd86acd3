"""Resizing by size or by factor, in every mode."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ...math.undefined import warn_unless_finite
from .per_axis import to_tuple
from .resampling import antialias_weights, area_weights, filter_weights, nearest_sources

__all__ = ["interpolate"]

_SPATIAL_RANKS = {
    "nearest": (1, 2, 3),
    "nearest-exact": (1, 2, 3),
    "area": (1, 2, 3),
    "linear": (1,),
    "bilinear": (2,),
    "bicubic": (2,),
    "trilinear": (3,),
}


def interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the axes after batch and channel.

    A factor that does not give a whole size still sets the distance between samples, unless
    `recompute_scale_factor` is set. `ops.interpolate` can only go by the size.
    """
    old = input.shape[2:]
    _check_mode(mode, len(old), align_corners, antialias)
    new, factors = _target(old, size, scale_factor, recompute_scale_factor or align_corners)
    if mode not in ("nearest", "nearest-exact"):
        warn_unless_finite("an interpolation", input)
    if factors is None and not antialias and mode in ("nearest", "bilinear", "trilinear"):
        corners = None if mode == "nearest" else bool(align_corners)
        return ops.interpolate(input, new, mode=mode, align_corners=corners)
    for axis in range(len(old)):
        table = _axis_table(old, new, factors, axis, mode, align_corners, antialias, input.dtype)
        if mode in ("nearest", "nearest-exact"):
            input = ops.gather(input, table, axis + 2)
        else:
            input = ops.matmul(input.swapaxes(axis + 2, -1), table).swapaxes(axis + 2, -1)
    return input


@ms.constexpr
def _check_mode(mode: str, rank: int, align_corners: bool | None, antialias: bool) -> None:
    if rank not in _SPATIAL_RANKS.get(mode, ()):
        raise ValueError(f"cannot interpolate {rank + 2}-D input in mode '{mode}'")
    if align_corners is not None and mode in ("nearest", "nearest-exact", "area"):
        raise ValueError(f"align_corners does not apply to mode '{mode}'")
    if antialias and mode not in ("bilinear", "bicubic"):
        raise ValueError(f"antialias does not apply to mode '{mode}'")


@ms.constexpr
def _target(old: tuple[int, ...], size: Any, scale_factor: Any, by_size: bool | None) -> Any:
    """The new size, and the factors if the size alone does not tell where to sample."""
    if (size is None) == (scale_factor is None):
        raise ValueError("give either size or scale_factor")
    if size is not None:
        return tuple(int(length) for length in _for_each_axis(size, len(old))), None
    factors = tuple(float(factor) for factor in _for_each_axis(scale_factor, len(old)))
    exact = tuple(length * factor for length, factor in zip(old, factors))
    new = tuple(math.floor(length) for length in exact)
    return new, None if by_size or new == exact else factors


def _for_each_axis(value: Any, rank: int) -> tuple[Any, ...]:
    values = to_tuple(value, rank)
    if len(values) != rank:
        raise ValueError(f"expected one value for each of {rank} spatial axes, but got {value}")
    return values


@ms.constexpr
def _axis_table(
    old_size: tuple[int, ...],
    new_size: tuple[int, ...],
    factors: tuple[float, ...] | None,
    axis: int,
    mode: str,
    align_corners: bool | None,
    antialias: bool,
    dtype: Any,
) -> Tensor:
    """The positions to copy along `axis`, or else the (old, new) matrix that mixes them."""
    old, new = old_size[axis], new_size[axis]
    if align_corners:
        step = (old - 1) / (new - 1) if new > 1 else 0.0
    elif factors is None or _ignores_factor(old, new, len(old_size), mode, antialias):
        step = old / new
    else:
        step = 1 / factors[axis]
    if mode in ("nearest", "nearest-exact"):
        return Tensor(nearest_sources(old, new, step, exact=mode == "nearest-exact"))
    if mode == "area":
        weights = area_weights(old, new)
    elif antialias:
        weights = antialias_weights(old, new, step, cubic=mode == "bicubic")
    else:
        weights = filter_weights(old, new, step, bool(align_corners), cubic=mode == "bicubic")
    return Tensor(weights.T.copy(), dtype)


def _ignores_factor(old: int, new: int, rank: int, mode: str, antialias: bool) -> bool:
    """The shortcuts that PyTorch takes when an axis is too short for its factor to show."""
    if mode == "nearest":
        return rank == 2 and new in (old, 2 * old)
    return old == new and (antialias or "linear" in mode)
