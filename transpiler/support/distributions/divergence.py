"""The Kullback-Leibler divergence between two distributions of one family."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import mindspore as ms
from mindspore import ops

from ..math.elementwise import log1p
from .base import Distribution, sum_last
from .bounded import HalfCauchy, HalfNormal, LogisticNormal, Pareto
from .counts import Binomial, Geometric
from .discrete import Bernoulli, Categorical, OneHotCategorical, Poisson
from .gamma_family import Beta, Dirichlet, Gamma, log_beta
from .location_scale import Cauchy, Exponential, Laplace, LogNormal, Normal, Uniform
from .multivariate import Independent, LowRankMultivariateNormal, MultivariateNormal


def kl_divergence(p: Distribution, q: Distribution) -> ms.Tensor:
    for family, formula in _FORMULAS.items():
        if isinstance(p, family) and isinstance(q, family):
            return formula(p, q)
    raise NotImplementedError(f"no KL divergence from {type(p).__name__} to {type(q).__name__}")


def _normal(p: Any, q: Any) -> ms.Tensor:
    ratio = p.scale / q.scale
    return (ratio**2 + ((p.loc - q.loc) / q.scale) ** 2 - 1) / 2 - ops.log(ratio)


def _laplace(p: Laplace, q: Laplace) -> ms.Tensor:
    ratio, distance = p.scale / q.scale, ops.abs(p.loc - q.loc)
    return ratio * ops.exp(-distance / p.scale) + distance / q.scale - ops.log(ratio) - 1


def _cauchy(p: Cauchy, q: Cauchy) -> ms.Tensor:
    return log1p(((p.scale - q.scale) ** 2 + (p.loc - q.loc) ** 2) / (4 * p.scale * q.scale))


def _pareto(p: Pareto, q: Pareto) -> ms.Tensor:
    ratio = q.alpha / p.alpha
    finite = q.alpha * ops.log(p.scale / q.scale) + ratio - ops.log(ratio) - 1
    return ops.where(p.scale < q.scale, math.inf, finite)


def _uniform(p: Uniform, q: Uniform) -> ms.Tensor:
    return ops.where((p.low < q.low) | (p.high > q.high), math.inf, ops.log(q.scale / p.scale))


def _exponential(p: Exponential, q: Exponential) -> ms.Tensor:
    return q.rate / p.rate - ops.log(q.rate / p.rate) - 1


def _gamma(p: Gamma, q: Gamma) -> ms.Tensor:
    a, b, ratio = p.concentration, q.concentration, q.rate / p.rate
    shapes = (a - b) * ops.digamma(a) - ops.lgamma(a) + ops.lgamma(b)
    return shapes + a * (ratio - 1) - b * ops.log(ratio)


def _dirichlet(p: Dirichlet, q: Dirichlet) -> ms.Tensor:
    a, b = p.concentration, q.concentration
    return ((a - b) * p.expected_log()).sum(-1) - log_beta(a) + log_beta(b)


def _bernoulli(p: Bernoulli, q: Bernoulli) -> ms.Tensor:
    impossible = ((q.probs == 0) & (p.probs != 0)) | ((q.probs == 1) & (p.probs != 1))
    return ops.where(impossible, math.inf, -p.entropy() - q.log_prob(p.probs))


def _categorical(p: Any, q: Any) -> ms.Tensor:
    log_ratio = ops.where(q.probs == 0, math.inf, p.logits - q.logits)
    return (p.probs * ops.where(p.probs == 0, 0, log_ratio)).sum(-1)


def _poisson(p: Poisson, q: Poisson) -> ms.Tensor:
    return p.rate * ops.log(p.rate / q.rate) + q.rate - p.rate


def _trial(p: Any, q: Any) -> ms.Tensor:
    return p.probs * (p.logits - q.logits) + log1p(-p.probs) - log1p(-q.probs)


def _binomial(p: Binomial, q: Binomial) -> ms.Tensor:
    if (p.total_count < q.total_count).any():
        raise NotImplementedError("no KL divergence to a Binomial with a larger total_count")
    return ops.where(p.total_count > q.total_count, math.inf, p.total_count * _trial(p, q))


def _geometric(p: Geometric, q: Geometric) -> ms.Tensor:
    return -p.entropy() - q.log_prob(p.mean)


def _low_rank(p: LowRankMultivariateNormal, q: LowRankMultivariateNormal) -> ms.Tensor:
    correction = q.precision_correction()
    shared = ops.square(correction @ p.cov_factor).sum((-2, -1))
    own = p.variance / q.cov_diag - ops.square(correction).sum(-2) * p.cov_diag
    return (own.sum(-1) - shared) / 2 - q.log_prob(p.loc) - p.entropy()


def _of_bases(p: Any, q: Any) -> ms.Tensor:
    return kl_divergence(p.base_dist, q.base_dist)


def _multivariate_normal(p: Any, q: Any) -> ms.Tensor:
    spread = (q.precision_matrix * p.covariance_matrix).sum((-2, -1))
    return spread / 2 - q.log_prob(p.loc) - p.entropy()


def _independent(p: Independent, q: Independent) -> ms.Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("no KL divergence between events of different ranks")
    return sum_last(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


_FORMULAS: dict[type | tuple[type, ...], Callable[[Any, Any], ms.Tensor]] = {
    Normal: _normal,
    LogNormal: _normal,
    Laplace: _laplace,
    Uniform: _uniform,
    Exponential: _exponential,
    Gamma: _gamma,
    Dirichlet: _dirichlet,
    Beta: lambda p, q: _dirichlet(p.dirichlet, q.dirichlet),
    Bernoulli: _bernoulli,
    Categorical: _categorical,
    OneHotCategorical: _categorical,
    Poisson: _poisson,
    Binomial: _binomial,
    Geometric: _geometric,
    Cauchy: _cauchy,
    Pareto: _pareto,
    HalfNormal: _of_bases,
    HalfCauchy: _of_bases,
    LogisticNormal: _of_bases,
    LowRankMultivariateNormal: _low_rank,
    (MultivariateNormal, LowRankMultivariateNormal): _multivariate_normal,
    Independent: _independent,
}
