"""Resizing, cropping, padding and turning, for PIL images and (..., H, W) tensors."""

from __future__ import annotations

import enum
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops
from PIL import Image

from ..nn.spatial.interpolation import interpolate
from .conversion import as_float, get_dimensions


class InterpolationMode(enum.Enum):
    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


def resize(
    img: Any,
    size: Any,
    interpolation: Any = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Any:
    """Resize to (height, width), or so that the shorter side has the one length given."""
    _, height, width = get_dimensions(img)
    if isinstance(size, int) or len(size) == 1:
        short = pair(size)[0]
        long = int(short * max(height, width) / min(height, width))
        if max_size is not None and max_size <= short:
            raise ValueError(f"max_size={max_size} must be greater than size={short}")
        if max_size is not None and long > max_size:
            short, long = int(max_size * short / long), max_size
        size = (long, short) if width <= height else (short, long)
    new_height, new_width = size
    if (new_height, new_width) == (height, width):
        return img
    if isinstance(img, Tensor):
        return _resample(img, (new_height, new_width), _mode(interpolation).value, antialias)
    return img.resize((new_width, new_height), _pil_filter(interpolation))


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    """Cut out a box. What lies outside the image is black."""
    if not isinstance(img, Tensor):
        return img.crop((left, top, left + width, top + height))
    return _window(_window(img, -2, top, height, 0), -1, left, width, 0)


def center_crop(img: Any, output_size: Any) -> Any:
    _, height, width = get_dimensions(img)
    new_height, new_width = pair(output_size)
    return crop(
        img, _margin(height - new_height), _margin(width - new_width), new_height, new_width
    )


def five_crop(img: Any, size: Any) -> tuple[Any, ...]:
    """The four corners, row by row, and the centre."""
    _, height, width = get_dimensions(img)
    new_height, new_width = pair(size)
    if new_height > height or new_width > width:
        raise ValueError(f"cannot crop {(new_height, new_width)} from {(height, width)}")
    bottom, right = height - new_height, width - new_width
    places = ((0, 0), (0, right), (bottom, 0), (bottom, right))
    corners = [crop(img, top, left, new_height, new_width) for top, left in places]
    return tuple(corners) + (center_crop(img, size),)


def ten_crop(img: Any, size: Any, vertical_flip: bool = False) -> tuple[Any, ...]:
    return five_crop(img, size) + five_crop(vflip(img) if vertical_flip else hflip(img), size)


def resized_crop(
    img: Any,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Any,
    interpolation: Any = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
) -> Any:
    return resize(crop(img, top, left, height, width), size, interpolation, antialias=antialias)


def hflip(img: Any) -> Any:
    if isinstance(img, Tensor):
        return ops.flip(img, (-1,))
    return img.transpose(Image.Transpose.FLIP_LEFT_RIGHT)


def vflip(img: Any) -> Any:
    if isinstance(img, Tensor):
        return ops.flip(img, (-2,))
    return img.transpose(Image.Transpose.FLIP_TOP_BOTTOM)


def pad(img: Any, padding: Any, fill: Any = 0, padding_mode: str = "constant") -> Any:
    """`padding` is one number, (horizontal, vertical) or (left, top, right, bottom)."""
    sides = (padding,) if isinstance(padding, int) else tuple(padding)
    if len(sides) not in (1, 2, 4):
        raise ValueError(f"padding must have 1, 2 or 4 numbers, not {len(sides)}")
    left, top, right, bottom = sides * (4 // len(sides))
    _, height, width = get_dimensions(img)
    if padding_mode != "constant":
        rows = _source_positions(height, top, bottom, padding_mode)
        columns = _source_positions(width, left, right, padding_mode)
        return _pick(img, rows, columns)
    new_height, new_width = top + height + bottom, left + width + right
    if isinstance(img, Tensor):
        return _window(_window(img, -2, -top, new_height, fill), -1, -left, new_width, fill)
    canvas = Image.new(img.mode, (new_width, new_height), _pil_color(img, fill))
    canvas.paste(img, (left, top))
    return _with_palette(canvas, img)


def rotate(
    img: Any,
    angle: float,
    interpolation: Any = InterpolationMode.NEAREST,
    expand: bool = False,
    center: Any = None,
    fill: Any = None,
) -> Any:
    if isinstance(img, Tensor):
        raise NotImplementedError("only PIL images can be rotated; rotate before ToTensor")
    color = _pil_color(img, fill)
    return img.rotate(angle, _pil_filter(interpolation), expand, center, fillcolor=color)


def pair(size: Any) -> tuple[int, int]:
    if isinstance(size, (int, float, np.number)):
        return int(size), int(size)
    if len(size) not in (1, 2):
        raise ValueError(f"a size is one number or (height, width), not {size}")
    return size[0], size[-1]


def _resample(img: Tensor, size: tuple[int, int], mode: str, antialias: bool | None) -> Tensor:
    planes = as_float(img).reshape((1, -1) + img.shape[-2:])
    smooth = bool(antialias) and mode in ("bilinear", "bicubic")
    resized = interpolate(planes, size, mode=mode, antialias=smooth).reshape(img.shape[:-2] + size)
    if ops.is_floating_point(img):
        return resized
    # A cubic filter overshoots.
    return ops.round(resized.clamp(0, 255) if img.dtype == ms.uint8 else resized).astype(img.dtype)


def _margin(excess: int) -> int:
    """Half of `excess`. A tie goes to the even number in a crop, and towards 0 in padding."""
    half = abs(excess) // 2
    return half + (excess % 2) * (half % 2) if excess >= 0 else -half


def _window(img: Tensor, axis: int, start: int, length: int, fill: Any) -> Tensor:
    """`length` positions from `start` along the axis -2 or -1, with `fill` outside the image."""
    extent = img.shape[axis]
    before = min(max(-start, 0), length)
    after = min(max(start + length - extent, 0), length)
    inside = slice(max(start, 0), max(start + length, 0))
    part = img[..., inside, :] if axis == -2 else img[..., inside]
    if before == after == 0:
        return part
    parts = [_filled(img, axis, before, fill), part, _filled(img, axis, after, fill)]
    return ops.cat([piece for piece in parts if piece.shape[axis] > 0], axis)


def _filled(img: Tensor, axis: int, length: int, fill: Any) -> Tensor:
    shape = list(img.shape)
    shape[axis] = length
    return Tensor(np.full(shape, fill or 0), img.dtype)


def _source_positions(extent: int, before: int, after: int, mode: Any) -> Any:
    if mode not in ("edge", "reflect", "symmetric"):
        raise ValueError(f"unknown padding_mode {mode!r}")
    kept = np.arange(max(-before, 0), extent + min(after, 0))
    return np.pad(kept, (max(before, 0), max(after, 0)), mode)


def _pick(img: Any, rows: Any, columns: Any) -> Any:
    if isinstance(img, Tensor):
        return ops.gather(ops.gather(img, Tensor(rows), -2), Tensor(columns), -1)
    return _with_palette(Image.fromarray(np.asarray(img)[rows][:, columns]), img)


def _with_palette(new: Any, old: Any) -> Any:
    if old.mode == "P":
        new.putpalette(old.getpalette())
    return new


def _pil_color(img: Any, fill: Any) -> Any:
    values = tuple(fill) if isinstance(fill, (tuple, list)) else (fill or 0,)
    color = tuple(map(float if img.mode == "F" else int, values))
    bands = len(img.getbands())
    if len(color) not in (1, bands):
        raise ValueError(f"fill has {len(color)} values for {bands} channels")
    return color[0] if bands == 1 else color * (bands // len(color))


def _mode(interpolation: Any) -> InterpolationMode:
    """Older code passes PIL's constants."""
    if isinstance(interpolation, int):
        return InterpolationMode[Image.Resampling(interpolation).name]
    return InterpolationMode(interpolation)


def _pil_filter(interpolation: Any) -> Any:
    return Image.Resampling[_mode(interpolation).name.removesuffix("_EXACT")]
