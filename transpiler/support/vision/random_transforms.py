"""Augmentations. They draw what torchvision's do, from the program's generator."""

from __future__ import annotations

import math
import random
from dataclasses import dataclass
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ..core.engine import compiling
from ..random import recipes
from ..random.generator import Generator
from ..random.seeds import default_generator
from . import color, geometry
from .conversion import get_dimensions
from .geometry import InterpolationMode
from .transforms import Compose, Sized, Transform

_ATTEMPTS = 10


@dataclass(eq=False)
class RandomApply(Transform):
    transforms: Any
    p: float = 0.5

    def forward(self, img: Any) -> Any:
        return Compose(self.transforms)(img) if _happens(self.p) else img


@dataclass(eq=False)
class RandomChoice:
    """Draws from Python's `random`, as torchvision's does. So does `RandomOrder`."""

    transforms: Any
    p: Any = None

    def __call__(self, *args: Any) -> Any:
        return random.choices(self.transforms, self.p)[0](*args)


@dataclass(eq=False)
class RandomOrder:
    transforms: Any

    def __call__(self, img: Any) -> Any:
        shuffled = list(self.transforms)
        random.shuffle(shuffled)
        return Compose(shuffled)(img)


@dataclass(eq=False)
class RandomHorizontalFlip(Transform):
    p: float = 0.5

    def forward(self, img: Any) -> Any:
        return geometry.hflip(img) if _happens(self.p) else img


@dataclass(eq=False)
class RandomVerticalFlip(Transform):
    p: float = 0.5

    def forward(self, img: Any) -> Any:
        return geometry.vflip(img) if _happens(self.p) else img


@dataclass(eq=False)
class RandomGrayscale(Transform):
    p: float = 0.1

    def forward(self, img: Any) -> Any:
        return color.rgb_to_grayscale(img, get_dimensions(img)[0]) if _happens(self.p) else img


@dataclass(eq=False)
class RandomCrop(Sized):
    padding: Any = None
    pad_if_needed: bool = False
    fill: Any = 0
    padding_mode: str = "constant"

    @staticmethod
    def get_params(img: Any, output_size: Any) -> tuple[int, int, int, int]:
        """Top, left, height and width."""
        _, height, width = get_dimensions(img)
        if output_size[0] > height or output_size[1] > width:
            raise ValueError(f"cannot crop {tuple(output_size)} from {(height, width)}")
        if tuple(output_size) == (height, width):
            return 0, 0, height, width
        return _place(img, *output_size)

    def forward(self, img: Any) -> Any:
        if self.padding is not None:
            img = geometry.pad(img, self.padding, self.fill, self.padding_mode)
        if self.pad_if_needed:
            _, height, width = get_dimensions(img)
            lacking = (max(self.size[1] - width, 0), max(self.size[0] - height, 0))
            img = geometry.pad(img, lacking, self.fill, self.padding_mode)
        return geometry.crop(img, *self.get_params(img, self.size))


@dataclass(eq=False)
class RandomResizedCrop(Sized):
    scale: Any = (0.08, 1.0)
    ratio: Any = (3 / 4, 4 / 3)
    interpolation: Any = InterpolationMode.BILINEAR
    antialias: bool | None = True

    @staticmethod
    def get_params(img: Any, scale: Any, ratio: Any) -> tuple[int, int, int, int]:
        """Top, left, height and width."""
        _, height, width = get_dimensions(img)
        for _ in range(_ATTEMPTS):
            new_width, new_height = _random_sides(height * width, scale, ratio)
            if 0 < new_height <= height and 0 < new_width <= width:
                return _place(img, new_height, new_width)
        # The largest central box whose shape is allowed.
        new_height = min(height, round(width / min(ratio)))
        new_width = min(width, round(height * max(ratio)))
        return (height - new_height) // 2, (width - new_width) // 2, new_height, new_width

    def forward(self, img: Any) -> Any:
        box = self.get_params(img, self.scale, self.ratio)
        return geometry.resized_crop(img, *box, self.size, self.interpolation, self.antialias)


@dataclass(eq=False)
class RandomRotation(Transform):
    degrees: Any
    interpolation: Any = InterpolationMode.NEAREST
    expand: bool = False
    center: Any = None
    fill: Any = 0

    def __post_init__(self) -> None:
        self.degrees = list(_interval(self.degrees, 0.0, -math.inf))

    @staticmethod
    def get_params(degrees: Any) -> float:
        return _uniform(degrees)

    def forward(self, img: Any) -> Any:
        angle = self.get_params(self.degrees)
        return geometry.rotate(img, angle, self.interpolation, self.expand, self.center, self.fill)


@dataclass(eq=False)
class ColorJitter(Transform):
    brightness: Any = 0
    contrast: Any = 0
    saturation: Any = 0
    hue: Any = 0

    def __post_init__(self) -> None:
        for name in ("brightness", "contrast", "saturation", "hue"):
            neutral, lowest = (0.0, -0.5) if name == "hue" else (1.0, 0.0)
            interval = _interval(getattr(self, name), neutral, lowest)
            setattr(self, name, None if interval == (neutral, neutral) else interval)

    @staticmethod
    def get_params(brightness: Any, contrast: Any, saturation: Any, hue: Any) -> tuple[Any, ...]:
        """The order of the four adjustments, then a factor or None for each."""
        order = recipes.permutation(_stream(), 4)
        intervals = (brightness, contrast, saturation, hue)
        factors = [None if interval is None else _uniform(interval) for interval in intervals]
        return (Tensor(order), *factors)

    def forward(self, img: Any) -> Any:
        order, *factors = self.get_params(self.brightness, self.contrast, self.saturation, self.hue)
        adjustments = (
            color.adjust_brightness,
            color.adjust_contrast,
            color.adjust_saturation,
            color.adjust_hue,
        )
        for step in order.asnumpy():
            if factors[step] is not None:
                img = adjustments[step](img, factors[step])
        return img


@dataclass(eq=False)
class RandomErasing(Transform):
    p: float = 0.5
    scale: Any = (0.02, 0.33)
    ratio: Any = (0.3, 3.3)
    value: Any = 0
    inplace: bool = False

    def forward(self, img: Any) -> Any:
        if not isinstance(img, Tensor):
            raise TypeError("only a Tensor can be erased; apply ToTensor first")
        _, height, width = get_dimensions(img)
        for _ in range(_ATTEMPTS if _happens(self.p) else 0):
            box_height, box_width = _random_sides(height * width, self.scale, self.ratio)
            if box_height < height and box_width < width:
                erased = self._erase(img, box_height, box_width)
                return img.copy_(erased) if self.inplace else erased
        return img

    def _erase(self, img: Tensor, height: int, width: int) -> Tensor:
        if self.value == "random":
            noise = recipes.normal(_stream(), img.shape[-3] * height * width, ms.float32)
            patch = noise.reshape(-1, height, width)
        else:
            patch = np.reshape(self.value, (-1, 1, 1))
        top, left, _, _ = _place(img, height, width)
        box = np.s_[:, top : top + height, left : left + width]
        inside, filling = np.zeros(img.shape[-3:], bool), np.zeros(img.shape[-3:])
        inside[box], filling[box] = True, patch
        return ops.where(Tensor(inside), Tensor(filling, img.dtype), img)


def _stream() -> Generator:
    if compiling():
        raise RuntimeError("a graph would repeat one random draw; augment before calling the model")
    return default_generator


def _happens(probability: float) -> bool:
    return bool(recipes.units(_stream(), 1, wide=False)[0] < np.float32(probability))


def _uniform(interval: Any) -> float:
    return float(recipes.uniform(_stream(), 1, ms.float32, interval[0], interval[1])[0])


def _interval(spread: Any, centre: float, lowest: float) -> tuple[float, float]:
    if isinstance(spread, (tuple, list)):
        low, high = spread
        return float(low), float(high)
    if spread < 0:
        raise ValueError(f"a single number must not be negative, and this one is {spread}")
    return max(centre - spread, lowest), centre + spread


def _random_sides(area: int, scale: Any, ratio: Any) -> tuple[int, int]:
    """The sides of a box with a share of `area` in `scale`, whose quotient is in `ratio`."""
    share = area * _uniform(scale)
    quotient = math.exp(_uniform([math.log(bound) for bound in ratio]))
    return round(math.sqrt(share * quotient)), round(math.sqrt(share / quotient))


def _place(img: Any, height: int, width: int) -> tuple[int, int, int, int]:
    _, image_height, image_width = get_dimensions(img)
    top = int(recipes.integers(_stream(), 1, ms.int64, 0, image_height - height + 1)[0])
    left = int(recipes.integers(_stream(), 1, ms.int64, 0, image_width - width + 1)[0])
    return top, left, height, width
