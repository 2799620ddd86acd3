"""Recipes that try until a value is accepted. No value's bits are known ahead, so they loop."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .generator import Generator


def _unit(generator: Generator) -> float:
    """As `recipes.units`, for one value and several times faster."""
    bits = generator.numpy.bit_generator.random_raw
    return ((int(bits()) << 32 | int(bits())) % 2**53) * 2.0**-53


def _normal(generator: Generator) -> float:
    """As `recipes.normal_in_pairs`, likewise."""
    spare, generator.spare_normal = generator.spare_normal, None
    if spare is not None:
        return spare
    angle = 2 * math.pi * _unit(generator)
    radius = math.sqrt(-2 * math.log1p(-_unit(generator)))
    generator.spare_normal = radius * math.sin(angle)
    return radius * math.cos(angle)


def gamma(generator: Generator, count: int, dtype: Any, shapes: Any) -> Any:
    return np.array([_one_gamma(generator, shape) for shape in shapes.ravel().tolist()])


def _one_gamma(generator: Generator, shape: float) -> float:
    """Marsaglia and Tsang's method, which PyTorch runs with these constants in single precision."""
    if not shape > 0:
        return 0.0 if shape == 0 else math.nan
    scale = 1.0
    if shape < 1:
        scale, shape = (1 - _unit(generator)) ** (1 / shape), shape + 1
    offset = shape - float(np.float32(1 / 3))
    while True:
        noise = _normal(generator)
        cube = (1 + noise / math.sqrt(9 * offset)) ** 3
        if cube > 0:
            threshold = noise * noise / 2 + offset * (1 - cube + math.log(cube))
            if not math.log(1 - _unit(generator)) >= threshold:
                return scale * offset * cube


def poisson(generator: Generator, count: int, dtype: Any, rates: Any) -> Any:
    if not (rates >= 0).all():
        raise ValueError("a Poisson rate must not be negative")
    draws = (
        (_few_events if r < 10 else _many_events)(generator, r) for r in rates.ravel().tolist()
    )
    return np.fromiter(draws, np.float64, count)


def _few_events(generator: Generator, rate: float) -> int:
    """Knuth's method: how many uniform factors keep a product above exp(-rate)."""
    events, product, floor = 0, _unit(generator) if rate else 0.0, math.exp(-rate)
    while product > floor:
        events, product = events + 1, product * _unit(generator)
    return events


def _many_events(generator: Generator, rate: float) -> int:
    """Hörmann's transformed rejection with a squeeze."""
    b = 0.931 + 2.53 * math.sqrt(rate)
    a = 0.02483 * b - 0.059
    while True:
        across, height = _unit(generator) - 0.5, _unit(generator)
        margin = 0.5 - abs(across)
        events = math.floor((2 * a / margin + b) * across + rate + 0.43)
        if margin >= 0.07 and height <= 0.9277 - 3.6224 / (b - 2):
            return events
        if events >= 0 and (margin >= 0.013 or height <= margin):
            hat = height * (1.1239 + 1.1328 / (b - 3.4)) / (a / margin**2 + b)
            if math.log(hat) <= events * math.log(rate) - rate - math.lgamma(events + 1):
                return events


def binomial(generator: Generator, count: int, dtype: Any, trials: Any, chances: Any) -> Any:
    if not ((trials >= 0) & (chances >= 0) & (chances <= 1)).all():
        raise ValueError("a binomial needs a count of 0 or more, and a probability from 0 to 1")
    # These stay NumPy's scalars, since PyTorch rounds their products to the tensors' precision.
    rarer = np.minimum(chances.ravel(), 1 - chances.ravel())
    draws = (
        (_few_successes if n * p < 10 else _many_successes)(generator, n, p) if n and p else 0
        for n, p in zip(trials.ravel(), rarer)
    )
    counts = np.fromiter(draws, np.float64, count)
    return np.where(chances.ravel() > 0.5, trials.ravel() - counts, counts)


def _few_successes(generator: Generator, trials: Any, chance: Any) -> int:
    """How many geometric waits fit into the trials."""
    successes, left, log_miss = -1, float(trials), float(np.log1p(-chance))
    while left >= 0:
        successes, left = successes + 1, left - math.ceil(math.log(_unit(generator)) / log_miss)
    return successes


def _many_successes(generator: Generator, trials: Any, chance: Any) -> int:
    """Hörmann's transformed rejection again, with his constants for the binomial."""
    one, n = type(chance)(1), float(trials)
    centre, peak = float(trials * chance) + 0.5, math.floor((trials + one) * chance)
    spread = float(np.sqrt(trials * chance * (one - chance)))
    log_odds = math.log(chance / (one - chance))
    b = 1.15 + 2.53 * spread
    a = 0.0248 * b - 0.0873 + 0.01 * float(chance)

    def log_weight(k: int) -> float:
        return k * log_odds - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    while True:
        across, height = _unit(generator) - 0.5, _unit(generator)
        margin = 0.5 - abs(across)
        successes = math.floor((2 * a / margin + b) * across + centre)
        if 0 <= successes <= n:
            if margin >= 0.07 and height <= 0.92 - 4.2 / b:
                return successes
            hat = height * (2.83 + 5.1 / b) * spread / (a / margin**2 + b)
            if math.log(hat) <= log_weight(successes) - log_weight(peak):
                return successes
