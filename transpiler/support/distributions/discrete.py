"""Distributions over classes and counts, and their continuous relaxations."""

from __future__ import annotations

import math
from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.arguments import as_floating
from ..core.dtypes import finfo
from ..math.elementwise import xlogy
from ..nn.functions.activations import softmax_along
from ..random.sampling import bernoulli, multinomial, poisson, rand
from .base import Distribution, broadcast_all, clamp_probs, log_odds, softplus


def _check_one_of(probs: Any, logits: Any) -> None:
    if (probs is None) == (logits is None):
        raise ValueError("give exactly one of probs and logits")


class TwoOutcomes(Distribution):
    _batched: tuple[str, ...] = ("probs", "logits")

    def __init__(
        self, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        _check_one_of(probs, logits)
        (given,) = broadcast_all(logits if probs is None else probs)
        self.probs = ops.sigmoid(given) if probs is None else given
        self.logits = given if probs is None else log_odds(given)
        super().__init__(given.shape)


class Bernoulli(TwoOutcomes):
    @property
    def mean(self) -> ms.Tensor:
        return self.probs

    @property
    def mode(self) -> ms.Tensor:
        rounded = (self.probs > 0.5).astype(self.probs.dtype)
        return ops.where(self.probs == 0.5, float("nan"), rounded)

    @property
    def variance(self) -> ms.Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Any = ()) -> ms.Tensor:
        return bernoulli(self.probs.broadcast_to(self._extended_shape(sample_shape)))

    def log_prob(self, value: Any) -> ms.Tensor:
        return self.logits * value - softplus(self.logits)

    def entropy(self) -> ms.Tensor:
        return -self.log_prob(self.probs)


class RelaxedBernoulli(TwoOutcomes):
    has_rsample = True

    def __init__(
        self,
        temperature: Any,
        probs: Any = None,
        logits: Any = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(probs, logits)
        (self.temperature,) = broadcast_all(temperature)

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        noise = log_odds(rand(self._extended_shape(sample_shape), self.logits.dtype))
        return clamp_probs(ops.sigmoid((self.logits + noise) / self.temperature))

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        odds = log_odds(value)
        noise = self.logits - odds * self.temperature
        stretch = ops.log(self.temperature) + softplus(odds) + softplus(-odds)
        return noise - 2 * softplus(noise) + stretch


class ManyOutcomes(Distribution):
    """The classes run along the last axis. A sample is a vector over them."""

    _batched = ("probs", "logits")

    def __init__(
        self, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        _check_one_of(probs, logits)
        if probs is None:
            self.logits = logits - ops.logsumexp(logits, -1, True)
            self.probs = ops.exp(self.logits)
        else:
            self.probs = probs / probs.sum(-1, True)
            self.logits = ops.log(clamp_probs(self.probs))
        super().__init__(self.probs.shape[:-1], self.probs.shape[-1:])

    def _draw(self, sample_shape: Any) -> ms.Tensor:
        rows = self.probs.reshape(-1, self.probs.shape[-1])
        drawn = multinomial(rows, math.prod(sample_shape), True)
        return drawn.T.reshape(tuple(sample_shape) + self.batch_shape)

    def _one_hot(self, classes: ms.Tensor) -> ms.Tensor:
        return classes.expand_dims(-1) == ops.arange(self.probs.shape[-1])

    def entropy(self) -> ms.Tensor:
        return -(self.probs * ops.clamp(self.logits, min=finfo(self.logits.dtype).min)).sum(-1)


class Categorical(ManyOutcomes):
    def __init__(
        self, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        super().__init__(probs, logits)
        self._event_shape = ()

    @property
    def mode(self) -> ms.Tensor:
        return ops.argmax(self.probs, -1)

    def sample(self, sample_shape: Any = ()) -> ms.Tensor:
        return self._draw(sample_shape)

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        return ops.where(self._one_hot(value.long()), self.logits, 0).sum(-1)


class OneHotCategorical(ManyOutcomes):
    @property
    def mean(self) -> ms.Tensor:
        return self.probs

    @property
    def mode(self) -> ms.Tensor:
        return self._one_hot(ops.argmax(self.probs, -1)).astype(self.probs.dtype)

    @property
    def variance(self) -> ms.Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Any = ()) -> ms.Tensor:
        return self._one_hot(self._draw(sample_shape)).astype(self.probs.dtype)

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        return ops.where(self._one_hot(ops.argmax(value, -1)), self.logits, 0).sum(-1)


class OneHotCategoricalStraightThrough(OneHotCategorical):
    has_rsample = True

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        return self.sample(sample_shape) + (self.probs - ops.stop_gradient(self.probs))


class RelaxedOneHotCategorical(ManyOutcomes):
    has_rsample = True

    def __init__(
        self,
        temperature: Any,
        probs: Any = None,
        logits: Any = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(probs, logits)
        (self.temperature,) = broadcast_all(temperature)

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        units = clamp_probs(rand(self._extended_shape(sample_shape), self.logits.dtype))
        return softmax_along((self.logits - ops.log(-ops.log(units))) / self.temperature, -1)

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        classes = ops.full_like(self.temperature, self.probs.shape[-1])
        scores = self.logits - ops.log(value) * self.temperature
        terms = scores - ops.logsumexp(scores, -1, True) - ops.log(value)
        return terms.sum(-1) + ops.lgamma(classes) + (classes - 1) * ops.log(self.temperature)

    def entropy(self) -> ms.Tensor:
        raise self._missing("entropy")


class Poisson(Distribution):
    _batched = ("rate",)

    def __init__(self, rate: Any, validate_args: bool | None = None) -> None:
        (self.rate,) = broadcast_all(rate)
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> ms.Tensor:
        return self.rate

    @property
    def mode(self) -> ms.Tensor:
        return ops.floor(self.rate)

    @property
    def variance(self) -> ms.Tensor:
        return self.rate

    def sample(self, sample_shape: Any = ()) -> ms.Tensor:
        return poisson(self.rate.broadcast_to(self._extended_shape(sample_shape)))

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        return xlogy(value, self.rate) - self.rate - ops.lgamma(as_floating(value) + 1)
