"""Distributions that shift and stretch one standard form."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import ops

from ..math.elementwise import erfinv, expm1, log1p
from ..random.sampling import cauchy_like, exponential_like, rand, randn
from .base import Distribution, broadcast_all, clamp_probs

EULER = 0.5772156649015329
LOG_SQRT_TWO_PI = math.log(2 * math.pi) / 2


class LocationScale(Distribution):
    """A subclass describes the standard form, which has location 0 and scale 1."""

    has_rsample = True
    _batched: tuple[str, ...] = ("loc", "scale")
    _standard_mean: Any = 0.0
    _standard_variance: Any
    _standard_entropy: Any

    def __init__(self, loc: Any, scale: Any, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        Distribution.__init__(self, self.loc.shape)

    @property
    def mean(self) -> ms.Tensor:
        return self.loc + self.scale * self._standard_mean

    @property
    def mode(self) -> ms.Tensor:
        return self.loc

    @property
    def variance(self) -> ms.Tensor:
        return self.scale**2 * self._standard_variance

    @property
    def stddev(self) -> ms.Tensor:
        return self.scale * self._standard_variance**0.5

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        return self.loc + self.scale * self._standard_sample(self._extended_shape(sample_shape))

    def log_prob(self, value: Any) -> ms.Tensor:
        return self._standard_log_prob((value - self.loc) / self.scale) - ops.log(self.scale)

    def cdf(self, value: Any) -> ms.Tensor:
        return self._standard_cdf((value - self.loc) / self.scale)

    def icdf(self, value: ms.Tensor) -> ms.Tensor:
        return self.loc + self.scale * self._standard_icdf(value)

    def entropy(self) -> ms.Tensor:
        return ops.log(self.scale) + self._standard_entropy

    def _standard_sample(self, shape: tuple[int, ...]) -> ms.Tensor:
        return self._standard_icdf(clamp_probs(rand(shape, self.loc.dtype)))

    def _standard_log_prob(self, z: ms.Tensor) -> ms.Tensor:
        raise self._missing("log_prob")

    def _standard_cdf(self, z: ms.Tensor) -> ms.Tensor:
        raise self._missing("cdf")

    def _standard_icdf(self, p: ms.Tensor) -> ms.Tensor:
        raise self._missing("icdf")


class Normal(LocationScale):
    _standard_variance = 1.0
    _standard_entropy = 0.5 + LOG_SQRT_TWO_PI

    def _standard_sample(self, shape: tuple[int, ...]) -> ms.Tensor:
        return randn(shape, self.loc.dtype)

    def _standard_log_prob(self, z: ms.Tensor) -> ms.Tensor:
        return -0.5 * z**2 - LOG_SQRT_TWO_PI

    def _standard_cdf(self, z: ms.Tensor) -> ms.Tensor:
        return 0.5 * ops.erfc(-z / math.sqrt(2))

    def _standard_icdf(self, p: ms.Tensor) -> ms.Tensor:
        return math.sqrt(2) * erfinv(2 * p - 1)


class Laplace(LocationScale):
    _standard_variance = 2.0
    _standard_entropy = 1 + math.log(2)

    def _standard_log_prob(self, z: ms.Tensor) -> ms.Tensor:
        return -ops.abs(z) - math.log(2)

    def _standard_cdf(self, z: ms.Tensor) -> ms.Tensor:
        return 0.5 - 0.5 * ops.sign(z) * expm1(-ops.abs(z))

    def _standard_icdf(self, p: ms.Tensor) -> ms.Tensor:
        return ops.sign(0.5 - p) * log1p(-ops.abs(2 * p - 1))


class Gumbel(LocationScale):
    _standard_mean = EULER
    _standard_variance = math.pi**2 / 6
    _standard_entropy = 1 + EULER

    def _standard_log_prob(self, z: ms.Tensor) -> ms.Tensor:
        return -z - ops.exp(-z)

    def _standard_cdf(self, z: ms.Tensor) -> ms.Tensor:
        return ops.exp(-ops.exp(-z))

    def _standard_icdf(self, p: ms.Tensor) -> ms.Tensor:
        return -ops.log(-log1p(p - 1))


class Cauchy(LocationScale):
    _standard_mean = math.nan
    _standard_variance = math.inf
    _standard_entropy = math.log(4 * math.pi)

    def _standard_sample(self, shape: tuple[int, ...]) -> ms.Tensor:
        return cauchy_like(ops.zeros(shape, self.loc.dtype))

    def _standard_log_prob(self, z: ms.Tensor) -> ms.Tensor:
        return -log1p(z**2) - math.log(math.pi)

    def _standard_cdf(self, z: ms.Tensor) -> ms.Tensor:
        return 0.5 + ops.atan(z) / math.pi

    def _standard_icdf(self, p: ms.Tensor) -> ms.Tensor:
        return ops.tan(math.pi * (p - 0.5))


class Uniform(LocationScale):
    _standard_mean = 0.5
    _standard_variance = 1 / 12
    _standard_entropy = 0.0
    _batched = ("low", "high", "loc", "scale")

    def __init__(self, low: Any, high: Any, validate_args: bool | None = None) -> None:
        self.low, self.high = broadcast_all(low, high)
        super().__init__(self.low, self.high - self.low)

    @property
    def mode(self) -> ms.Tensor:
        return self.low * math.nan

    def _standard_log_prob(self, z: ms.Tensor) -> ms.Tensor:
        return ops.where((z >= 0) & (z < 1), ops.zeros_like(z), -math.inf)

    def _standard_cdf(self, z: ms.Tensor) -> ms.Tensor:
        return ops.clamp(z, 0, 1)

    def _standard_icdf(self, p: ms.Tensor) -> ms.Tensor:
        return p


class Exponential(LocationScale):
    _standard_mean = 1.0
    _standard_variance = 1.0
    _standard_entropy = 1.0
    _batched = ("rate", "loc", "scale")

    def __init__(self, rate: Any, validate_args: bool | None = None) -> None:
        (self.rate,) = broadcast_all(rate)
        super().__init__(0.0, 1 / self.rate)

    def _standard_sample(self, shape: tuple[int, ...]) -> ms.Tensor:
        return exponential_like(ops.zeros(shape, self.rate.dtype))

    def _standard_log_prob(self, z: ms.Tensor) -> ms.Tensor:
        return -z

    def _standard_cdf(self, z: ms.Tensor) -> ms.Tensor:
        return -expm1(-z)

    def _standard_icdf(self, p: ms.Tensor) -> ms.Tensor:
        return -log1p(-p)


class LogNormal(Distribution):
    has_rsample = True
    _batched = ("loc", "scale")

    def __init__(self, loc: Any, scale: Any, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(self.loc.shape)

    @property
    def base_dist(self) -> Normal:
        return Normal(self.loc, self.scale)

    @property
    def mean(self) -> ms.Tensor:
        return ops.exp(self.loc + self.scale**2 / 2)

    @property
    def mode(self) -> ms.Tensor:
        return ops.exp(self.loc - self.scale**2)

    @property
    def variance(self) -> ms.Tensor:
        return expm1(self.scale**2) * self.mean**2

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        return ops.exp(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        return self.base_dist.log_prob(ops.log(value)) - ops.log(value)

    def cdf(self, value: ms.Tensor) -> ms.Tensor:
        return self.base_dist.cdf(ops.log(value))

    def icdf(self, value: ms.Tensor) -> ms.Tensor:
        return ops.exp(self.base_dist.icdf(value))

    def entropy(self) -> ms.Tensor:
        return self.base_dist.entropy() + self.loc
