"""Random tensors, all derived from `ops.rand` and `ops.randn`.

Those two follow the seed, run on every device, and draw again on each call of a compiled graph.
"""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.arguments import as_shape
from ..core.dtypes import finfo, iinfo
from ..tensors.creation import as_tensor

__all__ = [
    "bernoulli",
    "cauchy_like",
    "exponential_like",
    "geometric_like",
    "log_normal_like",
    "multinomial",
    "normal",
    "normal_like",
    "poisson",
    "rand",
    "randint",
    "randint_like",
    "randn",
    "random_like",
    "randperm",
    "uniform_like",
]

# Fewer random bits than a float32 draw holds.
CHUNK = 2**22


def _sizes(shape: Any) -> tuple[int, ...]:
    return tuple([size if isinstance(size, int) else int(size) for size in shape])


def rand(shape: Any, dtype: Any = None, generator: Any = None) -> ms.Tensor:
    if generator is None:
        return ops.rand(_sizes(shape), dtype=dtype)
    values = generator.numpy.random(tuple(shape), "float32")
    return as_tensor(values, ms.float32 if dtype is None else dtype)


def randn(shape: Any, dtype: Any = None, generator: Any = None) -> ms.Tensor:
    if generator is None:
        return ops.randn(_sizes(shape), dtype=dtype)
    values = generator.numpy.standard_normal(tuple(shape))
    return as_tensor(values, ms.float32 if dtype is None else dtype)


def _inside_unit_interval(shape: Any, generator: Any) -> ms.Tensor:
    """Never 0 or 1, so that logarithms stay finite."""
    return ops.clamp(rand(shape, None, generator), 2.0**-25, 1 - 2.0**-24)


def randint(
    low: Any = 0, high: Any = None, size: Any = None, dtype: Any = None, generator: Any = None
) -> ms.Tensor:
    """Integers from `low` to below `high`. `randint(high, size)` starts at 0."""
    if size is None:
        low, high, size = 0, low, high
    elif high is None:
        low, high = 0, low
    low, span = int(low), int(high) - int(low)
    if span <= 0:
        raise ValueError("the upper bound of random integers must be above the lower one")
    chunks = (_inside_unit_interval((2,) + as_shape(size), generator) * CHUNK).astype(ms.int64)
    draws = chunks[0] * CHUNK + chunks[1]
    draws = draws % span if span <= CHUNK * CHUNK else draws * (span // (CHUNK * CHUNK))
    return (draws + low).astype(ms.int64 if dtype is None else dtype)


def randint_like(
    input: ms.Tensor, low: Any = 0, high: Any = None, dtype: Any = None, generator: Any = None
) -> ms.Tensor:
    return randint(low, high, input.shape, input.dtype if dtype is None else dtype, generator)


def random_like(
    input: ms.Tensor, low: Any = None, high: Any = None, generator: Any = None
) -> ms.Tensor:
    """Like `randint_like`. With no bounds, the integers that the dtype holds exactly."""
    if low is None and high is None:
        if input.dtype == ms.bool_:
            high = 2
        elif input.is_floating_point():
            high = int(2 / finfo(input.dtype).eps)
        else:
            # A graph cannot count past the largest int64.
            high = iinfo(input.dtype).max + int(input.dtype != ms.int64)
    return randint_like(input, 0 if low is None else low, high, None, generator)


def randperm(n: int, dtype: Any = None, generator: Any = None) -> ms.Tensor:
    dtype = ms.int64 if dtype is None else dtype
    if generator is not None:
        return as_tensor(generator.numpy.permutation(int(n)), dtype)
    ordered = ops.arange(int(n), dtype=dtype)
    return ops.shuffle(ordered) if n > 0 else ordered


def normal(
    mean: Any = 0.0, std: Any = 1.0, size: Any = None, dtype: Any = None, generator: Any = None
) -> ms.Tensor:
    """No gradient reaches `mean` or `std`."""
    if size is None:
        broadcast = mean + std
        size, dtype = broadcast.shape, broadcast.dtype
    return ops.stop_gradient(randn(size, dtype, generator) * std + mean)


def normal_like(
    input: ms.Tensor, mean: Any = 0.0, std: Any = 1.0, generator: Any = None
) -> ms.Tensor:
    return normal(mean, std, input.shape, None, generator).astype(input.dtype)


def uniform_like(
    input: ms.Tensor, low: Any = 0.0, high: Any = 1.0, generator: Any = None
) -> ms.Tensor:
    return (rand(input.shape, None, generator) * (high - low) + low).astype(input.dtype)


def log_normal_like(
    input: ms.Tensor, mean: float = 1.0, std: float = 2.0, generator: Any = None
) -> ms.Tensor:
    return ops.exp(normal_like(input, mean, std, generator))


def exponential_like(input: ms.Tensor, rate: float = 1.0, generator: Any = None) -> ms.Tensor:
    return (-ops.log(_inside_unit_interval(input.shape, generator)) / rate).astype(input.dtype)


def geometric_like(input: ms.Tensor, p: float, generator: Any = None) -> ms.Tensor:
    """The number of trials up to and including the first success."""
    trials = ops.log(_inside_unit_interval(input.shape, generator)) / math.log1p(-p)
    return ops.ceil(trials).astype(input.dtype)


def cauchy_like(
    input: ms.Tensor, median: float = 0.0, sigma: float = 1.0, generator: Any = None
) -> ms.Tensor:
    angles = (_inside_unit_interval(input.shape, generator) - 0.5) * math.pi
    return (ops.tan(angles) * sigma + median).astype(input.dtype)


def bernoulli(input: ms.Tensor, p: Any = None, generator: Any = None) -> ms.Tensor:
    """Ones with probability `p`, which by default is `input` itself."""
    chance = input if p is None else p
    return (_inside_unit_interval(input.shape, generator) < chance).astype(input.dtype)


def poisson(rate: ms.Tensor, generator: Any = None) -> ms.Tensor:
    if generator is not None:
        return as_tensor(generator.numpy.poisson(rate.asnumpy()), rate.dtype)
    counts = ops.random_poisson(ms.tensor([1]), ops.stop_gradient(rate), dtype=rate.dtype)
    return ops.stop_gradient(counts[0])


def multinomial(
    input: ms.Tensor, num_samples: int, replacement: bool = False, generator: Any = None
) -> ms.Tensor:
    """Positions along the last dimension, drawn in proportion to the weights there."""
    weights = ops.stop_gradient(input).astype(ms.float32)
    if replacement:
        ends = ops.cumsum(weights, weights.ndim - 1)
        places = _inside_unit_interval(weights.shape[:-1] + (num_samples,), generator)
        return ops.searchsorted(ends, places * ends[..., -1:])
    if num_samples > weights.shape[-1]:
        raise ValueError("cannot draw more samples than there are categories without replacement")
    # The order in which exponential clocks with these rates ring.
    earliness = weights / exponential_like(weights, 1.0, generator)
    return ops.topk(earliness, num_samples)[1].astype(ms.int64)
