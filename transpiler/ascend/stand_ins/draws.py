"""Stand-ins for `mint`'s random kernels. They follow its generator, but not an NPU's numbers."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ...support.core.engine import compiling
from .limits import require


def _drawn(kind: str, shape: Any, seed: Tensor, offset: Tensor) -> Tensor:
    shape = tuple(shape)
    if compiling():
        return ops.rand(shape) if kind == "random" else ops.randn(shape)
    generator = np.random.default_rng([int(seed) % 2**63, int(offset)])
    return Tensor(np.asarray(getattr(generator, kind)(shape, np.float32)))


def _of_shape(kind: str) -> Any:
    def draw(shape: Any, seed: Tensor, offset: Tensor, dtype: Any, device: Any) -> Tensor:
        return _drawn(kind, shape, seed, offset).astype(ms.float32 if dtype is None else dtype)

    return draw


def _like(kind: str) -> Any:
    def draw(x: Tensor, seed: Tensor, offset: Tensor, dtype: Any, device: Any) -> Tensor:
        return _drawn(kind, x.shape, seed, offset).astype(x.dtype if dtype is None else dtype)

    return draw


def _dropout(x: Tensor, p: float, training: bool, in_place: bool, *state: Tensor) -> Tensor:
    require(0 <= p <= 1 and not in_place, "dropout takes a probability")
    if not training or p == 0:
        return x
    kept = (_drawn("random", x.shape, state[0], state[1]) >= p).astype(x.dtype)
    return x * kept * (1 / (1 - p) if p < 1 else 0)


def _multinomial(weights: Tensor, count: int, replacement: bool, *state: Tensor) -> Tensor:
    """By the order in which exponential clocks with these rates ring."""
    require(weights.ndim in (1, 2), "multinomial takes one or two axes")
    weights = ops.stop_gradient(weights).float()
    if replacement:
        weights = weights.unsqueeze(-2).broadcast_to(weights.shape[:-1] + (count, -1))
    speeds = weights / -ops.log1p(-_drawn("random", weights.shape, state[0], state[1]))
    return (ops.argmax(speeds, -1) if replacement else ops.topk(speeds, count)[1]).long()


STAND_INS: dict[str, Any] = {
    "FuncDropoutExt": _dropout,
    "MultinomialExt": _multinomial,
    "RandExt": _of_shape("random"),
    "RandLikeExt": _like("random"),
    "Randn": _of_shape("standard_normal"),
    "RandnLike": _like("standard_normal"),
}
