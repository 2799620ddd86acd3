"""Where PyTorch's unstable sort leaves equal keys, which decides whose dropout mask is whose."""

from __future__ import annotations

from typing import Any

import numpy as np

_SHORT = 16  # A range this short is finished by insertion, which is stable.


def descending_order(keys: Any) -> Any:
    """Positions from the largest key to the smallest, by quicksort around a median of three."""
    order, rank = list(range(len(keys))), (-keys).tolist()
    pending = [(0, len(order))]
    while pending:
        start, end = pending.pop()
        if end - start > _SHORT:
            cut = _partition(order, rank, start, end)
            pending += [(start, cut), (cut, end)]
    return np.array(sorted(order, key=rank.__getitem__), np.int64)


def _partition(order: list[int], rank: list[Any], start: int, end: int) -> int:
    first, middle, last = start + 1, (start + end) // 2, end - 1
    a, b, c = (rank[order[place]] for place in (first, middle, last))
    if a < b:
        median = middle if b < c else last if a < c else first
    else:
        median = first if a < c else last if b < c else middle
    order[start], order[median] = order[median], order[start]
    pivot, left, right = rank[order[start]], first, last
    while True:
        while rank[order[left]] < pivot:
            left += 1
        while rank[order[right]] > pivot:
            right -= 1
        if left >= right:
            return left
        order[left], order[right] = order[right], order[left]
        left, right = left + 1, right - 1
