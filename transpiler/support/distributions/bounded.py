"""Distributions with a bound, whose samples are a function of a simpler one's."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.dtypes import finfo
from ..math.elementwise import expm1, log1p
from ..random.sampling import exponential_like, rand
from .base import Distribution, broadcast_all, softplus
from .location_scale import EULER, Cauchy, Normal
from .multivariate import Independent


class Folded(Distribution):
    """The absolute value of a sample of `_whole`, which is centred on 0."""

    has_rsample = True
    _batched = ("scale",)
    _whole: Any

    def __init__(self, scale: Any, validate_args: bool | None = None) -> None:
        (self.scale,) = broadcast_all(scale)
        super().__init__(self.scale.shape)

    @property
    def base_dist(self) -> Any:
        return self._whole(0.0, self.scale)

    @property
    def mode(self) -> ms.Tensor:
        return ops.zeros_like(self.scale)

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        return ops.abs(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Any) -> ms.Tensor:
        value, _ = broadcast_all(value, self.scale)
        return ops.where(value >= 0, self.base_dist.log_prob(value) + math.log(2), -math.inf)

    def cdf(self, value: Any) -> ms.Tensor:
        return 2 * self.base_dist.cdf(value) - 1

    def icdf(self, value: ms.Tensor) -> ms.Tensor:
        return self.base_dist.icdf(0.5 + value / 2)

    def entropy(self) -> ms.Tensor:
        return self.base_dist.entropy() - math.log(2)


class HalfNormal(Folded):
    _whole = Normal

    @property
    def mean(self) -> ms.Tensor:
        return self.scale * math.sqrt(2 / math.pi)

    @property
    def variance(self) -> ms.Tensor:
        return self.scale**2 - self.mean**2


class HalfCauchy(Folded):
    _whole = Cauchy

    @property
    def mean(self) -> ms.Tensor:
        return ops.zeros_like(self.scale) + math.inf

    @property
    def variance(self) -> ms.Tensor:
        return self.mean


class Lifetime(Distribution):
    """A subclass maps a value to its cumulative hazard, which is exponential, and back."""

    has_rsample = True
    scale: ms.Tensor

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        zeros = ops.zeros(self._extended_shape(sample_shape), self.scale.dtype)
        return self._from_hazard(exponential_like(zeros))

    def cdf(self, value: Any) -> ms.Tensor:
        return -expm1(-self._hazard(value))

    def icdf(self, value: ms.Tensor) -> ms.Tensor:
        return self._from_hazard(-log1p(-value))

    def _hazard(self, value: Any) -> ms.Tensor:
        raise self._missing("cdf")

    def _from_hazard(self, hazard: ms.Tensor) -> ms.Tensor:
        raise self._missing("icdf")


class Weibull(Lifetime):
    _batched = ("scale", "concentration")

    def __init__(self, scale: Any, concentration: Any, validate_args: bool | None = None) -> None:
        self.scale, self.concentration = broadcast_all(scale, concentration)
        super().__init__(self.scale.shape)

    def _moment(self, order: int) -> ms.Tensor:
        return self.scale**order * ops.exp(ops.lgamma(1 + order / self.concentration))

    @property
    def mean(self) -> ms.Tensor:
        return self._moment(1)

    @property
    def mode(self) -> ms.Tensor:
        return self._from_hazard(1 - 1 / self.concentration)

    @property
    def variance(self) -> ms.Tensor:
        return self._moment(2) - self.mean**2

    def log_prob(self, value: Any) -> ms.Tensor:
        k = self.concentration
        return ops.log(k / self.scale) + (k - 1) * ops.log(value / self.scale) - self._hazard(value)

    def entropy(self) -> ms.Tensor:
        return 1 + EULER - EULER / self.concentration + ops.log(self.scale / self.concentration)

    def _hazard(self, value: Any) -> ms.Tensor:
        return (value / self.scale) ** self.concentration

    def _from_hazard(self, hazard: ms.Tensor) -> ms.Tensor:
        return self.scale * hazard ** (1 / self.concentration)


class Pareto(Lifetime):
    _batched = ("scale", "alpha")

    def __init__(self, scale: Any, alpha: Any, validate_args: bool | None = None) -> None:
        self.scale, self.alpha = broadcast_all(scale, alpha)
        super().__init__(self.scale.shape)

    @property
    def mean(self) -> ms.Tensor:
        alpha = ops.where(self.alpha < 1, 1, self.alpha)
        return self.scale * alpha / (alpha - 1)

    @property
    def mode(self) -> ms.Tensor:
        return self.scale

    @property
    def variance(self) -> ms.Tensor:
        alpha = ops.where(self.alpha < 2, 2, self.alpha)
        return (self.scale / (alpha - 1)) ** 2 * alpha / (alpha - 2)

    def log_prob(self, value: Any) -> ms.Tensor:
        return ops.log(self.alpha / value) - self._hazard(value)

    def entropy(self) -> ms.Tensor:
        return 1 + 1 / self.alpha + ops.log(self.scale / self.alpha)

    def _hazard(self, value: Any) -> ms.Tensor:
        return self.alpha * ops.log(value / self.scale)

    def _from_hazard(self, hazard: ms.Tensor) -> ms.Tensor:
        return self.scale * ops.exp(hazard / self.alpha)


class Kumaraswamy(Distribution):
    has_rsample = True
    _batched = ("concentration1", "concentration0")

    def __init__(
        self, concentration1: Any, concentration0: Any, validate_args: bool | None = None
    ) -> None:
        self.concentration1, self.concentration0 = broadcast_all(concentration1, concentration0)
        super().__init__(self.concentration1.shape)

    def _moment(self, order: int) -> ms.Tensor:
        power, b = order / self.concentration1, self.concentration0
        return ops.exp(ops.lgamma(1 + power) + ops.lgamma(1 + b) - ops.lgamma(1 + power + b))

    @property
    def mean(self) -> ms.Tensor:
        return self._moment(1)

    @property
    def variance(self) -> ms.Tensor:
        return self._moment(2) - self.mean**2

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        units = rand(self._extended_shape(sample_shape), self.concentration1.dtype)
        return self._with_mass_above(units)

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        a, b = self.concentration1, self.concentration0
        return ops.log(a * b) + (a - 1) * ops.log(value) + (b - 1) * log1p(-(value**a))

    def cdf(self, value: ms.Tensor) -> ms.Tensor:
        return 1 - (1 - value**self.concentration1) ** self.concentration0

    def icdf(self, value: ms.Tensor) -> ms.Tensor:
        return self._with_mass_above(1 - value)

    def _with_mass_above(self, mass: ms.Tensor) -> ms.Tensor:
        return (1 - mass ** (1 / self.concentration0)) ** (1 / self.concentration1)

    def entropy(self) -> ms.Tensor:
        a, b = self.concentration1, self.concentration0
        return 1 - 1 / b + (1 - 1 / a) * (ops.digamma(b + 1) + EULER) - ops.log(a * b)


class LogisticNormal(Distribution):
    """Each normal value sets the share that its class takes of what the earlier ones left."""

    has_rsample = True
    _batched = ("loc", "scale")

    def __init__(self, loc: Any, scale: Any, validate_args: bool | None = None) -> None:
        self.loc, self.scale = (x if x.ndim else x.reshape(1) for x in broadcast_all(loc, scale))
        super().__init__(self.loc.shape[:-1], (self.loc.shape[-1] + 1,))

    @property
    def base_dist(self) -> Independent:
        return Independent(Normal(self.loc, self.scale), 1)

    def _even_odds(self) -> ms.Tensor:
        """The log odds at which all classes get the same."""
        return -ops.log(ops.arange(self.loc.shape[-1], 0, -1).astype(self.loc.dtype))

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        odds = self.base_dist.rsample(sample_shape) + self._even_odds()
        limits = finfo(odds.dtype)
        shares = ops.clamp(ops.sigmoid(odds), limits.tiny, 1 - limits.eps)
        left = ops.exp(ops.cumsum(log1p(-shares), odds.ndim - 1))
        whole = ops.ones_like(odds[..., :1])
        return ops.cat((shares, whole), -1) * ops.cat((whole, left), -1)

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        taken = value[..., :-1]
        left = ops.clamp(1 - ops.cumsum(taken, value.ndim - 1), min=finfo(value.dtype).tiny)
        odds = ops.log(taken) - ops.log(left)
        stretch = (ops.log(taken) - softplus(odds)).sum(-1)
        return self.base_dist.log_prob(odds - self._even_odds()) - stretch
