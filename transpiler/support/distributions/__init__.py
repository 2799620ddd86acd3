"""Probability distributions. They are plain objects, so they belong in PyNative code."""

from .base import Distribution, broadcast_all, clamp_probs
from .discrete import (
    Bernoulli,
    Categorical,
    OneHotCategorical,
    OneHotCategoricalStraightThrough,
    Poisson,
    RelaxedBernoulli,
    RelaxedOneHotCategorical,
)
from .divergence import kl_divergence
from .gamma_family import Beta, Dirichlet, Gamma, StudentT
from .location_scale import Cauchy, Exponential, Gumbel, Laplace, LogNormal, Normal, Uniform
from .multivariate import Independent, MixtureSameFamily, MultivariateNormal
from .transforms import (
    AffineTransform,
    ExpTransform,
    SigmoidTransform,
    TanhTransform,
    Transform,
    TransformedDistribution,
)

__all__ = [
    "AffineTransform",
    "Bernoulli",
    "Beta",
    "Categorical",
    "Cauchy",
    "Dirichlet",
    "Distribution",
    "ExpTransform",
    "Exponential",
    "Gamma",
    "Gumbel",
    "Independent",
    "Laplace",
    "LogNormal",
    "MixtureSameFamily",
    "MultivariateNormal",
    "Normal",
    "OneHotCategorical",
    "OneHotCategoricalStraightThrough",
    "Poisson",
    "RelaxedBernoulli",
    "RelaxedOneHotCategorical",
    "SigmoidTransform",
    "StudentT",
    "TanhTransform",
    "Transform",
    "TransformedDistribution",
    "Uniform",
    "broadcast_all",
    "clamp_probs",
    "kl_divergence",
]
