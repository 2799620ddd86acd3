"""Image datasets, read from the files and folders that torchvision uses. Nothing is downloaded."""

from __future__ import annotations

import gzip
import math
import os
import struct
import tarfile
from collections.abc import Callable
from typing import Any, ClassVar

import mindspore as ms
import numpy as np
from mindspore import Tensor
from numpy.typing import NDArray
from PIL import Image

from ..checkpoints.formats.builders import Builders
from ..checkpoints.formats.unpickling import unpickle
from ..data.datasets import Dataset, plain_index
from ..random import recipes
from ..random.generator import Generator
from .conversion import to_pil_image

Function = Callable[..., Any]


class VisionDataset(Dataset[Any]):
    def __init__(
        self,
        root: Any = None,
        transforms: Function | None = None,
        transform: Function | None = None,
        target_transform: Function | None = None,
    ) -> None:
        separate = transform is not None or target_transform is not None
        if transforms is not None and separate:
            raise ValueError("give transforms, or transform and target_transform, but not both")
        self.root = os.path.expanduser(root) if isinstance(root, str) else root
        self.transform = transform
        self.target_transform = target_transform
        self.transforms = self._transformed if separate else transforms

    def _transformed(self, image: Any, target: Any) -> tuple[Any, Any]:
        if self.transform is not None:
            image = self.transform(image)
        if self.target_transform is not None:
            target = self.target_transform(target)
        return image, target


class _Collection(VisionDataset):
    """A published dataset whose images are all in memory, as `data` and `targets`."""

    classes: list[str]
    data: Any
    targets: Any

    def __init__(
        self,
        root: Any,
        train: bool = True,
        transform: Function | None = None,
        target_transform: Function | None = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.train = train
        self._read()
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}

    def __getitem__(self, index: Any) -> tuple[Any, Any]:
        index = plain_index(index)
        image = Image.fromarray(_on_host(self.data)[index])
        return self._transformed(image, plain_index(_on_host(self.targets)[index]))

    def __len__(self) -> int:
        return len(self.data)

    def _read(self) -> None:
        raise NotImplementedError

    def _missing(self, files: str, folder: Any) -> RuntimeError:
        return RuntimeError(
            f"{type(self).__name__} was not found, and a port does not download it. "
            f"Put {files} in {os.path.abspath(folder)}"
        )


class MNIST(_Collection):
    classes = [  # noqa: RUF012
        f"{digit} - {word}"
        for digit, word in enumerate(
            ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
        )
    ]

    @property
    def raw_folder(self) -> str:
        return os.path.join(self.root, type(self).__name__, "raw")

    def _read(self) -> None:
        split = "train" if self.train else "t10k"
        names = (f"{split}-images-idx3-ubyte", f"{split}-labels-idx1-ubyte")
        try:
            images, labels = (_read_idx(os.path.join(self.raw_folder, name)) for name in names)
        except FileNotFoundError:
            raise self._missing(f"{' and '.join(names)} (or their .gz)", self.raw_folder) from None
        self.data = Tensor(images)
        self.targets = Tensor(labels.astype(np.int64))

    # The older names of `data` and `targets`.
    train_data = test_data = property(lambda self: self.data)
    train_labels = test_labels = property(lambda self: self.targets)


class FashionMNIST(MNIST):
    classes = [  # noqa: RUF012
        *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
        *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    ]


class CIFAR10(_Collection):
    base_folder = "cifar-10-batches-py"
    filename = "cifar-10-python.tar.gz"
    # Subclasses replace these. Beside each file's name stands its checksum, which is not checked.
    train_list: Any = tuple((f"data_batch_{number}", None) for number in range(1, 6))
    test_list: Any = (("test_batch", None),)
    meta: ClassVar[dict[str, str]] = {"filename": "batches.meta", "key": "label_names"}

    def _read(self) -> None:
        names = (name for name, _ in (self.train_list if self.train else self.test_list))
        meta, *batches = self._read_pickles((self.meta["filename"], *names))
        self.classes = meta[self.meta["key"]]
        planes = np.concatenate([batch["data"] for batch in batches]).reshape(-1, 3, 32, 32)
        self.data = np.moveaxis(planes, 1, -1)
        self.targets = [n for part in batches for n in part.get("labels") or part["fine_labels"]]

    def _read_pickles(self, names: tuple[str, ...]) -> list[Any]:
        resolve = Builders().resolve
        found = {}
        archive_path = os.path.join(self.root, self.filename)
        for name in names:
            path = os.path.join(self.root, self.base_folder, name)
            if os.path.isfile(path):
                with open(path, "rb") as stream:
                    found[name] = unpickle(stream, resolve)
        if len(found) < len(names) and os.path.isfile(archive_path):
            with tarfile.open(archive_path) as archive:
                for member in archive:
                    name = os.path.basename(member.name)
                    if name in names and (packed := archive.extractfile(member)):
                        found[name] = unpickle(packed, resolve)
        if len(found) < len(names):
            raise self._missing(f"{self.filename}, or its folder {self.base_folder},", self.root)
        return [found[name] for name in names]


class CIFAR100(CIFAR10):
    base_folder = "cifar-100-python"
    filename = "cifar-100-python.tar.gz"
    train_list = (("train", None),)
    test_list = (("test", None),)
    meta: ClassVar[dict[str, str]] = {"filename": "meta", "key": "fine_label_names"}


class FakeData(VisionDataset):
    """Random images, each of which depends only on its index."""

    def __init__(
        self,
        size: int = 1000,
        image_size: tuple[int, int, int] = (3, 224, 224),
        num_classes: int = 10,
        transform: Function | None = None,
        target_transform: Function | None = None,
        random_offset: int = 0,
    ) -> None:
        super().__init__(transform=transform, target_transform=target_transform)
        self.size = size
        self.image_size = image_size
        self.num_classes = num_classes
        self.random_offset = random_offset

    def __getitem__(self, index: Any) -> tuple[Any, Any]:
        own = Generator().manual_seed(range(self.size)[plain_index(index)] + self.random_offset)
        noise = recipes.normal(own, math.prod(self.image_size), ms.float32)
        label = recipes.integers(own, 1, ms.int64, 0, self.num_classes)[0]
        # Values outside [0, 1] wrap around.
        pixels = (noise.astype(np.float32) * 255).astype(np.int64).astype(np.uint8)
        image = to_pil_image(Tensor(pixels.reshape(self.image_size)))
        image, target = self._transformed(image, Tensor(label))
        return image, target.item()

    def __len__(self) -> int:
        return self.size


def _on_host(values: Any) -> Any:
    return values.asnumpy() if isinstance(values, Tensor) else values


def _read_idx(path: str) -> NDArray[np.uint8]:
    with open(path, "rb") if os.path.exists(path) else gzip.open(f"{path}.gz") as stream:
        content = stream.read()
    try:
        if content[:3] != b"\0\0\x08":
            raise ValueError("it does not start as one")
        shape = struct.unpack_from(f">{content[3]}I", content, 4)
        return np.frombuffer(content, np.uint8, offset=4 + 4 * len(shape)).reshape(shape)
    except (IndexError, ValueError, struct.error) as error:
        raise RuntimeError(f"{path} is not a complete IDX file of bytes: {error}") from None
