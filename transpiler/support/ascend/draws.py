"""Random numbers from `mint`, whose draws alone a seed repeats on Ascend."""

from __future__ import annotations

import json
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, mint
from mindspore.mint.nn import functional as F

from ..random import seeds


def device_uniform(shape: Any, dtype: Any) -> Tensor:
    return mint.rand(tuple(shape), dtype=dtype)


def device_normal(shape: Any) -> Tensor:
    return mint.randn(tuple(shape))


def device_dropout(input: Tensor, p: float) -> Tensor:
    return F.dropout(input, float(p))


def after_seeding() -> None:
    """Each draw advances one generator, in graphs too, so there is nothing to warn of."""


def seed_operators(seed: int | None, counters: Any = ()) -> None:
    seeds.seed_operators(seed, counters)
    if seed is not None:
        ms.manual_seed(seed % 2**32)


def state_of_operators() -> bytes:
    saved = json.loads(seeds.state_of_operators() or "{}")
    saved = {"operator_seed": ms.get_seed(), "counters": [], **saved}
    return json.dumps({**saved, "mint": ms.get_rng_state().asnumpy().tolist()}).encode()


def restore_operators(text: bytes) -> None:
    seeds.restore_operators(text)
    if state := json.loads(text).get("mint"):  # a portable port saves none
        ms.set_rng_state(Tensor(np.array(state, np.uint8)))


def operators_have_drawn() -> bool:
    _, offset = ms.get_rng_state().asnumpy().view(np.int64)
    return seeds.operators_have_drawn() or (ms.get_seed() is not None and bool(offset))
