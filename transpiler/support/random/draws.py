"""Draws by MindSpore's operators, on the device. One from a `Generator` is made on the host.

Nearly all derive from `ops.rand` and `ops.randn`. Those two run on every device, follow the seed on
all but Ascend, and draw again on each call of a compiled graph.
"""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ..core.engine import compiling
from . import host_draws

# Fewer random bits than a float32 draw holds.
CHUNK = 2**22


def device_uniform(shape: Any, dtype: Any) -> Tensor:
    return ops.rand(shape, dtype=dtype)


def device_normal(shape: Any) -> Tensor:
    return ops.randn(shape)


def device_dropout(input: Tensor, p: float) -> Tensor:
    return ops.dropout(input, float(p))


def _inside_unit_interval(shape: Any) -> Tensor:
    """Never 0 or 1, so that logarithms stay finite."""
    return ops.clamp(device_uniform(shape, ms.float32), 2.0**-25, 1 - 2.0**-24)


def _scaled(values: Tensor, dtype: Any, offset: Any, factor: Any) -> Tensor:
    is_plain = isinstance(offset, (int, float)) and isinstance(factor, (int, float))
    if is_plain and offset == 0 and factor == 1:
        return values
    return ops.stop_gradient(values * factor + offset).astype(dtype)


def uniform(shape: Any, dtype: Any, low: Any, high: Any, generator: Any, like: Any) -> Tensor:
    if generator is not None:
        return host_draws.uniform(shape, dtype, low, high, generator, like)
    units = device_uniform(shape, ms.float32 if dtype == ms.bfloat16 else dtype)
    return _scaled(units.astype(dtype), dtype, low, high - low)


def normal(shape: Any, dtype: Any, mean: Any, std: Any, generator: Any, like: Any) -> Tensor:
    if generator is not None:
        return host_draws.normal(shape, dtype, mean, std, generator, like)
    return _scaled(device_normal(shape).astype(dtype), dtype, mean, std)


def normal_in_place(input: Tensor, mean: Any, std: Any, generator: Any) -> Tensor:
    if generator is not None:
        return host_draws.normal_in_place(input, mean, std, generator)
    return _scaled(device_normal(input.shape).astype(input.dtype), input.dtype, mean, std)


def integers(shape: Any, dtype: Any, low: int, high: int, generator: Any, like: Any) -> Tensor:
    if generator is not None:
        return host_draws.integers(shape, dtype, low, high, generator, like)
    span = high - low
    if span <= 0:
        raise ValueError("the upper bound of random integers must be above the lower one")
    chunks = (_inside_unit_interval((2,) + shape) * CHUNK).astype(ms.int64)
    drawn = chunks[0] * CHUNK + chunks[1]
    drawn = drawn % span if span <= CHUNK * CHUNK else drawn * (span // (CHUNK * CHUNK))
    return (drawn + low).astype(dtype)


def any_integers(input: Tensor, largest: int, generator: Any) -> Tensor:
    if generator is not None:
        return host_draws.any_integers(input, largest, generator)
    # A graph cannot count past the largest int64.
    return integers(input.shape, input.dtype, 0, largest + int(input.dtype != ms.int64), None, None)


def permutation(count: int, dtype: Any, generator: Any) -> Tensor:
    """Programs split and shuffle their data with this, so outside graphs it is PyTorch's."""
    if generator is not None or not compiling():
        return host_draws.permutation(count, dtype, generator)
    if count == 0:
        return ops.arange(0, dtype=dtype)
    return ops.argsort(device_uniform((count,), ms.float32)).astype(dtype)


def bernoulli(shape: Any, dtype: Any, chance: Any, generator: Any, like: Any) -> Tensor:
    if generator is not None:
        return host_draws.bernoulli(shape, dtype, chance, generator, like)
    return (_inside_unit_interval(shape) < chance).astype(dtype)


def exponential(input: Tensor, rate: Any, generator: Any) -> Tensor:
    if generator is not None:
        return host_draws.exponential(input, rate, generator)
    return (-ops.log(_inside_unit_interval(input.shape)) / rate).astype(input.dtype)


def geometric(input: Tensor, p: Any, generator: Any) -> Tensor:
    if generator is not None:
        return host_draws.geometric(input, p, generator)
    trials = ops.log(_inside_unit_interval(input.shape)) / math.log1p(-p)
    return ops.ceil(trials).astype(input.dtype)


def cauchy(input: Tensor, median: Any, sigma: Any, generator: Any) -> Tensor:
    if generator is not None:
        return host_draws.cauchy(input, median, sigma, generator)
    angles = (_inside_unit_interval(input.shape) - 0.5) * math.pi
    return (ops.tan(angles) * sigma + median).astype(input.dtype)


def log_normal(input: Tensor, mean: Any, std: Any, generator: Any) -> Tensor:
    if generator is not None:
        return host_draws.log_normal(input, mean, std, generator)
    return ops.exp(device_normal(input.shape) * std + mean).astype(input.dtype)


def poisson(rate: Tensor, generator: Any) -> Tensor:
    if generator is not None:
        return host_draws.poisson(rate, generator)
    counts = ops.random_poisson(ms.tensor([1]), ops.stop_gradient(rate), dtype=rate.dtype)
    return ops.stop_gradient(counts[0])


def _seeded_numpy() -> np.random.Generator:
    """MindSpore's generator seeds it, so seeds hold."""
    return np.random.default_rng(int(integers((1,), ms.int64, 0, 2**40, None, None)))


def gamma(concentration: Tensor) -> Tensor:
    """MindSpore's own sampler lists only CPU."""
    return ms.tensor(_seeded_numpy().standard_gamma(concentration.asnumpy()), concentration.dtype)


def binomial(trials: Tensor, chance: Tensor) -> Tensor:
    counts = _seeded_numpy().binomial(trials.long().asnumpy(), chance.double().asnumpy())
    return ms.tensor(np.asarray(counts, np.float64)).astype(chance.dtype)


def choices(weights: Tensor, count: int, replacement: bool, generator: Any) -> Tensor:
    if generator is not None:
        return host_draws.choices(weights, count, replacement, generator)
    weights = ops.stop_gradient(weights).astype(ms.float32)
    if replacement:
        ends = ops.cumsum(weights, weights.ndim - 1)
        places = _inside_unit_interval(weights.shape[:-1] + (count,))
        return ops.searchsorted(ends, places * ends[..., -1:])
    # The order in which exponential clocks with these rates ring.
    return ops.topk(weights / exponential(weights, 1.0, None), count)[1].astype(ms.int64)


def leaky_slopes(input: Tensor, low: float, high: float) -> Tensor:
    units = device_uniform((input.size,), input.dtype).reshape(input.shape)
    return low + (high - low) * units


def dropout(input: Tensor, p: float, by_step: bool = False) -> Tensor:
    return device_dropout(input, p)


def kept(input: Tensor, p: float) -> Tensor:
    """1 where dropout would keep an element, and 0 elsewhere."""
    survivors = device_dropout(ops.ones(input.shape or (1,)), p) > 0
    return survivors.astype(input.dtype).reshape(input.shape)


def packed_dropout(steps: Tensor, p: float, lengths: Tensor, is_sorted: bool) -> Tensor:
    return device_dropout(steps, p)
