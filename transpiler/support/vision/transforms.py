"""Transforms that do the same to every image."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import color, conversion, geometry
from .geometry import InterpolationMode


class Transform:
    """A subclass defines `forward`, as it does in torchvision."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.forward(*args, **kwargs)

    def forward(self, img: Any) -> Any:
        raise NotImplementedError


@dataclass(eq=False)
class Compose:
    transforms: list[Callable[[Any], Any]]

    def __call__(self, img: Any) -> Any:
        from_host = False
        for transform in self.transforms:
            if from_host and type(transform) is Normalize:
                img = color.normalize_on_host(img, transform.mean, transform.std)
            else:
                img = transform(img)
            from_host = type(transform) is ToTensor
        return img


@dataclass(eq=False)
class Lambda:
    lambd: Callable[[Any], Any]

    def __call__(self, img: Any) -> Any:
        return self.lambd(img)


@dataclass(eq=False)
class ToTensor:
    def __call__(self, pic: Any) -> Any:
        return conversion.to_tensor(pic)


@dataclass(eq=False)
class PILToTensor:
    def __call__(self, pic: Any) -> Any:
        return conversion.pil_to_tensor(pic)


@dataclass(eq=False)
class ToPILImage:
    mode: str | None = None

    def __call__(self, pic: Any) -> Any:
        return conversion.to_pil_image(pic, self.mode)


@dataclass(eq=False)
class ConvertImageDtype(Transform):
    dtype: Any

    def forward(self, img: Any) -> Any:
        return conversion.convert_image_dtype(img, self.dtype)


@dataclass(eq=False)
class Normalize(Transform):
    mean: Any
    std: Any
    inplace: bool = False

    def forward(self, img: Any) -> Any:
        return color.normalize(img, self.mean, self.std, self.inplace)


@dataclass(eq=False)
class Resize(Transform):
    size: Any
    interpolation: Any = InterpolationMode.BILINEAR
    max_size: int | None = None
    antialias: bool | None = True

    def forward(self, img: Any) -> Any:
        return geometry.resize(img, self.size, self.interpolation, self.max_size, self.antialias)


@dataclass(eq=False)
class Sized(Transform):
    """A transform whose `size` is always (height, width)."""

    size: Any

    def __post_init__(self) -> None:
        self.size = geometry.pair(self.size)


class CenterCrop(Sized):
    def forward(self, img: Any) -> Any:
        return geometry.center_crop(img, self.size)


class FiveCrop(Sized):
    def forward(self, img: Any) -> Any:
        return geometry.five_crop(img, self.size)


@dataclass(eq=False)
class TenCrop(Sized):
    vertical_flip: bool = False

    def forward(self, img: Any) -> Any:
        return geometry.ten_crop(img, self.size, self.vertical_flip)


@dataclass(eq=False)
class Pad(Transform):
    padding: Any
    fill: Any = 0
    padding_mode: str = "constant"

    def forward(self, img: Any) -> Any:
        return geometry.pad(img, self.padding, self.fill, self.padding_mode)


@dataclass(eq=False)
class Grayscale(Transform):
    num_output_channels: int = 1

    def forward(self, img: Any) -> Any:
        return color.rgb_to_grayscale(img, self.num_output_channels)
