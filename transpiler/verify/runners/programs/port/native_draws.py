"""Stand-ins for MindSpore's random operators and layers. Graphs compile them."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import nn, ops

from .....support.random import host_draws, sampling


def unknown_order(like: Any) -> tuple[int, ...] | None:
    """The recording knows how PyTorch stored the tensor."""
    return None


def _shape(size: Any) -> Any:
    return size[0] if len(size) == 1 and isinstance(size[0], (tuple, list)) else size


def _rand(*size: Any, dtype: Any = None, seed: Any = None) -> Any:
    return sampling.rand(_shape(size), dtype)


def _randn(*size: Any, dtype: Any = None, seed: Any = None) -> Any:
    return sampling.randn(_shape(size), dtype)


def _rand_like(input: Any, seed: Any = None, *, dtype: Any = None) -> Any:
    return sampling.rand_like(input, dtype)


def _randn_like(input: Any, seed: Any = None, *, dtype: Any = None) -> Any:
    return sampling.randn(input.shape, dtype)


def _standard_normal(shape: Any, seed: Any = None) -> Any:
    return sampling.randn(shape)


def _normal(shape: Any, mean: Any, stddev: Any, seed: Any = None) -> Any:
    return sampling.randn(shape) * stddev + mean


def _randint(low: Any, high: Any, size: Any = None, seed: Any = None, *, dtype: Any = None) -> Any:
    return sampling.randint(low, high, size, dtype)


def _randperm(n: Any, seed: Any = 0, offset: Any = 0, dtype: Any = ms.int64) -> Any:
    return sampling.randperm(n, dtype)


def _bernoulli(input: Any, p: Any = 0.5, seed: Any = None) -> Any:
    return sampling.bernoulli(input, p)


def _multinomial(input: Any, num_samples: int, replacement: bool = True, seed: Any = None) -> Any:
    return sampling.multinomial(input, num_samples, replacement).astype(ms.int32)


def _dropout(input: Any, p: float = 0.5, training: bool = True, seed: Any = None) -> Any:
    if not training or p == 0:
        return input
    return input * 0 if p == 1 else host_draws.dropout(input, p)


def _channel_dropout(input: Any, p: float = 0.5, training: bool = True) -> Any:
    ones = ops.ones(input.shape[:2] + (1,) * (input.ndim - 2), input.dtype)
    return input * _dropout(ones, p, training)


def _dropout_layer(self: Any, x: Any) -> Any:
    return _dropout(x, 1 - self.keep_prob if self.p is None else self.p, self.training)


def _channel_dropout_layer(self: Any, x: Any) -> Any:
    return _channel_dropout(x, self.p, self.training)


STAND_INS: dict[tuple[Any, str], Any] = {
    **dict.fromkeys([(ops, "rand"), (ms.mint, "rand")], _rand),
    **dict.fromkeys([(ops, "randn"), (ms.mint, "randn")], _randn),
    **dict.fromkeys([(ops, "rand_like"), (ms.mint, "rand_like")], _rand_like),
    (ops, "randn_like"): _randn_like,
    (ms.mint, "randn_like"): sampling.randn_like,
    (ops, "standard_normal"): _standard_normal,
    (ops, "normal"): _normal,
    (ms.mint, "normal"): sampling.normal,
    **dict.fromkeys([(ops, "randint"), (ms.mint, "randint")], _randint),
    **dict.fromkeys([(ops, "randperm"), (ms.mint, "randperm")], _randperm),
    (ops, "bernoulli"): _bernoulli,
    (ms.mint, "bernoulli"): sampling.bernoulli,
    (ops, "multinomial"): _multinomial,
    (ms.mint, "multinomial"): sampling.multinomial,
    **dict.fromkeys([(ops, "dropout"), (ms.mint.nn.functional, "dropout")], _dropout),
    **{(ops, f"dropout{rank}d"): _channel_dropout for rank in (1, 2, 3)},
    **{(layer, "construct"): _dropout_layer for layer in (nn.Dropout, ms.mint.nn.Dropout)},
    **{(getattr(nn, f"Dropout{n}d"), "construct"): _channel_dropout_layer for n in (1, 2, 3)},
}
