"""Tells one state of the random generator from another, in the same way on both sides."""

from __future__ import annotations

import zlib

import numpy as np

from ..store import Array

NO_MARK = -1
LOADER = -1  # in place of a count: a loader begins a pass, and will draw its order


def mark_of(words: Array, used: int) -> int:
    """From the Mersenne Twister's words, and how many of them it has given out."""
    return zlib.crc32(np.ascontiguousarray(words, np.uint32).data) << 10 | used
