"""What Python has syntax for and the graph compiler has not."""

from __future__ import annotations

from typing import Any

__all__ = ["chained"]


def chained(groups: list[list[Any]]) -> list[Any]:
    """The items of every group in turn: a comprehension with two `for` clauses."""
    items: list[Any] = []
    for group in groups:
        items = items + group
    return items
