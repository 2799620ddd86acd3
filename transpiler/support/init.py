"""Initialisers. Each fills a tensor in place and returns it. They draw what PyTorch's draw."""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import Any

import numpy as np
from mindspore import Tensor

from .core.overwriting import overwrite
from .random import recipes
from .random.layouts import arranged, is_packed, order_of
from .random.seeds import or_default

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
    # Bundled only with: MetaTensor
    if tensor.is_meta:
        return tensor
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


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Any = None) -> Tensor:
    # Bundled only with: MetaTensor
    if tensor.is_meta:
        return tensor
    values = recipes.uniform(or_default(generator), tensor.size, tensor.dtype, float(a), float(b))
    return _fill(tensor, values)


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Any = None) -> Tensor:
    # Bundled only with: MetaTensor
    if tensor.is_meta:
        return tensor
    return _fill(tensor, _normal(tensor, mean, std, generator, is_packed(tensor)))


def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Any = None,
) -> Tensor:
    """A normal distribution restricted to [a, b]. Each round draws every element again."""
    # Bundled only with: MetaTensor
    if tensor.is_meta:
        return tensor
    if std == 0 or tensor.size == 0:
        return constant_(tensor, min(max(mean, a), b))
    mean, std, a, b = float(mean), float(std), float(a), float(b)
    source = (or_default(generator), tensor.size, tensor.dtype)

    def from_normal(packed: bool) -> tuple[Any, Any]:
        values = _normal(tensor, mean, std, generator, packed)
        low, high = recipes.rounded([a, b], tensor.dtype)
        return values, (values < low) | (values > high)

    def from_uniform(packed: bool) -> tuple[Any, Any]:
        values = recipes.uniform(*source, a, b)
        peak = (min(max(mean, a), b) - mean) / std
        with np.errstate(divide="ignore"):
            heights = np.log(recipes.uniform(*source))
        return values, heights > (peak**2 - ((values - mean) / std) ** 2) / 2

    share = NormalDist(mean, std).cdf(b) - NormalDist(mean, std).cdf(a)
    attempt = from_normal if share > 0.3 else from_uniform
    result, missing = attempt(is_packed(tensor))
    while missing.any():
        values, rejected = attempt(order_of(tensor) is None)
        np.copyto(result, values, where=missing)
        missing &= rejected
    return _fill(tensor, result)


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Any = None) -> Tensor:
    bound = gain * math.sqrt(6 / sum(fans(tensor)))
    return uniform_(tensor, -bound, bound, generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Any = None) -> Tensor:
    return normal_(tensor, 0, gain * math.sqrt(2 / sum(fans(tensor))), generator)


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Any = None,
) -> Tensor:
    bound = math.sqrt(3) * _kaiming_std(tensor, a, mode, nonlinearity)
    return uniform_(tensor, -bound, bound, generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Any = None,
) -> Tensor:
    return normal_(tensor, 0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def orthogonal_(tensor: Tensor, gain: float = 1, generator: Any = None) -> Tensor:
    """Orthonormal rows or columns, whichever are fewer, with the later dimensions flattened."""
    if tensor.ndim < 2:
        raise ValueError("orthogonal_ needs a tensor of at least 2 dimensions")
    # Bundled only with: MetaTensor
    if tensor.is_meta:
        return tensor
    rows, columns = tensor.shape[0], math.prod(tensor.shape[1:])
    matrix = _normal(tensor, 0, 1, generator).reshape(rows, columns).astype(np.float64)
    q, r = np.linalg.qr(matrix.T if rows < columns else matrix)
    q *= np.sign(np.diag(r))  # Makes the distribution uniform.
    return _write(tensor, gain * (q.T if rows < columns else q).reshape(tensor.shape))


def sparse_(tensor: Tensor, sparsity: float, std: float = 0.01, generator: Any = None) -> Tensor:
    """A normal matrix with the given share of each column set to zero."""
    # Bundled only with: MetaTensor
    if tensor.is_meta:
        return tensor
    rows, _ = tensor.shape
    values = normal_(tensor, 0, std, generator).double().asnumpy().copy()
    for column in values.T:
        # PyTorch does not give this draw the generator either.
        column[recipes.permutation(or_default(), rows)[: math.ceil(sparsity * rows)]] = 0
    return _write(tensor, values)


def _kaiming_std(tensor: Tensor, slope: float, mode: str, nonlinearity: str) -> float:
    return calculate_gain(nonlinearity, slope) / math.sqrt(max(fan(tensor, mode), 1))


def _normal(tensor: Tensor, mean: float, std: float, generator: Any, packed: bool = True) -> Any:
    source = (or_default(generator), tensor.size, tensor.dtype)
    return recipes.rounded(recipes.normal(*source, float(mean), float(std), packed), tensor.dtype)


def _fill(tensor: Tensor, values: Any) -> Tensor:
    return _write(tensor, arranged(values, tensor.shape, order_of(tensor)))


def _write(tensor: Tensor, values: Any) -> Tensor:
    return overwrite(tensor, Tensor(np.asarray(values, order="C"))) if tensor.size else tensor
