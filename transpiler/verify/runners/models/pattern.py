"""The fixed numbers that stand in for random ones on both sides.

Dropout keeps every element and still scales them. That needs no agreement on the layout of its
mask, and still shows a wrong rate or a wrong mode.
"""

from __future__ import annotations

from typing import Any

DROPOUT = "dropout"


def uniform(positions: Any) -> Any:
    """From integer positions to integers below 1024, which `to_unit` turns into the draws."""
    return (positions * 633 + 300) % 1024


def to_unit(steps: Any) -> Any:
    """Exact in float32, so a comparison with a probability gives the same on both sides."""
    return (steps + 0.5) / 1024


def to_normal(units: Any) -> Any:
    return (units - 0.5) * 3.5  # about unit variance
