"""Between PIL images, arrays and tensors."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops
from numpy.typing import NDArray
from PIL import Image

_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_WIDE_MODES = {"int16": "I;16", "int32": "I", "float32": "F"}


def get_dimensions(img: Any) -> list[int]:
    """Channels, height and width."""
    if isinstance(img, Tensor):
        return [1 if img.ndim == 2 else img.shape[-3], img.shape[-2], img.shape[-1]]
    if not isinstance(img, Image.Image):
        raise TypeError(f"expected a PIL image or a Tensor, not {type(img).__name__}")
    return [len(img.getbands()), img.height, img.width]


def get_image_size(img: Any) -> list[int]:
    """Width and height."""
    return get_dimensions(img)[:0:-1]


def to_tensor(pic: Any) -> Tensor:
    """An (H, W, C) image as a (C, H, W) tensor. Bytes are scaled to [0, 1]."""
    if isinstance(pic, Image.Image):
        pixels = np.asarray(pic.convert("L") if pic.mode == "1" else pic)
        pic = pixels.astype(np.int16) if pixels.dtype == np.uint16 else pixels
    if not isinstance(pic, np.ndarray):
        raise TypeError(f"expected a PIL image or an array, not {type(pic).__name__}")
    if pic.dtype == np.uint8:
        pic = pic.astype(np.float32) / np.float32(255)
    return _channels_first(pic)


def pil_to_tensor(pic: Any) -> Tensor:
    if not isinstance(pic, Image.Image):
        raise TypeError(f"expected a PIL image, not {type(pic).__name__}")
    return _channels_first(np.asarray(pic))


def to_pil_image(pic: Any, mode: str | None = None) -> Any:
    """A (C, H, W) tensor or an (H, W, C) array as an image. Floats are taken to be in [0, 1]."""
    if isinstance(pic, Tensor):
        pic = np.moveaxis(pic.asnumpy(), 0, -1) if pic.ndim == 3 else pic.asnumpy()
    if not isinstance(pic, np.ndarray):
        raise TypeError(f"expected a Tensor or an array, not {type(pic).__name__}")
    pixels = _with_channels(pic)
    if pixels.dtype.kind == "f" and mode != "F":
        pixels = (pixels * 255).astype(np.uint8)
    height, width, channels = pixels.shape
    if pixels.dtype == np.uint8:
        usual = _MODES.get(channels)
    else:
        usual = _WIDE_MODES.get(pixels.dtype.name) if channels == 1 else None
    if usual is None:
        raise TypeError(f"no image mode has {channels} channels of {pixels.dtype}")
    if mode not in (None, usual) and not 1 < channels == Image.getmodebands(mode):
        raise ValueError(f"mode {mode} does not have {channels} channels of {pixels.dtype}")
    return Image.frombytes(mode or usual, (width, height), pixels.tobytes())


def convert_image_dtype(image: Tensor, dtype: Any = ms.float32) -> Tensor:
    """Cast, and rescale from one dtype's range of intensities to the other's."""
    source, target = white_level(image.dtype), white_level(dtype)
    if source == target:
        return image.astype(dtype)
    if target == 1:
        return image.astype(dtype) / source
    if source == 1:
        # Just short of target + 1, so that every level gets an equal share of [0, 1].
        return (image * (target + 0.999)).astype(dtype)
    if source > target:
        return ops.floor_divide(image, (source + 1) // (target + 1)).astype(dtype)
    return image.astype(dtype) * ((target + 1) // (source + 1))


def as_float(img: Tensor) -> Tensor:
    return img if ops.is_floating_point(img) else img.astype(ms.float32)


def white_level(dtype: Any) -> int:
    levels = ((ms.uint8, 8), (ms.int8, 7), (ms.int16, 15), (ms.int32, 31), (ms.int64, 63))
    for candidate, bits in levels:
        if dtype == candidate:
            return int((1 << bits) - 1)
    return 1


def _with_channels(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.ndim not in (2, 3):
        raise ValueError(f"an image has 2 or 3 dimensions, not {pixels.ndim}")
    return pixels[..., None] if pixels.ndim == 2 else pixels


def _channels_first(pixels: NDArray[Any]) -> Tensor:
    return Tensor.from_numpy(np.moveaxis(_with_channels(pixels), -1, 0).copy())
