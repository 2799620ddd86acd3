"""The inputs that rule examples may name. docs/rules.md lists them."""

from __future__ import annotations

from typing import Any

import numpy as np

_rng = np.random.RandomState(0)


def _uniform(*shape: int, low: float = -2.0, high: float = 2.0) -> Any:
    return _rng.uniform(low, high, shape).astype("float32")


def _positive_definite() -> Any:
    root = _uniform(3, 3, low=-1, high=1)
    return root @ root.T + np.eye(3, dtype="float32")


INPUTS = {
    "x": np.array([[1.3, -0.7, 0.2], [-1.6, 0.45, 1.9]], "float32"),
    "y": np.array([[-0.4, -1.1, 1.7], [0.8, 1.2, -0.6]], "float32"),
    "p": _uniform(2, 3, low=0.1, high=0.9),
    "v": np.array([0.6, -1.4, 1.1], "float32"),
    "m": _positive_definite(),
    "seq": _uniform(2, 4, 6),
    "image": _uniform(2, 4, 6, 6),
    "volume": _uniform(2, 4, 4, 6, 6),
    "n": np.array([[2, -3, 5], [1, 4, -2]], "int64"),
    "index": np.array([[0, 0, 2], [1, 2, 1]], "int64"),
    "labels": np.array([2, 0], "int64"),
    "mask": np.array([[True, False, True], [False, False, True]]),
}
ANNOTATIONS = {"float32": "torch.Tensor", "int64": "torch.LongTensor", "bool": "torch.BoolTensor"}
