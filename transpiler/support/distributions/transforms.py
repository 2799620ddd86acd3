"""Invertible functions of a sample, and the distributions that they give."""

from __future__ import annotations

import copy
import math
from typing import Any

import mindspore as ms
from mindspore import ops

from ..math.elementwise import expm1
from ..nn.functions.activations import tanh
from .base import Distribution, clamp_probs, fine_softplus, log_odds, softplus, sum_last


class Transform:
    """A subclass gives `_call`, `_inverse` and `log_abs_det_jacobian`, all elementwise."""

    bijective = False

    def __init__(self, cache_size: int = 0) -> None:
        self._cache_size = cache_size
        # The last pair, so that a saturated output is not inverted numerically.
        self._cached_x_y: tuple[Any, Any] = None, None

    def __call__(self, x: ms.Tensor) -> ms.Tensor:
        y = self._call(x)
        if self._cache_size:
            self._cached_x_y = x, y
        return y

    def inv(self, y: ms.Tensor) -> ms.Tensor:
        cached_x, cached_y = self._cached_x_y
        return cached_x if y is cached_y else self._inverse(y)

    def _call(self, x: ms.Tensor) -> ms.Tensor:
        raise NotImplementedError(f"{type(self).__name__} has no _call")

    def _inverse(self, y: ms.Tensor) -> ms.Tensor:
        raise NotImplementedError(f"{type(self).__name__} has no _inverse")

    def log_abs_det_jacobian(self, x: ms.Tensor, y: ms.Tensor) -> ms.Tensor:
        raise NotImplementedError(f"{type(self).__name__} has no log_abs_det_jacobian")


class AffineTransform(Transform):
    bijective = True

    def __init__(self, loc: Any, scale: Any, event_dim: int = 0, cache_size: int = 0) -> None:
        if event_dim:
            raise NotImplementedError("a transform is elementwise; group axes with Independent")
        super().__init__(cache_size)
        self.loc, self.scale = loc, scale

    def _call(self, x: ms.Tensor) -> ms.Tensor:
        return x * self.scale + self.loc

    def _inverse(self, y: ms.Tensor) -> ms.Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: ms.Tensor, y: ms.Tensor) -> ms.Tensor:
        return ops.log(ops.abs(ops.zeros_like(x) + self.scale))


class ExpTransform(Transform):
    bijective = True

    def _call(self, x: ms.Tensor) -> ms.Tensor:
        return ops.exp(x)

    def _inverse(self, y: ms.Tensor) -> ms.Tensor:
        return ops.log(y)

    def log_abs_det_jacobian(self, x: ms.Tensor, y: ms.Tensor) -> ms.Tensor:
        return x


class SigmoidTransform(Transform):
    bijective = True

    def _call(self, x: ms.Tensor) -> ms.Tensor:
        return clamp_probs(ops.sigmoid(x))

    def _inverse(self, y: ms.Tensor) -> ms.Tensor:
        return log_odds(y)

    def log_abs_det_jacobian(self, x: ms.Tensor, y: ms.Tensor) -> ms.Tensor:
        return -softplus(x) - softplus(-x)


class TanhTransform(Transform):
    bijective = True

    def _call(self, x: ms.Tensor) -> ms.Tensor:
        return tanh(x)

    def _inverse(self, y: ms.Tensor) -> ms.Tensor:
        return ops.atanh(y)

    def log_abs_det_jacobian(self, x: ms.Tensor, y: ms.Tensor) -> ms.Tensor:
        return math.log(4) - softplus(2 * x) - softplus(-2 * x)


class SoftplusTransform(Transform):
    bijective = True

    def _call(self, x: ms.Tensor) -> ms.Tensor:
        return fine_softplus(x)

    def _inverse(self, y: ms.Tensor) -> ms.Tensor:
        return y + ops.log(-expm1(-y))

    def log_abs_det_jacobian(self, x: ms.Tensor, y: ms.Tensor) -> ms.Tensor:
        return -softplus(-x)


class ComposeTransform(Transform):
    """The parts keep the caches."""

    def __init__(self, parts: Any, cache_size: int = 0) -> None:
        super().__init__()
        self.parts = list(parts)
        if cache_size:
            self.parts = [copy.copy(step) for step in _steps(self.parts)]
            for part in self.parts:
                part._cache_size = cache_size
        self.bijective = all(part.bijective for part in self.parts)

    def _call(self, x: ms.Tensor) -> ms.Tensor:
        for part in self.parts:
            x = part(x)
        return x

    def _inverse(self, y: ms.Tensor) -> ms.Tensor:
        for part in reversed(self.parts):
            y = part.inv(y)
        return y

    def log_abs_det_jacobian(self, x: ms.Tensor, y: ms.Tensor) -> ms.Tensor:
        stretch, steps = ops.zeros_like(x), _steps(self.parts)
        for number, step in enumerate(steps, 1):
            after = y if number == len(steps) else step._call(x)
            stretch, x = stretch + step.log_abs_det_jacobian(x, after), after
        return stretch


def _steps(transforms: list[Transform]) -> list[Transform]:
    """With each composition replaced by its parts."""
    groups = (_steps(t.parts) if isinstance(t, ComposeTransform) else [t] for t in transforms)
    return [step for group in groups for step in group]


class TransformedDistribution(Distribution):
    def __init__(
        self, base_distribution: Distribution, transforms: Any, validate_args: bool | None = None
    ) -> None:
        self.transforms = [transforms] if isinstance(transforms, Transform) else list(transforms)
        # A transform with tensor parameters may widen the batch, and each element needs a draw.
        shape = base_distribution._extended_shape()
        shape = self._forward(ops.zeros(shape, ms.float32)).shape
        batch = shape[: len(shape) - len(base_distribution.event_shape)]
        is_wider = batch != base_distribution.batch_shape
        self.base_dist = base_distribution.expand(batch) if is_wider else base_distribution
        self.has_rsample = base_distribution.has_rsample
        super().__init__(batch, base_distribution.event_shape)

    def _forward(self, x: ms.Tensor) -> ms.Tensor:
        for transform in self.transforms:
            x = transform(x)
        return x

    def sample(self, sample_shape: Any = ()) -> ms.Tensor:
        x = self.base_dist.sample(sample_shape)
        for transform in _steps(self.transforms):
            y = ops.stop_gradient(transform(x))
            if transform._cache_size:
                transform._cached_x_y = x, y
            x = y
        return x

    def rsample(self, sample_shape: Any = ()) -> ms.Tensor:
        return self._forward(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: ms.Tensor) -> ms.Tensor:
        stretch = ops.zeros_like(value)
        for transform in reversed(_steps(self.transforms)):
            x = transform.inv(value)
            stretch, value = stretch + transform.log_abs_det_jacobian(x, value), x
        return self.base_dist.log_prob(value) - sum_last(stretch, len(self.event_shape))
