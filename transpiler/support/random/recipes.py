"""How PyTorch turns a generator's bits into numbers on a CPU.

Each function gives `count` values as a flat array, and uses exactly the bits that PyTorch would.
`dtype` is that of the tensor to be filled, since it can change how many bits a value takes.
"""

from __future__ import annotations

import math
import warnings
from typing import Any

import mindspore as ms
import numpy as np

from .generator import Generator
from .ties import descending_order

BLOCK = 16  # normal values that are made together


def units(generator: Generator, count: int, wide: bool = True) -> Any:
    """Uniform in [0, 1): doubles of 53 bits, or singles of 24."""
    digits, kind = (53, np.float64) if wide else (24, np.float32)
    bits = generator.bits(count, wide)
    bits &= 2**digits - 1
    # NumPy converts signed integers several times faster.
    return np.multiply(bits.view(np.int64 if wide else np.int32), 2.0**-digits, dtype=kind)


def rounded(values: Any, dtype: Any) -> Any:
    """The nearest numbers that `dtype` holds. NumPy has no bfloat16, so those stay float32."""
    if dtype != ms.bfloat16:
        return np.asarray(values, str(dtype).lower())
    bits = np.asarray(values, np.float32).view(np.uint32).astype(np.int64)
    return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16, np.uint32).view(np.float32)


def uniform(generator: Generator, count: int, dtype: Any, low: Any = 0, high: Any = 1) -> Any:
    if low > high:
        raise ValueError(f"the lower bound {low} is above the upper bound {high}")
    values = units(generator, count, dtype == ms.float64)
    start, end = np.array([low, high], values.dtype)
    if (start, end) != (0, 1):
        # In double precision, since PyTorch multiplies and adds with one rounding.
        values = (np.multiply(values, end - start, dtype=np.float64) + start).astype(values.dtype)
    values = rounded(values, dtype)
    values[values == rounded(high, dtype)] = rounded(low, dtype)
    return values


def normal(
    generator: Generator, count: int, dtype: Any, mean: Any = 0, std: Any = 1, packed: bool = True
) -> Any:
    """A tensor is filled in blocks if it is large enough and `packed`, which is contiguous."""
    if std < 0:
        raise ValueError(f"the standard deviation must not be negative, and is {std}")
    if count < BLOCK or not packed:
        return normal_in_pairs(generator, count) * std + mean
    whole = count - count % BLOCK
    if dtype in (ms.float32, ms.float64):
        values = units(generator, count, dtype == ms.float64)
    else:  # Narrow types draw nothing for the ragged end at first.
        values = np.resize(units(generator, whole, wide=False), count)
    _transform_blocks(values[:whole])
    if count % BLOCK:
        values[-BLOCK:] = units(generator, BLOCK, dtype == ms.float64)
        _transform_blocks(values[-BLOCK:])
    values *= float(std)
    values += float(mean)
    return values


def _transform_blocks(values: Any) -> None:
    """Box-Muller, in place: a block's first half gives the radii, and its second the angles."""
    for start in range(0, len(values), 2**16):  # pieces that stay in the cache
        halves = values[start : start + 2**16].reshape(-1, 2, BLOCK // 2)
        radii, angles = np.sqrt(-2 * np.log(1 - halves[:, 0])), 2 * math.pi * halves[:, 1]
        halves[:, 0], halves[:, 1] = radii * np.cos(angles), radii * np.sin(angles)


def normal_in_pairs(generator: Generator, count: int) -> Any:
    """Box-Muller in double precision. A value that is left over waits for the next call."""
    if count == 0:
        return np.zeros(0)
    waiting = [] if generator.spare_normal is None else [generator.spare_normal]
    pairs = units(generator, (count - len(waiting) + 1) // 2 * 2).reshape(-1, 2)
    angles, radii = 2 * math.pi * pairs[:, :1], np.sqrt(-2 * np.log1p(-pairs[:, 1:]))
    values = np.append(waiting, radii * np.hstack([np.cos(angles), np.sin(angles)]))
    generator.spare_normal = float(values[-1]) if len(values) > count else None
    return values[:count]


def integers(generator: Generator, count: int, dtype: Any, low: Any, high: Any) -> Any:
    low, span = int(low), int(high) - int(low)
    if span <= 0:
        raise ValueError("the upper bound of random integers must be above the lower one")
    bits = generator.bits(count, wide=span >= 2**28).astype(np.uint64)
    return (bits % np.uint64(span) + np.uint64(low % 2**64)).view(np.int64)


def any_integers(generator: Generator, count: int, dtype: Any, largest: int) -> Any:
    """Up to `largest`, which is set by `dtype`. So is the number of bits, unlike in `integers`."""
    bits = generator.bits(count, wide=dtype in (ms.int64, ms.float64)).astype(np.uint64)
    return (bits % np.uint64(largest + 1)).view(np.int64)


def new_seed(generator: Generator) -> int:
    return int(generator.bits(1, wide=True)[0]) % 2**63


def permutation(generator: Generator, count: int, dtype: Any = None) -> list[int]:
    """Fisher-Yates, from the front."""
    if count >= (2**32 - 1) // 20:
        warnings.warn(f"a shuffle of {count} items is not in PyTorch's order", stacklevel=2)
        return list(generator.numpy.permutation(count).tolist())
    order = list(range(count))
    steps = generator.bits(max(count - 1, 0)) % np.arange(count, 1, -1)
    for place, step in enumerate(steps.tolist()):
        order[place], order[place + step] = order[place + step], order[place]
    return order


def bernoulli(generator: Generator, count: int, dtype: Any, chance: Any) -> Any:
    """`chance` is a number, or an array of `count` whose own dtype decides the precision."""
    if not np.all((chance >= 0) & (chance <= 1)):
        raise ValueError("a probability must be from 0 to 1")
    wide = np.asarray(chance).dtype not in (np.float16, np.float32)
    return units(generator, count, wide) < np.ravel(chance)


def dropout_mask(generator: Generator, count: int, dtype: Any, p: float) -> Any:
    """0 for what is dropped, and the gain for what is kept."""
    bits = generator.bits(count, wide=True)
    bits &= 2**53 - 1
    gain = rounded(1 / rounded(1 - p, ms.float64 if dtype == ms.float64 else ms.float32), dtype)
    return np.multiply(bits < np.uint64(math.ceil((1 - p) * 2**53)), gain, dtype=gain.dtype)


def packed_dropout_mask(
    generator: Generator,
    count: int,
    dtype: Any,
    p: float,
    lengths: Any,
    is_sorted: bool,
    width: int,
) -> Any:
    """For padded (time, batch, width). A packed batch runs through time, longest sequence first."""
    mask = np.zeros((count // width // len(lengths), len(lengths), width))
    rows = np.arange(len(lengths)) if is_sorted else descending_order(lengths)
    times, ranks = np.nonzero(np.arange(len(mask))[:, None] < lengths[rows])
    drawn = dropout_mask(generator, len(times) * width, dtype, p)
    mask[times, rows[ranks]] = drawn.reshape(-1, width)
    return mask


def leaky_slopes(
    generator: Generator, count: int, dtype: Any, input: Any, low: float, high: float
) -> Any:
    """A uniform slope for each element that is not positive, and 1 for the others."""
    slopes, leaks = np.ones(count), np.ravel(input <= 0)
    slopes[leaks] = units(generator, int(leaks.sum())) * (high - low) + low
    return slopes


def exponential(generator: Generator, count: int, dtype: Any, rate: Any = 1) -> Any:
    return np.log1p(-units(generator, count)) / -rate


def geometric(generator: Generator, count: int, dtype: Any, p: Any) -> Any:
    return np.ceil(np.log(units(generator, count)) / math.log1p(-p))


def cauchy(generator: Generator, count: int, dtype: Any, median: Any, sigma: Any) -> Any:
    return median + sigma * np.tan(math.pi * (units(generator, count) - 0.5))


def log_normal(generator: Generator, count: int, dtype: Any, mean: Any, std: Any) -> Any:
    return np.exp(normal_in_pairs(generator, count) * std + mean)


def choices(
    generator: Generator,
    count: int,
    dtype: Any,
    weights: Any,
    replacement: bool,
    transposed: bool = False,
) -> Any:
    """Positions along the last axis of `weights`, the same number for each row."""
    rows = weights.reshape(-1, weights.shape[-1])
    if not (np.isfinite(rows).all() and (rows >= 0).all() and rows.any(1).all()):
        raise RuntimeError("probability tensor contains either `inf`, `nan` or element < 0")
    each = count // max(len(rows), 1)
    if replacement and each > 1:
        ends = np.cumsum(rows, 1, np.promote_types(rows.dtype, np.float32))
        places = units(generator, count).reshape(-1, each)
        found = [np.searchsorted(row, own) for row, own in zip(ends / ends[:, -1:], places)]
        return np.ravel(found)
    # The order in which exponential clocks with these rates ring.
    times = exponential(generator, rows.size, dtype).astype(rows.dtype)
    earliness = rows / times.reshape(rows.shape, order="F" if transposed else "C")
    if each == 1:
        return earliness.argmax(1)
    return np.argsort(-earliness, 1, kind="stable")[:, :each].ravel()
