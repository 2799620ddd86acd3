"""What all distributions share."""

from __future__ import annotations

import copy
from typing import Any

import mindspore as ms
from mindspore import ops

from ..core.arguments import as_floating
from ..core.dtypes import finfo
from ..math.elementwise import log1p


def broadcast_all(*values: Any) -> tuple[ms.Tensor, ...]:
    """Numbers and tensors as floating-point tensors of one shape."""
    zeros = sum(ops.zeros_like(as_floating(v)) for v in values if isinstance(v, ms.Tensor))
    if not isinstance(zeros, ms.Tensor):
        zeros = ops.zeros((), ms.float32)
    return tuple(zeros + value for value in values)


def clamp_probs(probs: ms.Tensor) -> ms.Tensor:
    """Probabilities kept away from 0 and 1, so that their logarithms are finite."""
    epsilon = finfo(probs.dtype).eps
    return ops.clamp(probs, epsilon, 1 - epsilon)


def log_odds(probs: ms.Tensor) -> ms.Tensor:
    probs = clamp_probs(probs)
    return ops.log(probs) - log1p(-probs)


def softplus(x: ms.Tensor) -> ms.Tensor:
    return ops.logaddexp(x, ops.zeros_like(x))


def fine_softplus(x: ms.Tensor) -> ms.Tensor:
    """Keeps the digits of a small result, which `softplus` rounds away."""
    return ops.where(x > 20, x, log1p(ops.exp(ops.clamp(x, max=20))))


def sum_last(x: ms.Tensor, count: int) -> ms.Tensor:
    return x.sum(tuple(range(-count, 0))) if count else x


class Distribution:
    """A batch of distributions. `validate_args` is accepted, but no argument is checked."""

    has_rsample = False
    # The attributes whose shapes start with the batch shape.
    _batched: tuple[str, ...] = ()

    def __init__(
        self, batch_shape: Any = (), event_shape: Any = (), validate_args: bool | None = None
    ) -> None:
        self._batch_shape = tuple(batch_shape)
        self._event_shape = tuple(event_shape)

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Accepted and ignored, as `validate_args` is."""

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self._batch_shape

    @property
    def event_shape(self) -> tuple[int, ...]:
        return self._event_shape

    @property
    def mean(self) -> ms.Tensor:
        raise self._missing("mean")

    @property
    def variance(self) -> ms.Tensor:
        raise self._missing("variance")

    @property
    def stddev(self) -> ms.Tensor:
        return ops.sqrt(self.variance)

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        """A sample through which gradients reach the parameters."""
        raise self._missing("rsample")

    def sample(self, sample_shape: Any = ()) -> ms.Tensor:
        return ops.stop_gradient(self.rsample(sample_shape))

    def sample_n(self, n: int) -> ms.Tensor:
        return self.sample((n,))

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        raise self._missing("log_prob")

    def entropy(self) -> ms.Tensor:
        raise self._missing("entropy")

    def perplexity(self) -> ms.Tensor:
        return ops.exp(self.entropy())

    def expand(self, batch_shape: Any) -> Distribution:
        if not self._batched:
            raise self._missing("expand")
        expanded = copy.copy(self)
        expanded._batch_shape = tuple(batch_shape)
        for name in self._batched:
            value = getattr(self, name)
            shape = expanded._batch_shape + value.shape[len(self._batch_shape) :]
            setattr(expanded, name, value.broadcast_to(shape))
        return expanded

    def _extended_shape(self, sample_shape: Any = ()) -> tuple[int, ...]:
        return tuple(sample_shape) + self._batch_shape + self._event_shape

    def _missing(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} has no {name}")
