"""Random tensors, with PyTorch's arguments."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.arguments import as_shape
from ..core.dtypes import finfo, iinfo
from . import draws

__all__ = [
    "bernoulli",
    "bernoulli_like",
    "cauchy_like",
    "exponential_like",
    "geometric_like",
    "log_normal_like",
    "multinomial",
    "normal",
    "normal_like",
    "poisson",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "random_like",
    "randperm",
    "uniform_like",
]


def _sizes(shape: Any) -> tuple[int, ...]:
    return tuple([size if isinstance(size, int) else int(size) for size in shape])


def rand(shape: Any, dtype: Any = None, generator: Any = None) -> ms.Tensor:
    dtype = ms.float32 if dtype is None else dtype
    return draws.uniform(_sizes(shape), dtype, 0, 1, generator, None)


def randn(shape: Any, dtype: Any = None, generator: Any = None) -> ms.Tensor:
    dtype = ms.float32 if dtype is None else dtype
    return draws.normal(_sizes(shape), dtype, 0, 1, generator, None)


def rand_like(input: ms.Tensor, dtype: Any = None, generator: Any = None) -> ms.Tensor:
    dtype = input.dtype if dtype is None else dtype
    return draws.uniform(input.shape, dtype, 0, 1, generator, input)


def randn_like(input: ms.Tensor, dtype: Any = None, generator: Any = None) -> ms.Tensor:
    dtype = input.dtype if dtype is None else dtype
    return draws.normal(input.shape, dtype, 0, 1, generator, input)


def randint(
    low: Any = 0, high: Any = None, size: Any = None, dtype: Any = None, generator: Any = None
) -> ms.Tensor:
    """Integers from `low` to below `high`. `randint(high, size)` starts at 0."""
    if size is None:
        low, high, size = 0, low, high
    elif high is None:
        low, high = 0, low
    dtype = ms.int64 if dtype is None else dtype
    return draws.integers(_sizes(as_shape(size)), dtype, int(low), int(high), generator, None)


def randint_like(
    input: ms.Tensor, low: Any = 0, high: Any = None, dtype: Any = None, generator: Any = None
) -> ms.Tensor:
    if high is None:
        low, high = 0, low
    dtype = input.dtype if dtype is None else dtype
    return draws.integers(input.shape, dtype, int(low), int(high), generator, input)


def random_like(
    input: ms.Tensor, low: Any = None, high: Any = None, generator: Any = None
) -> ms.Tensor:
    """Like `randint_like`. With no bounds, the integers that the dtype holds exactly."""
    if low is not None or high is not None:
        return randint_like(input, 0 if low is None else low, high, None, generator)
    if input.dtype == ms.bool_:
        largest = 1
    elif input.is_floating_point():
        largest = int(2 / finfo(input.dtype).eps)
    else:
        largest = iinfo(input.dtype).max
    return draws.any_integers(input, largest, generator)


def randperm(n: int, dtype: Any = None, generator: Any = None) -> ms.Tensor:
    return draws.permutation(int(n), ms.int64 if dtype is None else dtype, generator)


def normal(
    mean: Any = 0.0, std: Any = 1.0, size: Any = None, dtype: Any = None, generator: Any = None
) -> ms.Tensor:
    """No gradient reaches `mean` or `std`."""
    if size is not None:
        dtype = ms.float32 if dtype is None else dtype
        return draws.normal(_sizes(size), dtype, mean, std, generator, None)
    broadcast = mean + std
    return ops.stop_gradient(randn(broadcast.shape, broadcast.dtype, generator) * std + mean)


def normal_like(
    input: ms.Tensor, mean: Any = 0.0, std: Any = 1.0, generator: Any = None
) -> ms.Tensor:
    return draws.normal_in_place(input, mean, std, generator)


def uniform_like(
    input: ms.Tensor, low: Any = 0.0, high: Any = 1.0, generator: Any = None
) -> ms.Tensor:
    return draws.uniform(input.shape, input.dtype, low, high, generator, input)


def log_normal_like(
    input: ms.Tensor, mean: float = 1.0, std: float = 2.0, generator: Any = None
) -> ms.Tensor:
    return draws.log_normal(input, mean, std, generator)


def exponential_like(input: ms.Tensor, rate: float = 1.0, generator: Any = None) -> ms.Tensor:
    return draws.exponential(input, rate, generator)


def geometric_like(input: ms.Tensor, p: float, generator: Any = None) -> ms.Tensor:
    """The number of trials up to and including the first success."""
    return draws.geometric(input, p, generator)


def cauchy_like(
    input: ms.Tensor, median: float = 0.0, sigma: float = 1.0, generator: Any = None
) -> ms.Tensor:
    return draws.cauchy(input, median, sigma, generator)


def bernoulli(input: ms.Tensor, p: Any = None, generator: Any = None) -> ms.Tensor:
    """Ones with probability `p`, which by default is `input` itself."""
    return draws.bernoulli(input.shape, input.dtype, input if p is None else p, generator, None)


def bernoulli_like(input: ms.Tensor, p: Any = 0.5, generator: Any = None) -> ms.Tensor:
    return draws.bernoulli(input.shape, input.dtype, p, generator, input)


def poisson(rate: ms.Tensor, generator: Any = None) -> ms.Tensor:
    return draws.poisson(rate, generator)


def multinomial(
    input: ms.Tensor, num_samples: int, replacement: bool = False, generator: Any = None
) -> ms.Tensor:
    """Positions along the last dimension, drawn in proportion to the weights there."""
    if not replacement and num_samples > input.shape[-1]:
        raise ValueError("cannot draw more samples than there are categories without replacement")
    return draws.choices(input, int(num_samples), replacement, generator)
