"""Gives PyTorch's random draws fixed values, and notes the draws that it cannot fix."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ..tracing import patched
from . import pattern


def seed_everything(seed: int) -> None:
    torch.manual_seed(seed)
    np.random.seed(seed)
    random.seed(seed)


def _host_state() -> tuple[int, ...]:
    state: Any = np.random.get_state()
    return hash(random.getstate()), hash(state[1].tobytes()), *state[2:4]


class Draws(TorchDispatchMode):
    """It works below Python, so it sees the dropout inside attention and recurrent kernels too."""

    def __init__(self) -> None:
        super().__init__()
        self.pinned: list[str] = []
        self.unpinned: list[str] = []
        self._is_dropout = True

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or PyTorch spends seconds importing its compiler

    def mark(self) -> tuple[int, ...]:
        """Something that changes with every draw."""
        return len(self.pinned), len(self.unpinned), *_host_state()

    @contextmanager
    def pinning(self) -> Iterator[None]:
        original, before = torch.Tensor.bernoulli_, _host_state()

        def bernoulli_(tensor: Any, *args: Any, **kwargs: Any) -> Any:
            # Dropout reaches the same operator, but not through this method.
            with patched(self, "_is_dropout", False):
                return original(tensor, *args, **kwargs)

        with patched(torch.Tensor, "bernoulli_", bernoulli_), self:
            yield
        if _host_state() != before:
            self.unpinned.append("Python's or NumPy's generator")

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = func.overloadpacket.__name__
        given = dict(zip((argument.name for argument in func._schema.arguments), args), **kwargs)
        if torch.Tag.nondeterministic_seeded not in func.tags:
            return func(*args, **kwargs)
        state = torch.get_rng_state()
        result = func(*args, **kwargs)
        has_own_generator = given.get("generator") is not None
        if has_own_generator or not self._pin(name, result, given):
            # Attention has the tag even when it drops nothing.
            if has_own_generator or not torch.equal(state, torch.get_rng_state()):
                self.unpinned.append(f"torch.{name}")
        return result

    def _pin(self, name: str, result: Any, given: dict[str, Any]) -> bool:
        if name == "bernoulli_" and self._is_dropout:
            result.fill_(1)
            self.pinned.append(pattern.DROPOUT)
            return True
        is_normal = name in ("randn", "randn_like", "normal", "normal_")
        is_uniform = name in ("rand", "rand_like", "uniform_", "bernoulli", "bernoulli_")
        if not (is_normal or is_uniform) or result.is_complex():
            return False
        steps = pattern.uniform(torch.arange(result.numel(), device=result.device))
        units = pattern.to_unit(steps.float()).reshape(result.shape)
        if is_normal:
            result.copy_(pattern.to_normal(units) * given.get("std", 1) + given.get("mean", 0))
        elif name.startswith("bernoulli"):
            result.copy_(units < given.get("p", given["self"] if name == "bernoulli" else 0.5))
        else:
            low, high = given.get("from", 0), given.get("to", 1)
            result.copy_(units * (high - low) + low)
        self.pinned.append(f"{'normal' if is_normal else 'uniform'} {result.numel()}")
        return True
