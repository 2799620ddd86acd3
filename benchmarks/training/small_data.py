"""Small generated data sets, in the layouts that the programs read."""

import os
import struct
from pathlib import Path

import numpy as np
from PIL import Image

rng = np.random.RandomState(int(os.environ["DATA_SEED"]))


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())


def images(folder, count=8, size=(64, 64), mode="RGB", name="{}.png"):
    os.makedirs(folder, exist_ok=True)
    for index in range(count):
        coarse = Image.fromarray(rng.randint(0, 256, (6, 6, 3), np.uint8))
        coarse.resize(size, Image.BICUBIC).convert(mode).save(Path(folder, name.format(index)))


def image_folder(root, classes=2, count=8, size=(64, 64)):
    for label in range(classes):
        images(Path(root, f"class{label}"), count, size)


def mnist(root, count=256):
    for part in ("train", "t10k"):
        pixels, labels = (
            rng.randint(0, 256, (count, 28, 28), np.uint8),
            rng.randint(0, 10, count, np.uint8),
        )
        write(
            f"{root}/MNIST/raw/{part}-images-idx3-ubyte",
            struct.pack(">4i", 2051, count, 28, 28) + pixels.tobytes(),
        )
        write(
            f"{root}/MNIST/raw/{part}-labels-idx1-ubyte",
            struct.pack(">2i", 2049, count) + labels.tobytes(),
        )


def pretrained(architecture, file_name):
    """Random weights, where torchvision looks before it downloads the published ones."""
    import torch
    import torchvision

    torch.manual_seed(0)
    path = Path(os.environ["TORCH_HOME"], "hub", "checkpoints", file_name)
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(torchvision.models.get_model(architecture).state_dict(), path)
