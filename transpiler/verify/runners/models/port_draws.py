"""Gives MindSpore's random draws the fixed values that PyTorch's were given.

Graphs compile these functions too, so they use only what the compiler accepts.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import mindspore as ms
from mindspore import mint, nn, ops

from ..tracing import patched
from . import pattern


def _units(size: Any) -> Any:
    shape = tuple(size[0]) if len(size) == 1 and isinstance(size[0], (tuple, list)) else size
    count = 1
    for length in shape:
        count = count * length
    steps = pattern.uniform(ops.arange(count, dtype=ms.int64))
    return pattern.to_unit(steps.astype(ms.float32)).reshape(shape)


def _rand(*size: Any, dtype: Any = None, seed: Any = None) -> Any:
    return _units(size).astype(ms.float32 if dtype is None else dtype)


def _randn(*size: Any, dtype: Any = None, seed: Any = None) -> Any:
    return pattern.to_normal(_units(size)).astype(ms.float32 if dtype is None else dtype)


def _rand_like(input: Any, seed: Any = None, *, dtype: Any = None) -> Any:
    return _rand(input.shape, dtype=input.dtype if dtype is None else dtype)


def _randn_like(input: Any, seed: Any = None, *, dtype: Any = None) -> Any:
    return _randn(input.shape, dtype=dtype)


def _dropout(input: Any, p: float = 0.5, training: bool = True, seed: Any = None) -> Any:
    if not training or p == 0:
        return input
    return (input * (0.0 if p == 1 else 1 / (1 - p))).astype(input.dtype)


def _dropout_layer(self: Any, x: Any) -> Any:
    return _dropout(x, 1 - self.keep_prob if self.p is None else self.p, self.training)


def _channel_dropout_layer(self: Any, x: Any) -> Any:
    return _dropout(x, self.p, self.training)


def _host_uniform(shape: Any, dtype: Any, generator: Any, order: Any, bounds: Any) -> Any:
    return (_units((shape,)) * (bounds[1] - bounds[0]) + bounds[0]).astype(dtype)


def _host_normal(shape: Any, dtype: Any, generator: Any, order: Any, moments: Any) -> Any:
    return (_randn(shape) * moments[1] + moments[0]).astype(dtype)


def _host_bernoulli(shape: Any, dtype: Any, generator: Any, order: Any, chance: Any) -> Any:
    return (_units((shape,)) < chance[0]).astype(dtype)


def _host_mask(shape: Any, dtype: Any, generator: Any, order: Any, rate: Any) -> Any:
    return _dropout(ops.ones(shape, dtype), rate[0])


# What a port that was converted with `--random pytorch` draws with instead.
_HOST_DRAWS: dict[str, tuple[str, Callable[..., Any]]] = {
    "_draw_uniform": ("uniform", _host_uniform),
    "_draw_normal": ("normal", _host_normal),
    "_draw_bernoulli": ("uniform", _host_bernoulli),
}
_DRAWS: dict[str, tuple[str, Callable[..., Any]]] = {
    "rand": ("uniform", _rand),
    "rand_like": ("uniform", _rand_like),
    "randn": ("normal", _randn),
    "randn_like": ("normal", _randn_like),
}


@contextmanager
def pinning(log: list[str] | None = None) -> Iterator[None]:
    """`log` gets each draw other than dropout. A graph cannot keep one."""

    def logged(kind: str, draw: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            result = draw(*args, **kwargs)
            assert log is not None
            log.append(f"{kind} {result.size}")
            return result

        return draw if log is None else call

    hosts = [module for name, module in sys.modules.items() if name.endswith("ms_support.random")]
    replacements = [
        *((host, name, logged(*_HOST_DRAWS[name])) for name in _HOST_DRAWS for host in hosts),
        *(
            (host, f"_draw_{kind}_mask", _host_mask)
            for kind in ("dropout", "packed")
            for host in hosts
        ),
        *((owner, name, logged(*_DRAWS[name])) for name in _DRAWS for owner in (ops, mint)),
        *((ops, f"dropout{rank}", _dropout) for rank in ("", "1d", "2d", "3d")),
        *((layer, "construct", _channel_dropout_layer) for layer in (nn.Dropout1d, nn.Dropout2d)),
        (nn.Dropout3d, "construct", _channel_dropout_layer),
        (nn.Dropout, "construct", _dropout_layer),
    ]
    with ExitStack() as stack:
        for owner, name, replacement in replacements:
            if hasattr(owner, name):
                stack.enter_context(patched(owner, name, replacement))
        yield
