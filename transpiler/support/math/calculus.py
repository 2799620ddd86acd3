"""Derivatives and integrals of sampled functions, and the powers that fit a polynomial to them."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, ops

from ..core.arguments import as_floating, is_integral
from ..tensors.axes import at_least_1d, reduced_axes
from ..tensors.empty_batches import constant_for, has_no_elements
from .reductions import cumsum
from .sums import total
from .undefined import warn_unless_finite

__all__ = ["cumulative_trapezoid", "finite_differences", "powers", "trapezoid"]


def finite_differences(
    y: Tensor, spacing: Any = None, dim: Any = None, edge_order: int = 1
) -> tuple[Tensor, ...]:
    """The derivative along each axis. A spacing is a step, or a tensor of coordinates."""
    if edge_order not in (1, 2):
        raise ValueError(f"edge_order must be 1 or 2, not {edge_order}")
    axes = reduced_axes(y, dim)
    spacings = spacing if isinstance(spacing, (list, tuple)) else [spacing] * len(axes)
    if len(spacings) != len(axes):
        raise ValueError("give one spacing for all the axes, or one for each")
    return tuple(
        [
            _derivative(as_floating(y).swapaxes(axis, -1), step, edge_order).swapaxes(axis, -1)
            for axis, step in zip(axes, spacings)
        ]
    )


def _derivative(y: Tensor, spacing: Any, edge_order: int) -> Tensor:
    """The slope of the parabola through each point and its neighbours, along the last axis."""
    if y.shape[-1] <= edge_order:
        raise ValueError("each axis needs more points than edge_order")
    if has_no_elements(y):
        return y
    if isinstance(spacing, Tensor) and spacing.ndim:
        warn_unless_finite("the spacing of a gradient", spacing)
        steps = as_floating(spacing[1:] - spacing[:-1])
    else:
        steps = ops.ones(y.shape[-1] - 1, y.dtype) * (1 if spacing is None else spacing)
    slopes = (y[..., 1:] - y[..., :-1]) / steps
    if y.shape[-1] == 2:
        return ops.cat((slopes, slopes), -1)
    bends = (slopes[..., 1:] - slopes[..., :-1]) / (steps[1:] + steps[:-1])
    first, last = slopes[..., :1], slopes[..., -1:]
    if edge_order == 2:
        first, last = first - bends[..., :1] * steps[:1], last + bends[..., -1:] * steps[-1:]
    if isinstance(spacing, Tensor) and spacing.ndim:
        return ops.cat((first, slopes[..., :-1] + bends * steps[:-1], last), -1)
    # With even steps a point has no say in its own slope, even if it is NaN.
    return ops.cat((first, (y[..., 2:] - y[..., :-2]) / (2 * steps[1:]), last), -1)


def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, dx: Any = 1.0, dim: int = -1
) -> Tensor:
    """The integral from the first point to each later one."""
    return cumsum(_areas(y, x, dx, dim), dim)


def _areas(y: Tensor, x: Tensor | None, dx: Any, dim: int) -> Tensor:
    axis = reduced_axes(y, dim)[0]
    if has_no_elements(y):
        shape = y.shape[:axis] + (max(y.shape[axis] - 1, 0),) + y.shape[axis + 1 :]
        return constant_for(shape, 0, as_floating(y).dtype, y, x)
    y = as_floating(y).swapaxes(axis, -1)
    if x is not None:
        if x.ndim > 1:
            x = x.reshape((1,) * (y.ndim - x.ndim) + x.shape).swapaxes(axis, -1)
        dx = x[..., 1:] - x[..., :-1]
    return ((y[..., 1:] + y[..., :-1]) * dx / 2).swapaxes(axis, -1)


def trapezoid(y: Tensor, x: Tensor | None = None, dx: Any = 1.0, dim: int = -1) -> Tensor:
    """`ops.trapz` computes in float32."""
    area = total(_areas(y, x, dx, dim), dim)
    return area.astype(y.dtype) if y.shape[dim] == 0 else area


def powers(x: Tensor, count: int | None = None, increasing: bool = True) -> Tensor:
    """The Vandermonde matrix: the first `count` powers of each element, along a new last axis."""
    x = at_least_1d(x.long() if is_integral(x) else x)
    count = x.shape[-1] if count is None else count
    if count == 0 or x.size == 0:
        return ops.zeros(x.shape + (count,), x.dtype)
    columns = [ops.ones_like(x)]
    for _ in range(count - 1):
        columns.append(columns[-1] * x)
    return ops.stack(columns if increasing else columns[::-1], -1)
