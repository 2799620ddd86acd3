"""The weights that resample one axis. They depend on sizes alone, so NumPy works them out."""

from __future__ import annotations

from typing import Any

import numpy as np

Array = Any


def nearest_sources(old: int, new: int, step: float, exact: bool) -> Array:
    """For each output position, the input position that it copies."""
    positions = np.arange(new, dtype=np.float32) + np.float32(0.5 if exact else 0)
    return np.minimum((positions * np.float32(step)).astype(np.int64), old - 1)


def area_weights(old: int, new: int) -> Array:
    """A (new, old) matrix that averages all the inputs that each output overlaps."""
    outputs, inputs = np.ogrid[:new, :old]
    overlaps = ((inputs + 1) * new > outputs * old) & (inputs * new < (outputs + 1) * old)
    return overlaps / overlaps.sum(axis=1, keepdims=True)


def filter_weights(old: int, new: int, step: float, align_corners: bool, cubic: bool) -> Array:
    """A (new, old) matrix for linear or cubic interpolation, which repeats the edges."""
    outputs = np.arange(new)
    centres = outputs * step if align_corners else (outputs + 0.5) * step - 0.5
    weights = np.zeros((new, old))
    for offset in (-1, 0, 1, 2):
        taps = np.floor(centres).astype(np.int64) + offset
        distance = np.abs(taps - centres)
        weight = _cubic(distance, -0.75) if cubic else _triangle(distance)
        weights[outputs, np.clip(taps, 0, old - 1)] += weight
    return weights


def antialias_weights(old: int, new: int, step: float, cubic: bool) -> Array:
    """A (new, old) matrix whose filter widens as the axis shrinks, and stops at the edges."""
    outputs, inputs = np.ogrid[:new, :old]
    distance = np.abs(inputs + 0.5 - (outputs + 0.5) * step) / max(step, 1.0)
    weights = _cubic(distance, -0.5) if cubic else _triangle(distance)
    return weights / weights.sum(axis=1, keepdims=True)


def cubic_near(distance: Array, sharpness: float) -> Array:
    """Keys' cubic kernel for distances up to 1."""
    return ((sharpness + 2) * distance - (sharpness + 3)) * distance * distance + 1


def cubic_far(distance: Array, sharpness: float) -> Array:
    """Keys' cubic kernel for distances from 1 to 2."""
    return sharpness * (distance - 1) * (distance - 2) * (distance - 2)


def _cubic(distance: Array, sharpness: float) -> Array:
    far = cubic_far(np.minimum(distance, 2), sharpness)
    return np.where(distance <= 1, cubic_near(distance, sharpness), far)


def _triangle(distance: Array) -> Array:
    return np.maximum(1 - distance, 0)
