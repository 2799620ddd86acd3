"""The program's own generator, which seeds MindSpore's operators too."""

from __future__ import annotations

import importlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mindspore as ms

from .after_seeding import after_seeding
from .generator import STATE, Generator

__all__ = [
    "default_generator",
    "forked_random_state",
    "manual_seed",
    "set_device_random_state",
    "set_rng_state",
]

# `ms.set_seed` would reseed NumPy and Python, and nothing public saves this state.
operator_seeds: Any = importlib.import_module("mindspore.common.seed")


class _Followed(int):
    """A seed that the generator knows of. A plain int there comes from `ms.set_seed`."""


def seed_operators(seed: int | None, counters: Any = ()) -> None:
    operator_seeds._GLOBAL_SEED = None if seed is None else _Followed(seed % 2**32)
    operator_seeds._KERNEL_SEED = {tuple(key): count for key, count in counters}


def state_of_operators() -> bytes:
    saved = {"operator_seed": ms.get_seed(), "counters": list(operator_seeds._KERNEL_SEED.items())}
    return json.dumps(saved).encode() if saved["counters"] else b""


def restore_operators(text: bytes) -> None:
    saved = json.loads(text)
    seed_operators(saved["operator_seed"], saved["counters"])


def operators_have_drawn() -> bool:
    """Since the seed. In PyTorch those draws would have advanced the program's generator."""
    # A dropout layer takes its count when it is built.
    counts = [count for key, count in operator_seeds._KERNEL_SEED.items() if key[0] != "dropout"]
    return ms.get_seed() is not None and any(counts)


class ProcessGenerator(Generator):
    """Its state is PyTorch's, followed by the operators' as JSON once any has drawn."""

    def __init__(self) -> None:
        super().__init__()
        self._start(secrets.randbits(63))

    def manual_seed(self, seed: int) -> Generator:
        super().manual_seed(seed)
        seed_operators(self._seed)
        after_seeding()
        return self

    def _state(self) -> bytes:
        # Unseeded operators draw from the system, which cannot be replayed.
        if ms.get_seed() is None:
            seed_operators(self._seed)
        return super()._state() + state_of_operators()

    def _restore(self, state: bytes) -> None:
        super()._restore(state)
        seed_operators(self._seed)
        text = state if len(state) < STATE.size else state[STATE.size :]
        if text:
            restore_operators(text)


default_generator = ProcessGenerator()


def manual_seed(seed: int) -> Generator:
    """Make initial weights, random tensors, dropout and shuffling repeat."""
    return default_generator.manual_seed(seed)


def set_rng_state(new_state: ms.Tensor, device: Any = None) -> None:
    default_generator.set_state(new_state)


def set_device_random_state(*new_states: ms.Tensor) -> None:
    """Restore only the operators. A state that PyTorch saved on a GPU says nothing of them."""
    for state in new_states[:1]:  # A port has one device.
        if text := state.asnumpy().tobytes()[STATE.size :]:
            restore_operators(text)


@contextmanager
def forked_random_state(enabled: bool = True) -> Iterator[None]:
    """What is drawn inside the block does not advance the stream outside it."""
    state = default_generator.get_state()
    try:
        yield
    finally:
        if enabled:
            default_generator.set_state(state)


def or_default(generator: Generator | None = None) -> Generator:
    if type(seed := ms.get_seed()) is int:
        default_generator._start(seed)
        operator_seeds._GLOBAL_SEED = _Followed(seed)
    return default_generator if generator is None else generator
