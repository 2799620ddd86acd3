"""Initialisers. Each fills a tensor in place and returns it; `ms.set_seed` seeds them."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import Any

import numpy as np
from mindspore import Tensor, ops

from .core.overwriting import overwrite

_GAINS = {"sigmoid": 1, "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4, "linear": 1}
_GAINS.update({f"{kind}{rank}d": 1 for kind in ("conv", "conv_transpose") for rank in (1, 2, 3)})


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    if nonlinearity == "leaky_relu":
        slope = 0.01 if param is None else param
        return math.sqrt(2 / (1 + slope**2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"no gain is known for the nonlinearity {nonlinearity!r}")
    return _GAINS[nonlinearity]


def fans(tensor: Tensor) -> tuple[int, int]:
    """How many inputs feed one output of a weight, and how many outputs one input feeds."""
    if tensor.ndim < 2:
        raise ValueError("a fan needs a tensor of at least 2 dimensions")
    field = math.prod(tensor.shape[2:])
    return tensor.shape[1] * field, tensor.shape[0] * field


def fan(tensor: Tensor, mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f"mode must be 'fan_in' or 'fan_out', not {mode!r}")
    return fans(tensor)[mode.lower() == "fan_out"]


def constant_(tensor: Tensor, val: Any) -> Tensor:
    return _write(tensor, np.full(tensor.shape, val.item() if isinstance(val, Tensor) else val))


def zeros_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 1)


def eye_(tensor: Tensor) -> Tensor:
    rows, columns = tensor.shape
    return _write(tensor, np.eye(rows, columns))


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """A convolution weight that passes each channel through."""
    if tensor.ndim not in (3, 4, 5) or tensor.shape[0] % groups:
        raise ValueError("dirac_ needs 3 to 5 dimensions, the first a multiple of groups")
    values = np.zeros(tensor.shape)
    per_group = tensor.shape[0] // groups
    channels = np.arange(min(per_group, tensor.shape[1]))
    centre = tuple(size // 2 for size in tensor.shape[2:])
    for group in range(groups):
        values[(group * per_group + channels, channels, *centre)] = 1
    return _write(tensor, values)


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0) -> Tensor:
    unit = _generator().random(tensor.shape, np.float32)
    return _write(tensor, float(a) + (float(b) - float(a)) * unit)


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0) -> Tensor:
    unit = _generator().standard_normal(tensor.shape, np.float32)
    return _write(tensor, float(mean) + float(std) * unit)


def trunc_normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0
) -> Tensor:
    """A normal distribution restricted to [a, b]."""
    if std == 0 or tensor.size == 0:
        return constant_(tensor, min(max(mean, a), b))
    low, high = (2 * NormalDist(mean, std).cdf(bound) - 1 for bound in (a, b))
    quantiles = Tensor(np.asarray(_generator().uniform(low, high, tensor.shape)))
    values = mean + std * math.sqrt(2) * ops.erfinv(quantiles).asnumpy()
    return _write(tensor, np.clip(values, a, b))


def xavier_uniform_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    bound = gain * math.sqrt(6 / sum(fans(tensor)))
    return uniform_(tensor, -bound, bound)


def xavier_normal_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    return normal_(tensor, std=gain * math.sqrt(2 / sum(fans(tensor))))


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return uniform_(tensor, -bound, bound)


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    return normal_(tensor, std=_kaiming_std(tensor, a, mode, nonlinearity))


def orthogonal_(tensor: Tensor, gain: float = 1) -> Tensor:
    """Orthonormal rows or columns, whichever are fewer, with the later dimensions flattened."""
    if tensor.ndim < 2:
        raise ValueError("orthogonal_ needs a tensor of at least 2 dimensions")
    rows, columns = tensor.shape[0], math.prod(tensor.shape[1:])
    q, r = np.linalg.qr(_generator().standard_normal((max(rows, columns), min(rows, columns))))
    q *= np.sign(np.diag(r))  # Makes the distribution uniform.
    return _write(tensor, gain * (q.T if rows < columns else q).reshape(tensor.shape))


def sparse_(tensor: Tensor, sparsity: float, std: float = 0.01) -> Tensor:
    """A normal matrix with the given share of each column set to zero."""
    rows, columns = tensor.shape
    generator = _generator()
    ranks = generator.random((rows, columns)).argsort(axis=0)
    values = generator.normal(0, std, (rows, columns))
    return _write(tensor, np.where(ranks < math.ceil(sparsity * rows), 0, values))


def _kaiming_std(tensor: Tensor, slope: float, mode: str, nonlinearity: str) -> float:
    return calculate_gain(nonlinearity, slope) / math.sqrt(max(fan(tensor, mode), 1))


def _generator() -> np.random.Generator:
    # As in MindSpore's own initialisers, the seed comes from NumPy, which ms.set_seed seeds.
    return np.random.default_rng(np.random.randint(2**31 - 1))


def _write(tensor: Tensor, values: Any) -> Tensor:
    return overwrite(tensor, Tensor(np.asarray(values, order="C"))) if tensor.size else tensor
