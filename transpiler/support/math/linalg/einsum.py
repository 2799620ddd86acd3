"""Einstein summation as transposes and matrix products, since `ops.einsum` has no CPU kernel.

The equation is read in plain Python, outside the graph, so a graph holds only the tensor steps.
"""

from __future__ import annotations

import string
from functools import cache
from typing import Any

import mindspore as ms
from mindspore import ops

from ...tensors.axes import broadcast_sizes, element_count
from ...tensors.empty_batches import constant_for, has_no_elements
from ..complex_numbers import multiply
from ..sums import total

__all__ = ["einsum"]

Axes = tuple[int, ...]


def einsum(equation: Any, *operands: Any) -> ms.Tensor:
    """Takes `"ij,jk", a, b`, or `"ij,jk", [a, b]`, or `a, [0, 1], b, [1, 2]`."""
    if not isinstance(equation, str):
        listed = (equation,) + operands
        paired = len(listed) // 2 * 2
        equation, operands = _spell(listed[1:paired:2], listed[paired:]), listed[:paired:2]
    elif isinstance(operands[0], (list, tuple)):
        operands = tuple(operands[0])
    reductions, contractions, order = _plan(equation, [operand.ndim for operand in operands])
    result = _reduce(operands[0], reductions[0])
    for index in range(1, len(operands)):
        operand = _reduce(operands[index], reductions[index])
        result = _contract(result, operand, contractions[index - 1])
    return _permute(result, order)


def _permute(x: ms.Tensor, order: Axes) -> ms.Tensor:
    return x if order == tuple(range(len(order))) else ops.permute(x, order)


def _reduce(x: ms.Tensor, reduction: Any) -> ms.Tensor:
    """Take the diagonals of repeated labels, and sum the axes that nothing else needs."""
    diagonals, summed = reduction
    for first, second in diagonals:
        x = ops.diagonal(x, 0, first, second)
    return total(x, summed).astype(x.dtype) if summed else x


def _contract(left: ms.Tensor, right: ms.Tensor, contraction: Any) -> ms.Tensor:
    """Multiply (batch, rows, summed) by (batch, summed, columns), each a group of axes."""
    left_order, right_order, batch_rank, summed_rank = contraction
    left, right = _permute(left, left_order), _permute(right, right_order)
    rows_end, columns_start = left.ndim - summed_rank, batch_rank + summed_rank
    rows, columns = left.shape[batch_rank:rows_end], right.shape[columns_start:]
    if summed_rank == 0:
        left = left.reshape(left.shape + (1,) * len(columns))
        return multiply(left, right.reshape(right.shape[:batch_rank] + (1,) * len(rows) + columns))
    batch = broadcast_sizes(left.shape[:batch_rank], right.shape[:batch_rank])
    summed = broadcast_sizes(left.shape[rows_end:], right.shape[batch_rank:columns_start])
    if has_no_elements(left) or has_no_elements(right):
        return constant_for(batch + rows + columns, 0, left.dtype, left, right)
    product = ops.bmm(_stack(left, batch, rows, summed), _stack(right, batch, summed, columns))
    return product.reshape(batch + rows + columns)


def _stack(x: ms.Tensor, batch: Axes, rows: Axes, columns: Axes) -> ms.Tensor:
    if x.shape != batch + rows + columns:
        x = ops.broadcast_to(x, batch + rows + columns)
    return x.reshape(element_count(batch), element_count(rows), element_count(columns))


@ms.constexpr
def _spell(inputs: Any, output: Any) -> str:
    """The equation for lists of numbered axes."""
    letters = string.ascii_uppercase + string.ascii_lowercase

    def term(labels: Any) -> str:
        return "".join(letters[label] if isinstance(label, int) else "..." for label in labels)

    return "->".join([",".join(map(term, inputs)), *map(term, output)])


@ms.constexpr
def _plan(equation: str, ranks: Any) -> Any:
    return _steps(equation, tuple(ranks))


@cache
def _steps(equation: str, ranks: Axes) -> tuple[Any, Any, Axes]:
    """A reduction for each operand, a contraction for each after the first, and the last order."""
    terms, output = _parse(equation, ranks)
    reductions, contractions, held = [], [], ""
    for index, term in enumerate(terms):
        needed_later = output + "".join(terms[index + 1 :])
        term, reduction = _plan_reduction(term, held + needed_later)
        reductions.append(reduction)
        if index:
            term, contraction = _plan_contraction(held, term, needed_later)
            contractions.append(contraction)
        held = term
    return tuple(reductions), tuple(contractions), _positions(held, output)


def _positions(term: str, labels: str) -> Axes:
    return tuple(term.index(label) for label in labels)


def _among(term: str, labels: str) -> str:
    return "".join(label for label in term if label in labels)


def _without(term: str, labels: str) -> str:
    return "".join(label for label in term if label not in labels)


def _plan_reduction(term: str, needed: str) -> tuple[str, Any]:
    diagonals = []
    for label in dict.fromkeys(term):
        while term.count(label) > 1:
            diagonals.append((term.index(label), term.index(label, term.index(label) + 1)))
            term = term.replace(label, "", 2) + label
    return _among(term, needed), (tuple(diagonals), _positions(term, _without(term, needed)))


def _plan_contraction(left: str, right: str, needed: str) -> tuple[str, Any]:
    shared = _among(left, right)
    batch, summed = _among(shared, needed), _without(shared, needed)
    rows, columns = _without(left, shared), _without(right, shared)
    orders = _positions(left, batch + rows + summed), _positions(right, batch + summed + columns)
    return batch + rows + columns, (*orders, len(batch), len(summed))


def _parse(equation: str, ranks: Axes) -> tuple[list[str], str]:
    """One label for each axis of each operand and of the result. Digits stand for the ellipsis."""
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(ranks):
        raise ValueError(f"einsum: {equation!r} has {len(terms)} operands, not {len(ranks)}")
    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks)]
    for term, rank, count in zip(terms, ranks, hidden):
        if not set(term.replace("...", "", 1)) <= set(string.ascii_letters):
            raise ValueError(f"einsum: {term!r} may hold only letters and one ellipsis")
        if count < 0 or (count > 0 and "..." not in term):
            raise ValueError(f"einsum: {term!r} does not fit an operand with {rank} dimensions")
    ellipsis = string.digits[: max(hidden)]
    if not arrow:
        output = "..." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    output = output.replace("...", ellipsis, 1)
    terms = [t.replace("...", ellipsis[len(ellipsis) - n :]) for t, n in zip(terms, hidden)]
    if len(set(output)) < len(output) or _without(output, "".join(terms)):
        raise ValueError(f"einsum: the result of {equation!r} repeats or invents a label")
    return terms, output
