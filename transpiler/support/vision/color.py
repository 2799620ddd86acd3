"""Changes to pixel values, for PIL images and (..., C, H, W) tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
from mindspore import Tensor, ops
from PIL import Image, ImageEnhance

from .conversion import as_float, convert_image_dtype, white_level


def normalize(tensor: Tensor, mean: Any, std: Any, inplace: bool = False) -> Tensor:
    """`(tensor - mean) / std` for each channel."""
    if not isinstance(tensor, Tensor) or not ops.is_floating_point(tensor):
        raise TypeError("only a float Tensor can be normalised; apply ToTensor first")
    if tensor.ndim < 3:
        raise ValueError(f"expected a tensor of shape (..., C, H, W), not {tensor.shape}")
    result = (tensor - _per_channel(mean, tensor)) / _per_channel(std, tensor)
    if result.shape != tensor.shape:
        raise ValueError(f"mean and std do not fit an image of shape {tensor.shape}")
    return tensor.copy_(result) if inplace else result


def rgb_to_grayscale(img: Any, num_output_channels: int = 1) -> Any:
    if num_output_channels not in (1, 3):
        raise ValueError(f"num_output_channels must be 1 or 3, not {num_output_channels}")
    if not isinstance(img, Tensor):
        return img.convert("L").convert("L" if num_output_channels == 1 else "RGB")
    gray = img
    if img.shape[-3] != 1:
        red, green, blue = ops.split(as_float(img), 1, -3)
        gray = (0.2989 * red + 0.587 * green + 0.114 * blue).astype(img.dtype)
    return ops.cat([gray] * num_output_channels, -3)


def adjust_brightness(img: Any, brightness_factor: float) -> Any:
    if isinstance(img, Tensor):
        return _blend(img, 0.0, brightness_factor)
    return ImageEnhance.Brightness(img).enhance(brightness_factor)


def adjust_contrast(img: Any, contrast_factor: float) -> Any:
    if isinstance(img, Tensor):
        mean = ops.mean(as_float(rgb_to_grayscale(img)), (-3, -2, -1), True)
        return _blend(img, mean, contrast_factor)
    return ImageEnhance.Contrast(img).enhance(contrast_factor)


def adjust_saturation(img: Any, saturation_factor: float) -> Any:
    if not isinstance(img, Tensor):
        return ImageEnhance.Color(img).enhance(saturation_factor)
    if img.shape[-3] == 1:
        return img
    return _blend(img, as_float(rgb_to_grayscale(img)), saturation_factor)


def adjust_hue(img: Any, hue_factor: float) -> Any:
    """Turn the colour wheel by this fraction of a circle."""
    if abs(hue_factor) > 0.5:
        raise ValueError(f"hue_factor must be in [-0.5, 0.5], not {hue_factor}")
    if isinstance(img, Tensor):
        if img.shape[-3] == 1:
            return img
        return convert_image_dtype(_turn_hue(convert_image_dtype(img), hue_factor), img.dtype)
    if img.mode in ("1", "L", "I", "F"):
        return img
    hue, saturation, value = img.convert("HSV").split()
    turned = hue.point([(level + int(hue_factor * 255)) % 256 for level in range(256)])
    return Image.merge("HSV", (turned, saturation, value)).convert(img.mode)


def normalize_on_host(tensor: Tensor, mean: Any, std: Any) -> Tensor:
    """`normalize` in NumPy, which is several times quicker on one image but has no gradient."""
    pixels = tensor.asnumpy()
    centre, spread = (np.asarray(part, pixels.dtype).reshape(-1, 1, 1) for part in (mean, std))
    if pixels.dtype.kind != "f" or max(len(centre), len(spread)) > len(pixels):
        return normalize(tensor, mean, std)
    return Tensor.from_numpy((pixels - centre) / spread)


def _per_channel(values: Any, like: Tensor) -> Tensor:
    tensor = values if isinstance(values, Tensor) else Tensor(values)
    tensor = tensor.astype(like.dtype)
    return tensor.reshape(-1, 1, 1) if tensor.ndim == 1 else tensor


def _blend(img: Tensor, other: Any, share: float) -> Tensor:
    if share < 0:
        raise ValueError(f"a factor must not be negative, and this one is {share}")
    mixed = share * as_float(img) + (1.0 - share) * other
    return ops.clamp(mixed, 0.0, float(white_level(img.dtype))).astype(img.dtype)


def _turn_hue(img: Tensor, turn: float) -> Tensor:
    red, green, blue = ops.split(img, 1, -3)
    value = ops.amax(img, -3, True)
    chroma = value - ops.amin(img, -3, True)
    divisor = chroma + (chroma == 0).astype(img.dtype)
    sixths = ops.where(
        value == red,
        (green - blue) / divisor,
        ops.where(value == green, 2 + (blue - red) / divisor, 4 + (red - green) / divisor),
    )
    # Each channel is at `value` for a third of the circle, and `chroma` lower for another third.
    phase = (sixths + 6 * turn + Tensor([[[5]], [[3]], [[1]]], img.dtype)) % 6
    return value - chroma * ops.clamp(ops.minimum(phase, 4 - phase), 0.0, 1.0)
