"""Arrays in a folder, each named by its content, so that equal ones are kept once."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.npy"

    def put(self, array: Array) -> str:
        array = np.asarray(array, order="C")
        digest = hashlib.sha256(f"{array.dtype}{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
        name = digest.hexdigest()[:32]
        if not self.path(name).exists():
            # A process that runs out of time must not leave half an array under this name.
            unfinished = self.path("unfinished")
            np.save(unfinished, array, allow_pickle=False)
            unfinished.replace(self.path(name))
        return name

    def get(self, name: str) -> Array:
        array: Array = np.load(self.path(name), allow_pickle=False)
        return array
