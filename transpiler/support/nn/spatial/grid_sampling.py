"""Sampling an image at the points of a grid, in every mode."""

from __future__ import annotations

from mindspore import Parameter, Tensor, ops

from ...core.engine import compiling
from ...math.not_a_number import keeping_nan
from ...math.undefined import warn_if_half, warn_unless_finite
from ...tensors.empty_batches import has_no_elements
from .resampling import cubic_far, cubic_near

__all__ = ["grid_sample"]


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """`ops.grid_sample`, and the bicubic mode that it lacks: 16 nearest samples, weighted."""
    warn_unless_finite("the grid of grid_sample", grid)
    warn_if_half("grid_sample", grid)
    corners = bool(align_corners)
    if compiling():  # There a weight's dtype counts as another than a tensor's.
        input, grid = [ops.deepcopy(x) if isinstance(x, Parameter) else x for x in (input, grid)]
    if mode != "bicubic":
        output = ops.grid_sample(input, grid, mode, padding_mode, corners)
        if mode == "nearest" or padding_mode != "zeros" or has_no_elements(grid):
            return output
        # The kernel takes a point that is not finite to lie outside the image.
        return keeping_nan(output, ops.stop_gradient(grid - grid).sum(-1).expand_dims(1))
    columns = _cubic_taps(grid[..., 0], input.shape[3], corners)
    output = 0
    for y, y_weight in _cubic_taps(grid[..., 1], input.shape[2], corners):
        for x, x_weight in columns:
            pixels = ops.grid_sample(input, ops.stack((x, y), -1), "nearest", padding_mode, corners)
            output = output + pixels * (x_weight * y_weight).expand_dims(1)
    return output


def _cubic_taps(position: Tensor, length: int, corners: bool) -> list[tuple[Tensor, Tensor]]:
    """The grid coordinates of the four pixels around each position, with their weights."""
    middle = (length - 1) / 2
    radius = middle if corners else length / 2
    pixel = position * radius + middle
    before = ops.stop_gradient(ops.floor(pixel))
    fraction = pixel - before
    weights = (
        cubic_far(1 + fraction, -0.75),
        cubic_near(fraction, -0.75),
        cubic_near(1 - fraction, -0.75),
        cubic_far(2 - fraction, -0.75),
    )
    return [((before + (tap - 1 - middle)) / max(radius, 0.5), weights[tap]) for tap in range(4)]
