"""The gamma distribution, and those that are sampled through it."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.dtypes import finfo
from ..core.engine import first_order_only
from ..math.elementwise import log1p, xlogy
from ..random import draws
from ..random.sampling import randn
from ..tensors.joining import stack
from .base import Distribution, broadcast_all
from .location_scale import LocationScale

_RELATIVE_STEP = 1e-5


def _standard_gamma(concentration: ms.Tensor, shape: tuple[int, ...]) -> ms.Tensor:
    """Samples at rate 1. Their gradient is the movement that keeps each at its quantile."""
    alpha = ops.stop_gradient(concentration).double().broadcast_to(shape)
    z = ops.clamp(draws.gamma(alpha), min=finfo(concentration.dtype).tiny)
    step = alpha * _RELATIVE_STEP
    cdf_slope = (ops.igamma(alpha + step, z) - ops.igamma(alpha - step, z)) / (2 * step)
    density = ops.exp((alpha - 1) * ops.log(z) - z - ops.lgamma(alpha))
    change = first_order_only(concentration, "a gamma sample") - alpha
    return (z - cdf_slope / density * change).astype(concentration.dtype)


def log_beta(concentration: ms.Tensor) -> ms.Tensor:
    """The logarithm of the beta function of the last axis."""
    return ops.lgamma(concentration).sum(-1) - ops.lgamma(concentration.sum(-1))


class Gamma(Distribution):
    has_rsample = True
    _batched = ("concentration", "rate")

    def __init__(self, concentration: Any, rate: Any, validate_args: bool | None = None) -> None:
        self.concentration, self.rate = broadcast_all(concentration, rate)
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> ms.Tensor:
        return self.concentration / self.rate

    @property
    def mode(self) -> ms.Tensor:
        return ops.clamp(self.concentration - 1, min=0) / self.rate

    @property
    def variance(self) -> ms.Tensor:
        return self.mean / self.rate

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        return _standard_gamma(self.concentration, self._extended_shape(sample_shape)) / self.rate

    def log_prob(self, value: Any) -> ms.Tensor:
        alpha, z = self.concentration, self.rate * value
        return xlogy(alpha - 1, z) - z - ops.lgamma(alpha) + ops.log(self.rate)

    def cdf(self, value: Any) -> ms.Tensor:
        return ops.igamma(self.concentration, self.rate * value)

    def entropy(self) -> ms.Tensor:
        alpha = self.concentration
        return alpha + ops.lgamma(alpha) + (1 - alpha) * ops.digamma(alpha) - ops.log(self.rate)


class Chi2(Gamma):
    def __init__(self, df: Any, validate_args: bool | None = None) -> None:
        super().__init__(df / 2, 0.5)

    @property
    def df(self) -> ms.Tensor:
        return self.concentration * 2


class Dirichlet(Distribution):
    has_rsample = True
    _batched = ("concentration",)

    def __init__(self, concentration: ms.Tensor, validate_args: bool | None = None) -> None:
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:])

    @property
    def mean(self) -> ms.Tensor:
        return self.concentration / self.concentration.sum(-1, True)

    @property
    def variance(self) -> ms.Tensor:
        return self.mean * (1 - self.mean) / (self.concentration.sum(-1, True) + 1)

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        weights = _standard_gamma(self.concentration.double(), self._extended_shape(sample_shape))
        shares = (weights / weights.sum(-1, True)).astype(self.concentration.dtype)
        limits = finfo(shares.dtype)
        return ops.clamp(shares, limits.tiny, 1 - limits.eps / 2)

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        return xlogy(self.concentration - 1, value).sum(-1) - log_beta(self.concentration)

    def expected_log(self) -> ms.Tensor:
        return ops.digamma(self.concentration) - ops.digamma(self.concentration.sum(-1, True))

    def entropy(self) -> ms.Tensor:
        alpha = self.concentration
        return log_beta(alpha) - ((alpha - 1) * self.expected_log()).sum(-1)


class Beta(Distribution):
    has_rsample = True
    _batched = ("concentration1", "concentration0")

    def __init__(
        self, concentration1: Any, concentration0: Any, validate_args: bool | None = None
    ) -> None:
        self.concentration1, self.concentration0 = broadcast_all(concentration1, concentration0)
        super().__init__(self.concentration1.shape)

    @property
    def dirichlet(self) -> Dirichlet:
        return Dirichlet(stack((self.concentration1, self.concentration0), -1))

    @property
    def mean(self) -> ms.Tensor:
        return self.dirichlet.mean[..., 0]

    @property
    def variance(self) -> ms.Tensor:
        return self.dirichlet.variance[..., 0]

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        return self.dirichlet.rsample(sample_shape)[..., 0]

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        return self.dirichlet.log_prob(ops.stack((value, 1 - value), -1))

    def entropy(self) -> ms.Tensor:
        return self.dirichlet.entropy()


class StudentT(LocationScale):
    _batched = ("df", "loc", "scale")

    def __init__(
        self, df: Any, loc: Any = 0.0, scale: Any = 1.0, validate_args: bool | None = None
    ) -> None:
        self.df, loc, scale = broadcast_all(df, loc, scale)
        super().__init__(loc, scale)

    @property
    def _standard_mean(self) -> ms.Tensor:
        return ops.where(self.df > 1, ops.zeros_like(self.df), math.nan)

    @property
    def _standard_variance(self) -> ms.Tensor:
        return ops.where(self.df > 2, self.df / (self.df - 2), math.inf) + self._standard_mean

    @property
    def _standard_entropy(self) -> ms.Tensor:
        half = self.df / 2
        return (half + 0.5) * (ops.digamma(half + 0.5) - ops.digamma(half)) + self._log_area()

    def _log_area(self) -> ms.Tensor:
        half = self.df / 2
        return ops.log(math.pi * self.df) / 2 + ops.lgamma(half) - ops.lgamma(half + 0.5)

    def _standard_sample(self, shape: tuple[int, ...]) -> ms.Tensor:
        half = self.df / 2
        return randn(shape, half.dtype) * ops.sqrt(half / _standard_gamma(half, shape))

    def _standard_log_prob(self, z: ms.Tensor) -> ms.Tensor:
        return -(self.df + 1) / 2 * log1p(z**2 / self.df) - self._log_area()
