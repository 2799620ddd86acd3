"""Distributions whose components are correlated, grouped or mixed."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

from ..math.linalg.decompositions import cholesky, inverse, transposed
from ..random.sampling import randn
from ..tensors.axes import broadcast_batches
from .base import Distribution, sum_last
from .discrete import Categorical
from .location_scale import LOG_SQRT_TWO_PI


def _apply(matrices: ms.Tensor, vectors: ms.Tensor) -> ms.Tensor:
    return (matrices * vectors.expand_dims(-2)).sum(-1)


def _diagonal_matrix(vectors: ms.Tensor) -> ms.Tensor:
    return vectors.expand_dims(-1) * ops.eye(vectors.shape[-1], dtype=vectors.dtype)


class MultivariateNormal(Distribution):
    has_rsample = True
    _batched = ("loc", "scale_tril")

    def __init__(
        self,
        loc: ms.Tensor,
        covariance_matrix: ms.Tensor | None = None,
        precision_matrix: ms.Tensor | None = None,
        scale_tril: ms.Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if sum(m is not None for m in (covariance_matrix, precision_matrix, scale_tril)) != 1:
            raise ValueError("give exactly one of covariance_matrix, precision_matrix, scale_tril")
        if precision_matrix is not None:
            covariance_matrix = inverse(precision_matrix)
        if scale_tril is None:
            scale_tril = cholesky(covariance_matrix)
        columns, self.scale_tril = broadcast_batches(loc.expand_dims(-1), scale_tril)
        self.loc = columns.squeeze(-1)
        super().__init__(self.loc.shape[:-1], self.loc.shape[-1:])

    @property
    def covariance_matrix(self) -> ms.Tensor:
        return self.scale_tril @ transposed(self.scale_tril)

    @property
    def precision_matrix(self) -> ms.Tensor:
        return inverse(self.covariance_matrix)

    @property
    def mean(self) -> ms.Tensor:
        return self.loc

    @property
    def mode(self) -> ms.Tensor:
        return self.loc

    @property
    def variance(self) -> ms.Tensor:
        return ops.square(self.scale_tril).sum(-1)

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        noise = randn(self._extended_shape(sample_shape), self.loc.dtype)
        return self.loc + _apply(self.scale_tril, noise)

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        z = _apply(inverse(ops.tril(self.scale_tril)), value - self.loc)
        return -ops.square(z).sum(-1) / 2 - self._log_area()

    def entropy(self) -> ms.Tensor:
        return self.event_shape[0] / 2 + self._log_area()

    def _log_area(self) -> ms.Tensor:
        return (ops.log(ops.diagonal(self.scale_tril, 0, -2, -1)) + LOG_SQRT_TWO_PI).sum(-1)


class LowRankMultivariateNormal(Distribution):
    """Its methods factorise only a matrix of the rank's size, so events can be long."""

    has_rsample = True
    _batched = ("loc", "cov_factor", "cov_diag")

    def __init__(
        self,
        loc: ms.Tensor,
        cov_factor: ms.Tensor,
        cov_diag: ms.Tensor,
        validate_args: bool | None = None,
    ) -> None:
        if cov_factor.shape[-2:-1] != loc.shape[-1:] or cov_diag.shape[-1:] != loc.shape[-1:]:
            raise ValueError("cov_factor needs a row, and cov_diag a value, for each one of loc")
        zeros = ops.zeros_like(loc + cov_diag + cov_factor[..., 0])
        self.loc, self.cov_diag = loc + zeros, cov_diag + zeros
        self.cov_factor = cov_factor + zeros.expand_dims(-1)
        super().__init__(zeros.shape[:-1], zeros.shape[-1:])

    @property
    def covariance_matrix(self) -> ms.Tensor:
        return _diagonal_matrix(self.cov_diag) + self.cov_factor @ transposed(self.cov_factor)

    @property
    def precision_matrix(self) -> ms.Tensor:
        correction = self.precision_correction()
        return _diagonal_matrix(1 / self.cov_diag) - transposed(correction) @ correction

    @property
    def scale_tril(self) -> ms.Tensor:
        return cholesky(self.covariance_matrix)

    @property
    def mean(self) -> ms.Tensor:
        return self.loc

    @property
    def mode(self) -> ms.Tensor:
        return self.loc

    @property
    def variance(self) -> ms.Tensor:
        return self.cov_diag + ops.square(self.cov_factor).sum(-1)

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        shape = self._extended_shape(sample_shape)
        shared = randn(shape[:-1] + self.cov_factor.shape[-1:], self.loc.dtype)
        own = randn(shape, self.loc.dtype)
        return self.loc + _apply(self.cov_factor, shared) + ops.sqrt(self.cov_diag) * own

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        offset = value - self.loc
        explained = ops.square(_apply(self.precision_correction(), offset)).sum(-1)
        return (explained - (ops.square(offset) / self.cov_diag).sum(-1)) / 2 - self._log_area()

    def entropy(self) -> ms.Tensor:
        return self.event_shape[0] / 2 + self._log_area()

    def precision_correction(self) -> ms.Tensor:
        """C, for which the precision is `diag(1 / cov_diag) - C.T @ C`: Woodbury's identity."""
        return inverse(self._core_tril()) @ self._weighted_factor()

    def _weighted_factor(self) -> ms.Tensor:
        return transposed(self.cov_factor) / self.cov_diag.expand_dims(-2)

    def _core_tril(self) -> ms.Tensor:
        identity = ops.eye(self.cov_factor.shape[-1], dtype=self.loc.dtype)
        return cholesky(identity + self._weighted_factor() @ self.cov_factor)

    def _log_area(self) -> ms.Tensor:
        core = ops.log(ops.diagonal(self._core_tril(), 0, -2, -1)).sum(-1)
        return core + (ops.log(self.cov_diag) / 2 + LOG_SQRT_TWO_PI).sum(-1)


class Independent(Distribution):
    """Treats the last batch axes of a distribution as one event."""

    def __init__(
        self,
        base_distribution: Any,
        reinterpreted_batch_ndims: int,
        validate_args: bool | None = None,
    ) -> None:
        batch = base_distribution.batch_shape
        split = len(batch) - reinterpreted_batch_ndims
        if split < 0:
            raise ValueError(f"a batch of shape {batch} has too few axes to reinterpret")
        super().__init__(batch[:split], batch[split:] + base_distribution.event_shape)
        self.base_dist = base_distribution
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims
        self.has_rsample = base_distribution.has_rsample

    @property
    def mean(self) -> ms.Tensor:
        return self.base_dist.mean

    @property
    def mode(self) -> ms.Tensor:
        return self.base_dist.mode

    @property
    def variance(self) -> ms.Tensor:
        return self.base_dist.variance

    def sample(self, sample_shape: Any = ()) -> ms.Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        return sum_last(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def entropy(self) -> ms.Tensor:
        return sum_last(self.base_dist.entropy(), self.reinterpreted_batch_ndims)

    def expand(self, batch_shape: Any) -> Distribution:
        count = self.reinterpreted_batch_ndims
        base = self.base_dist.expand(tuple(batch_shape) + self.event_shape[:count])
        return Independent(base, count)


class MixtureSameFamily(Distribution):
    """Mixes the last batch axis of `component_distribution`."""

    def __init__(
        self,
        mixture_distribution: Categorical,
        component_distribution: Distribution,
        validate_args: bool | None = None,
    ) -> None:
        self.mixture_distribution = mixture_distribution
        self.component_distribution = component_distribution
        event_shape = component_distribution.event_shape
        super().__init__(component_distribution.batch_shape[:-1], event_shape)
        self._axis = -1 - len(event_shape)

    def _weighted_sum(self, weights: ms.Tensor, components: ms.Tensor) -> ms.Tensor:
        weights = weights.reshape(weights.shape + (1,) * len(self.event_shape))
        return (weights * components).sum(self._axis)

    @property
    def mean(self) -> ms.Tensor:
        return self._weighted_sum(self.mixture_distribution.probs, self.component_distribution.mean)

    @property
    def variance(self) -> ms.Tensor:
        components = self.component_distribution
        spread = components.variance + (components.mean - self.mean.expand_dims(self._axis)) ** 2
        return self._weighted_sum(self.mixture_distribution.probs, spread)

    def sample(self, sample_shape: Any = ()) -> ms.Tensor:
        chosen = self.mixture_distribution.expand(self.batch_shape).sample(sample_shape)
        classes = ops.arange(self.component_distribution.batch_shape[-1])
        components = self.component_distribution.sample(sample_shape)
        return self._weighted_sum(chosen.expand_dims(-1) == classes, components)

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        components = self.component_distribution.log_prob(value.expand_dims(self._axis))
        return ops.logsumexp(components + self.mixture_distribution.logits, -1)
