"""A step length that meets the strong Wolfe conditions, by bracketing and then narrowing.

The safeguards are those with which PyTorch tries the same lengths.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

_DECREASE, _CURVATURE = 1e-4, 0.9
_NARROWEST = 1e-9


class Trial(NamedTuple):
    length: float
    loss: float
    slope: float  # along the direction of search
    gradient: Any


def strong_wolfe(
    attempt: Callable[[float], Trial], start: Trial, length: float, reach: float, budget: int
) -> Trial:
    """`reach` is the direction's largest element, and `budget` the attempts after the first."""

    def is_too_far(trial: Trial) -> bool:
        return trial.loss > start.loss + _DECREASE * trial.length * start.slope

    def is_flat(trial: Trial) -> bool:
        return abs(trial.slope) <= -_CURVATURE * start.slope

    previous, trial, used = start, attempt(length), 0
    while used < budget:
        if is_too_far(trial) or (used > 1 and trial.loss >= previous.loss):
            break
        if is_flat(trial):
            return trial
        if trial.slope >= 0:
            break
        nearest = trial.length + 0.01 * (trial.length - previous.length)
        length = _cubic_minimum(previous, trial, nearest, 10 * trial.length)
        previous, trial, used = trial, attempt(length), used + 1
    else:
        previous = start

    best, other = (previous, trial) if previous.loss <= trial.loss else (trial, previous)
    was_cramped = False
    while used < budget and abs(best.length - other.length) * reach >= _NARROWEST:
        low, high = sorted((best.length, other.length))
        length, margin = _cubic_minimum(best, other, low, high), 0.1 * (high - low)
        # One attempt near an end is allowed. A second, or one at the end itself, is moved in.
        is_cramped = min(high - length, length - low) < margin
        if is_cramped and (was_cramped or not low < length < high):
            length = high - margin if high - length < length - low else low + margin
            is_cramped = False
        trial, used, was_cramped = attempt(length), used + 1, is_cramped
        if is_too_far(trial) or trial.loss >= best.loss:
            best, other = (best, trial) if best.loss <= trial.loss else (trial, best)
        elif is_flat(trial):
            return trial
        else:
            has_passed = trial.slope * (other.length - best.length) >= 0
            best, other = trial, best if has_passed else other
    return best


def _cubic_minimum(a: Trial, b: Trial, low: float, high: float) -> float:
    """Of the cubic with both trials' losses and slopes, kept within bounds."""
    if a.length > b.length:
        a, b = b, a
    width = b.length - a.length
    bend = a.slope + b.slope - 3 * (b.loss - a.loss) / width if width else math.nan
    discriminant = bend * bend - a.slope * b.slope
    if not discriminant >= 0:
        return (low + high) / 2
    root = math.sqrt(discriminant)
    divisor = b.slope - a.slope + 2 * root
    length = b.length - width * (b.slope + root - bend) / divisor if divisor else (low + high) / 2
    return min(max(length, low), high)
