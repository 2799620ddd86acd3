"""Distributions that count the outcomes of repeated trials."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.dtypes import finfo
from ..math.elementwise import log1p, xlog1py
from ..random import draws
from ..random.sampling import poisson, rand
from .base import broadcast_all, fine_softplus
from .discrete import ManyOutcomes, TwoOutcomes


def _log_factorial(count: ms.Tensor) -> ms.Tensor:
    return ops.lgamma(count + 1)


class RepeatedTrials(TwoOutcomes):
    _batched = ("total_count", "probs", "logits")

    def __init__(
        self,
        total_count: Any,
        probs: Any = None,
        logits: Any = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(probs, logits)
        dtype = self.probs.dtype
        if isinstance(total_count, ms.Tensor):
            total_count = total_count.astype(dtype)
        self.total_count, self.probs, self.logits = broadcast_all(
            total_count, self.probs, self.logits
        )
        self._batch_shape = self.probs.shape

    def _log_chance(self, successes: ms.Tensor, failures: ms.Tensor) -> ms.Tensor:
        """Of one particular order of the outcomes."""
        return -successes * fine_softplus(-self.logits) - failures * fine_softplus(self.logits)


class Binomial(RepeatedTrials):
    has_enumerate_support = True

    def __init__(
        self,
        total_count: Any = 1,
        probs: Any = None,
        logits: Any = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(total_count, probs, logits)

    @property
    def mean(self) -> ms.Tensor:
        return self.total_count * self.probs

    @property
    def mode(self) -> ms.Tensor:
        return ops.minimum(ops.floor((self.total_count + 1) * self.probs), self.total_count)

    @property
    def variance(self) -> ms.Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Any = ()) -> ms.Tensor:
        shape = self._extended_shape(sample_shape)
        return draws.binomial(self.total_count.broadcast_to(shape), self.probs.broadcast_to(shape))

    def log_prob(self, value: Any) -> ms.Tensor:
        value, total = broadcast_all(value, self.total_count)
        orders = _log_factorial(total) - _log_factorial(value) - _log_factorial(total - value)
        return orders + self._log_chance(value, total - value)

    def enumerate_support(self, expand: bool = True) -> ms.Tensor:
        most = int(self.total_count.max())
        if (self.total_count != most).any():
            raise NotImplementedError("the whole batch must have one total_count")
        counts = ops.arange(most + 1).astype(self.probs.dtype)
        counts = counts.reshape((-1,) + (1,) * len(self.batch_shape))
        return counts.broadcast_to((most + 1, *self.batch_shape)) if expand else counts

    def entropy(self) -> ms.Tensor:
        log_probs = self.log_prob(self.enumerate_support(False))
        return -(log_probs * ops.exp(log_probs)).sum(0)


class NegativeBinomial(RepeatedTrials):
    """The successes that come before `total_count` failures."""

    @property
    def mean(self) -> ms.Tensor:
        return self.total_count * ops.exp(self.logits)

    @property
    def mode(self) -> ms.Tensor:
        return ops.clamp(ops.floor((self.total_count - 1) * ops.exp(self.logits)), min=0)

    @property
    def variance(self) -> ms.Tensor:
        return self.mean * (1 + ops.exp(self.logits))

    def sample(self, sample_shape: Any = ()) -> ms.Tensor:
        failures = self.total_count.broadcast_to(self._extended_shape(sample_shape))
        rates = draws.gamma(failures) / ops.exp(-self.logits)
        return poisson(ops.clamp(rates, min=finfo(rates.dtype).tiny))

    def log_prob(self, value: Any) -> ms.Tensor:
        value, failures = broadcast_all(value, self.total_count)
        # No trials at all have one order, as one failure alone does.
        ends = ops.where(value + failures == 0, ops.ones_like(failures), failures)
        orders = ops.lgamma(value + ends) - ops.lgamma(ends) - _log_factorial(value)
        return orders + self._log_chance(value, failures)


class Geometric(TwoOutcomes):
    """The failures that come before the first success."""

    @property
    def mean(self) -> ms.Tensor:
        return 1 / self.probs - 1

    @property
    def mode(self) -> ms.Tensor:
        return ops.zeros_like(self.probs)

    @property
    def variance(self) -> ms.Tensor:
        return self.mean / self.probs

    def sample(self, sample_shape: Any = ()) -> ms.Tensor:
        units = rand(self._extended_shape(sample_shape), self.probs.dtype)
        units = ops.clamp(units, min=finfo(units.dtype).tiny)
        return ops.stop_gradient(ops.floor(ops.log(units) / log1p(-self.probs)))

    def log_prob(self, value: Any) -> ms.Tensor:
        return xlog1py(value, -self.probs) + ops.log(self.probs)

    def entropy(self) -> ms.Tensor:
        return fine_softplus(-self.logits) + self.mean * fine_softplus(self.logits)


class Multinomial(ManyOutcomes):
    def __init__(
        self,
        total_count: int = 1,
        probs: Any = None,
        logits: Any = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError("total_count must be one int for the whole batch")
        super().__init__(probs, logits)
        self.total_count = total_count

    @property
    def mean(self) -> ms.Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> ms.Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Any = ()) -> ms.Tensor:
        classes = self._draw((self.total_count, *sample_shape)).reshape(self.total_count, -1).T
        counts = ops.zeros((classes.shape[0], *self.event_shape), ms.int32)
        counts = ops.tensor_scatter_elements(
            counts, classes, ops.ones(classes.shape, ms.int32), 1, "add"
        )
        return counts.reshape(self._extended_shape(sample_shape)).astype(self.probs.dtype)

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        value, logits = broadcast_all(value, self.logits)
        terms = value * ops.where((value == 0) & ops.isinf(logits), 0, logits)
        return _log_factorial(value.sum(-1)) + (terms - _log_factorial(value)).sum(-1)

    def entropy(self) -> ms.Tensor:
        each = Binomial(self.total_count, self.probs)
        counts = each.enumerate_support(False)
        repeats = (ops.exp(each.log_prob(counts)) * _log_factorial(counts)).sum((0, -1))
        return self.total_count * super().entropy() + repeats - _log_factorial(counts.max())
