"""Seeds and random state, for MindSpore's operators and for draws made on the host."""

from __future__ import annotations

import importlib
import json
import secrets
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mindspore as ms
import numpy as np

from ..core.devices import Device

__all__ = ["Generator", "default_generator", "forked_random_state", "manual_seed"]

# MindSpore has no public way to save this state, and a function of the same name hides the module.
operator_seeds: Any = importlib.import_module("mindspore.common.seed")


class Generator:
    """A stream of random numbers of its own. NumPy draws them, so a graph cannot."""

    def __init__(self, device: Any = "cpu") -> None:
        self.device = Device(device)
        self._start(0)

    def manual_seed(self, seed: int) -> Generator:
        self._start(int(seed) % 2**64)
        return self

    def seed(self) -> int:
        """Start again from a seed that nobody chose, and return it."""
        return self.manual_seed(secrets.randbits(63)).initial_seed()

    def initial_seed(self) -> int:
        return self._seed

    def get_state(self) -> ms.Tensor:
        return ms.Tensor(np.frombuffer(json.dumps(self._state()).encode(), np.uint8).copy())

    def set_state(self, new_state: ms.Tensor) -> Generator:
        try:
            self._restore(json.loads(new_state.asnumpy().tobytes()))
        except (KeyError, ValueError) as error:
            raise ValueError(
                "this random state was not saved by a generator of the same kind; "
                "MindSpore cannot continue one that PyTorch saved"
            ) from error
        return self

    def _start(self, seed: int) -> None:
        self._seed = seed
        self.numpy = np.random.default_rng(seed)

    def _state(self) -> dict[str, Any]:
        return {"seed": self._seed, "host": self.numpy.bit_generator.state}

    def _restore(self, state: dict[str, Any]) -> None:
        self._seed = state["seed"]
        self.numpy.bit_generator.state = state["host"]


class ProcessGenerator(Generator):
    """Stands for MindSpore's own random state too."""

    def __init__(self) -> None:
        super().__init__()
        self._start(secrets.randbits(63))

    def manual_seed(self, seed: int) -> Generator:
        super().manual_seed(seed)
        # `ms.manual_seed` reaches neither initial weights nor the operators of `ops`.
        ms.set_seed(self._seed % 2**32)
        if ms.get_context("mode") == ms.GRAPH_MODE:
            warnings.warn(
                "once a seed is set, a function or cell that one graph calls twice with the same "
                "shapes draws the same random numbers both times; leave the seed unset, or use "
                "PyNative mode, if those draws must be independent",
                stacklevel=1,
            )
        return self

    def _state(self) -> dict[str, Any]:
        # Unseeded operators draw from the system, which cannot be replayed.
        if ms.get_seed() is None:
            operator_seeds._GLOBAL_SEED = self._seed % 2**32
        counters = list(operator_seeds._KERNEL_SEED.items())
        return {**super()._state(), "operator_seed": ms.get_seed(), "counters": counters}

    def _restore(self, state: dict[str, Any]) -> None:
        operator_seeds._GLOBAL_SEED = state["operator_seed"]
        operator_seeds._KERNEL_SEED = {tuple(key): count for key, count in state["counters"]}
        super()._restore(state)


default_generator = ProcessGenerator()


def manual_seed(seed: int) -> Generator:
    """Make initial weights, random tensors, dropout and shuffling repeat."""
    return default_generator.manual_seed(seed)


@contextmanager
def forked_random_state(enabled: bool = True) -> Iterator[None]:
    """What is drawn inside the block does not advance the stream outside it."""
    state = default_generator.get_state()
    try:
        yield
    finally:
        if enabled:
            default_generator.set_state(state)


def host_random(generator: Generator | None = None) -> np.random.Generator:
    """The NumPy stream behind `generator`, or the one that `manual_seed` resets."""
    return (generator or default_generator).numpy
