"""Datasets with one folder for each class."""

from __future__ import annotations

import os
from typing import Any

from PIL import Image

from ..data.datasets import plain_index
from .datasets import Function, VisionDataset

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")


def default_loader(path: Any) -> Any:
    with Image.open(path) as image:
        return image.convert("RGB")


class DatasetFolder(VisionDataset):
    def __init__(
        self,
        root: Any,
        loader: Function,
        extensions: Any = None,
        transform: Function | None = None,
        target_transform: Function | None = None,
        is_valid_file: Function | None = None,
        allow_empty: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.loader = loader
        self.extensions = extensions
        self.classes, self.class_to_idx = self.find_classes(self.root)
        self.samples = self.make_dataset(
            self.root,
            class_to_idx=self.class_to_idx,
            extensions=extensions,
            is_valid_file=is_valid_file,
            allow_empty=allow_empty,
        )
        self.targets = [label for _, label in self.samples]

    def find_classes(self, directory: Any) -> tuple[list[str], dict[str, int]]:
        names = sorted(os.listdir(directory))
        classes = [name for name in names if os.path.isdir(os.path.join(directory, name))]
        if not classes:
            raise FileNotFoundError(f"{directory} must have one folder for each class")
        return classes, {name: label for label, name in enumerate(classes)}

    @staticmethod
    def make_dataset(
        directory: Any,
        class_to_idx: dict[str, int],
        extensions: Any = None,
        is_valid_file: Function | None = None,
        allow_empty: bool = False,
    ) -> list[tuple[str, int]]:
        if (extensions is None) == (is_valid_file is None):
            raise ValueError("give either extensions or is_valid_file")
        endings = extensions if isinstance(extensions, str) else tuple(extensions or ())
        wanted = is_valid_file or (lambda path: path.lower().endswith(endings))
        samples: list[tuple[str, int]] = []
        for name, label in sorted(class_to_idx.items()):
            folder = os.path.join(directory, name)
            paths = list(filter(wanted, _files_under(folder)))
            if not (paths or allow_empty):
                raise FileNotFoundError(f"{folder} has no file of the kind that is wanted")
            samples.extend((path, label) for path in paths)
        return samples

    def __getitem__(self, index: Any) -> tuple[Any, Any]:
        path, label = self.samples[plain_index(index)]
        return self._transformed(self.loader(path), label)

    def __len__(self) -> int:
        return len(self.samples)


class ImageFolder(DatasetFolder):
    def __init__(
        self,
        root: Any,
        transform: Function | None = None,
        target_transform: Function | None = None,
        loader: Function = default_loader,
        is_valid_file: Function | None = None,
        allow_empty: bool = False,
    ) -> None:
        extensions = IMG_EXTENSIONS if is_valid_file is None else None
        super().__init__(
            root, loader, extensions, transform, target_transform, is_valid_file, allow_empty
        )
        self.imgs = self.samples


def _files_under(folder: str) -> list[str]:
    walk = os.walk(folder, followlinks=True)
    found = sorted((parent, name) for parent, _, names in walk for name in names)
    return [os.path.join(parent, name) for parent, name in found]
