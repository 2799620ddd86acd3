"""Batches of images as one picture."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor
from numpy.typing import NDArray
from PIL import Image


def make_grid(
    tensor: Tensor | list[Tensor],
    nrow: int = 8,
    padding: int = 2,
    normalize: bool = False,
    value_range: tuple[float, float] | None = None,
    scale_each: bool = False,
    pad_value: float = 0.0,
) -> Tensor:
    """Lay out (N, C, H, W) images with `nrow` in each row. Grey images become RGB."""
    if isinstance(tensor, list):
        images = np.stack([_to_host(image) for image in tensor])
    else:
        images = _to_host(tensor)
    images = images.reshape((1,) * (4 - images.ndim) + images.shape)
    if images.shape[1] == 1:
        images = images.repeat(3, axis=1)
    if normalize and scale_each:
        images = np.stack([_stretch(image, value_range) for image in images])
    elif normalize:
        images = _stretch(images, value_range)
    count, channels, height, width = images.shape
    if count == 1:
        return Tensor(images[0])
    columns = min(nrow, count)
    rows = -(-count // columns)
    shape = (channels, rows * (height + padding) + padding, columns * (width + padding) + padding)
    grid = np.full(shape, pad_value, images.dtype)
    for position, image in enumerate(images):
        top = position // columns * (height + padding) + padding
        left = position % columns * (width + padding) + padding
        grid[:, top : top + height, left : left + width] = image
    return Tensor(grid)


def save_image(
    tensor: Tensor | list[Tensor], fp: Any, format: str | None = None, **kwargs: Any
) -> None:
    """Write `make_grid(tensor, **kwargs)`, whose values run from 0 to 1, as an image file."""
    levels = make_grid(tensor, **kwargs).asnumpy() * 255 + 0.5
    Image.fromarray(np.moveaxis(levels.clip(0, 255).astype(np.uint8), 0, -1)).save(fp, format)


def _to_host(tensor: Tensor) -> NDArray[Any]:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"expected a Tensor or a list of them, not {type(tensor).__name__}")
    return np.asarray((tensor.float() if tensor.dtype == ms.bfloat16 else tensor).asnumpy())


def _stretch(images: NDArray[Any], value_range: tuple[float, float] | None) -> NDArray[Any]:
    low, high = map(float, value_range or (images.min(), images.max()))
    return np.asarray((images.clip(low, high) - low) / max(high - low, 1e-5))
