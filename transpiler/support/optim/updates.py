"""Applies one rule to many parameters, as a single graph once that has become a habit."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import mindspore as ms
from mindspore import Tensor, ops

from ..core.engine import compiling, has_graphs, run_compiled
from ..core.overwriting import is_assignable, overwrite

Tensors = tuple[Tensor, ...]
_MOST_GRAPHS = 16
_times_seen: Counter[Any] = Counter()
_graphs: dict[Any, Callable[..., Any]] = {}


class Update(NamedTuple):
    """`rule(parameter, gradient, *state, *numbers)` gives the new parameter and state.

    A `kernel` is a fused operator that takes the same arguments and writes them itself.
    """

    rule: Callable[..., Tensors]
    numbers: tuple[float, ...]
    kernel: Callable[..., Any] | None = None
    penalty: float = 0.0  # this times the parameter is added to the gradient


def apply_update(update: Update, rows: Sequence[Tensors], maximize: bool) -> None:
    """Each row is a parameter, its gradient and its state."""
    # Given another dtype or a view, MindSpore's fused updates silently write to a copy.
    written = (x for row in rows for x in (row[0], *row[2:]))
    is_plain = all(x.dtype == ms.float32 and x.size and is_assignable(x) for x in written)
    kernel = update.kernel if is_plain else None
    options = update.rule, kernel, maximize, bool(update.penalty)
    numbers: Sequence[Any] = (update.penalty, *update.numbers)
    key = options, tuple(row[0].shape for row in rows)
    _times_seen[key] += is_plain
    # Compiling takes as long as a hundred steps.
    if _times_seen[key] == (3 if has_graphs() else 100) and len(_graphs) < _MOST_GRAPHS:
        _graphs[key] = _compile(options, len(rows), len(rows[0]))
    is_compiled = is_plain and key in _graphs
    if is_compiled or kernel:
        numbers = [_scalar(number) for number in numbers]
    if is_compiled:
        # A graph would hold on to a Parameter's present memory.
        run_compiled(_graphs[key], *(x.data for row in rows for x in row), *numbers)
        return
    for row in rows:
        _update_one(options, row, numbers)


def _compile(options: Any, count: int, width: int) -> Any:
    def update_all(*flat: Tensor) -> Tensor:
        for start in range(0, count * width, width):
            _update_one(options, flat[start : start + width], flat[count * width :])
        return flat[-1]  # For None, the graph would call Python.

    return ms.jit(update_all)


def _update_one(options: Any, row: Tensors, numbers: Sequence[Any]) -> None:
    rule, kernel, maximize, has_penalty = options
    gradient = -row[1] if maximize else row[1]
    if has_penalty:
        gradient = gradient + row[0] * numbers[0]
    if kernel is not None:
        kernel(row[0], gradient, *row[2:], *numbers[1:])
        return
    for old, new in zip(row[:1] + row[2:], rule(row[0], gradient, *row[2:], *numbers[1:])):
        (ops.assign if compiling() else overwrite)(old, new)


@functools.lru_cache(maxsize=64)
def _scalar(value: float) -> Tensor:
    return Tensor(float(value), ms.float32)
