"""A stream of random bits that is, for any seed, the one that PyTorch has on a CPU."""

from __future__ import annotations

import json
import secrets
import struct
import zlib
from typing import Any

import mindspore as ms
import numpy as np

from ..core.devices import Device

__all__ = ["Generator"]

# PyTorch's saved state: the seed, the words left, a flag, the next word's place, the Mersenne
# Twister's 624 words, and a normal value that may be waiting.
STATE = struct.Struct("<QiiQ624Q8xd8xi12x")


class Generator:
    """NumPy's Mersenne Twister supplies the bits."""

    def __init__(self, device: Any = "cpu") -> None:
        self.device = Device(device)
        self.numpy = np.random.Generator(np.random.MT19937(0))
        self._start(67280421310721)

    def manual_seed(self, seed: int) -> Generator:
        self._start(int(seed) % 2**64)
        return self

    def seed(self) -> int:
        """Start again from a seed that nobody chose, and return it."""
        return self.manual_seed(secrets.randbits(63)).initial_seed()

    def initial_seed(self) -> int:
        return self._seed

    def get_state(self) -> ms.Tensor:
        return ms.Tensor(np.frombuffer(self._state(), np.uint8).copy())

    def set_state(self, new_state: ms.Tensor) -> Generator:
        try:
            self._restore(new_state.asnumpy().tobytes())
        except (KeyError, ValueError, struct.error) as error:
            raise ValueError("this is not the saved state of a CPU's generator") from error
        return self

    def bits(self, count: int, wide: bool = False) -> Any:
        """The next integers of 32 bits, or of 64."""
        width = 64 if wide else 32
        return self.numpy.integers(2**width, size=count, dtype=np.uint64 if wide else np.uint32)

    def _start(self, seed: int) -> None:
        words = np.random.RandomState(seed % 2**32).get_state(legacy=False)["state"]["key"]
        self._place(seed, words, 624, None)

    def _place(self, seed: int, words: Any, position: int, spare_normal: float | None) -> None:
        self._seed, self.spare_normal = seed, spare_normal
        twister: Any = {"key": words, "pos": position}
        self.numpy.bit_generator.state = {"bit_generator": "MT19937", "state": twister}

    def _state(self) -> bytes:
        twister: Any = self.numpy.bit_generator.state["state"]
        words, used = twister["key"].tolist(), twister["pos"]
        place = 0 if words[0] == self._seed % 2**32 else used
        spare = (self.spare_normal or 0.0, self.spare_normal is not None)
        return STATE.pack(self._seed, 625 - used, 1, place, *words, *spare)

    def _restore(self, state: bytes) -> None:
        # Bundled only with: load, picklable, set_rng_state
        if len(state) < STATE.size and state.startswith(b'{"seed"'):
            # Earlier ports saved another algorithm's state, as JSON. It now serves as a seed.
            self._start(zlib.crc32(state))
            self._seed = json.loads(state)["seed"]
            return
        seed, left, _, _, *words, spare, has_spare = STATE.unpack_from(state)
        if not 0 < left <= 624:
            raise ValueError("its position is outside its words")
        self._place(seed, words, 625 - left, spare if has_spare else None)
