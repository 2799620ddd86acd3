"""One call of an operator, and ways to get gradients for it that can be differentiated again.

Each way is called with the operation, its floating-point inputs, its outputs and their gradients.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ...core.engine import executor, new_operator, run_backward
from ..grad_mode import enable_grad, is_grad_enabled, no_grad

Tensors = tuple[Any, ...]
_HOLE = object()


class Operation:
    """An intercepted call, which can be repeated with other floating-point operands."""

    def __init__(self, name: str, args: Sequence[Any]) -> None:
        self.name = name
        # MindSpore's older operators arrive as (primitive, name, operands).
        self.header = tuple(args[:2]) if isinstance(args[0], ops.Primitive) else ()
        self.template = _replaced(operands_of(args), lambda x: _HOLE if is_inexact(x) else x)

    @property
    def attributes(self) -> dict[str, Any]:
        return dict(self.header[0].attrs)

    def operands(self, tensors: Sequence[Tensor]) -> Tensors:
        rest = iter(tensors)
        return _replaced(self.template, lambda x: next(rest) if x is _HOLE else x)

    def __call__(self, *tensors: Tensor) -> Tensors:
        operands = self.operands(tensors)
        if self.header:
            return as_tuple(executor().run_op_async(*self.header, operands))
        return as_tuple(new_operator(self.name)(list(operands)))


def operands_of(args: Sequence[Any]) -> Sequence[Any]:
    return args[2] if args and isinstance(args[0], ops.Primitive) else args


def tensors_in(operands: Sequence[Any]) -> Iterator[Tensor]:
    for operand in operands:
        if isinstance(operand, (tuple, list)):
            yield from tensors_in(operand)
        elif isinstance(operand, Tensor):
            yield operand


def is_inexact(value: Any) -> bool:
    return isinstance(value, Tensor) and bool(value.is_floating_point() or value.is_complex())


def _replaced(operands: Sequence[Any], replace: Callable[[Any], Any]) -> Tensors:
    return tuple(
        _replaced(x, replace) if isinstance(x, (tuple, list)) else replace(x) for x in operands
    )


def pull_back(outputs: Tensors, inputs: Tensors, seeds: Tensors) -> Tensors:
    """The gradients of `inputs`, or None for each that needs none. Recorded if the caller is."""
    pairs = [(y, seed) for y, seed in zip(outputs, seeds) if y._requires_grad and seed is not None]
    wanted = tuple(x for x in inputs if x._requires_grad)
    if not (pairs and wanted):
        return (None,) * len(inputs)
    ys, seeds = zip(*pairs)
    found = iter(run_backward(ys, copies(seeds), wanted, True, is_grad_enabled()))
    return tuple(next(found) if x._requires_grad else None for x in inputs)


def copies(gradients: Tensors) -> Tensors:
    """A view that enters a backward pass loses its history."""
    return tuple(g if g is None else ops.deepcopy(g) for g in gradients)


def _leaf(tensor: Tensor, needs_gradient: bool) -> Tensor:
    leaf = ops.stop_gradient(tensor)
    leaf._requires_grad = needs_gradient
    return leaf


def through_form(form: Callable[..., Any]) -> Callable[..., Tensors]:
    """Differentiates `form(operation, outputs, *operands)`, which computes the first outputs."""

    def derive(operation: Operation, inputs: Tensors, outputs: Tensors, seeds: Tensors) -> Tensors:
        # One input may be another, or be computed from it, and each needs its own share.
        own = tuple(ops.deepcopy(x) if x._requires_grad else x for x in inputs)
        result = form(operation, outputs, *operation.operands(own))
        return pull_back(as_tuple(result), own, seeds)

    return derive


def through_slopes(*slopes: Callable[..., Tensor]) -> Callable[..., Tensors]:
    """For an elementwise function, whose derivative for each input is `slope(*operands)`."""

    def derive(operation: Operation, inputs: Tensors, outputs: Tensors, seeds: Tensors) -> Tensors:
        operands = operation.operands(inputs)
        return tuple(
            _summed_to(x, seeds[0] * slope(*operands)) if x._requires_grad else None
            for x, slope in zip(inputs, slopes)
        )

    return derive


def _summed_to(x: Tensor, gradient: Tensor) -> Tensor:
    sizes = (1,) * (gradient.ndim - x.ndim) + x.shape
    spread = tuple(axis for axis, size in enumerate(sizes) if size != gradient.shape[axis])
    return (gradient.sum(spread) if spread else gradient).reshape(x.shape).astype(x.dtype)


def as_piecewise_linear(
    operation: Operation, inputs: Tensors, outputs: Tensors, seeds: Tensors
) -> Tensors:
    """For an elementwise function whose slope is constant between its kinks."""
    with enable_grad():
        leaf = _leaf(inputs[0], True)
        result = operation(leaf)
    with no_grad():
        (slope,) = pull_back(result, (leaf,), (ops.ones_like(leaf),))
    return (seeds[0] * slope,)


def as_linear(operation: Operation, inputs: Tensors, outputs: Tensors, seeds: Tensors) -> Tensors:
    """For an operator that is linear in all its floating-point operands together."""
    form = _Multilinear(operation, [len(inputs), len(outputs)])
    found = _Partial.apply(form, 0, *map(ops.stop_gradient, inputs), *seeds)
    return tuple(g if x._requires_grad else None for x, g in zip(inputs, as_tuple(found)))


def as_multilinear(
    operation: Operation, inputs: Tensors, outputs: Tensors, seeds: Tensors
) -> Tensors:
    """For an operator that is linear in each operand that needs a gradient, as a product is."""
    form = _Multilinear(operation, [1] * len(inputs) + [len(outputs)])
    # The node of a weight that was resized still expects a gradient of its first shape.
    return form.partials([x._requires_grad for x in inputs], (*copies(inputs), *seeds))


class _Multilinear:
    """The sum of an operation's outputs times their seeds, which is linear in each slot.

    A slot is a run of inputs; the last one holds the seeds. The derivative for a slot is again
    such a function, so the operator's first derivative is enough for every order.
    """

    def __init__(self, operation: Operation, sizes: list[int]) -> None:
        self.operation = operation
        self.slots = [slice(sum(sizes[:n]), sum(sizes[: n + 1])) for n in range(len(sizes))]

    def partial(self, slot: int, tensors: Tensors) -> Tensors:
        inputs, seeds = tensors[: self.slots[-1].start], tensors[self.slots[-1]]
        if slot == len(self.slots) - 1:
            return self.operation(*inputs)
        chosen = range(len(inputs))[self.slots[slot]]
        with enable_grad():
            leaves = tuple(_leaf(x, n in chosen) for n, x in enumerate(inputs))
            outputs = self.operation(*leaves)
        own = leaves[self.slots[slot]]
        found = pull_back(outputs, own, seeds)
        return tuple(ops.zeros_like(x) if g is None else g for x, g in zip(own, found))

    def partials(self, needed: Sequence[bool], tensors: Tensors) -> Tensors:
        """Recorded derivatives for the slots that have a needed tensor, and None for the rest."""
        found: list[Any] = [None] * len(needed)
        for number, slot in enumerate(self.slots):
            if any(needed[slot]):
                # Its own slot gives only shapes.
                others = list(tensors)
                others[slot] = map(ops.stop_gradient, tensors[slot])
                found[slot] = as_tuple(_Partial.apply(self, number, *others))
        return tuple(g if is_needed else None for g, is_needed in zip(found, needed))


class _Partial(ms._Function):
    @staticmethod
    def forward(ctx: Any, form: _Multilinear, slot: int, *tensors: Tensor) -> Tensors:
        ctx.form, ctx.slot = form, form.slots[slot]
        ctx.save_for_backward(*tensors)
        return tuple(map(ops.deepcopy, form.partial(slot, tensors)))

    @staticmethod
    def backward(ctx: Any, *seeds: Tensor) -> Tensors:
        tensors = list(ctx.saved_tensors)
        needed = [x._requires_grad for x in tensors]
        tensors[ctx.slot] = seeds
        return None, None, *ctx.form.partials(needed, tuple(tensors))


def as_tuple(value: Any) -> Tensors:
    return tuple(value) if isinstance(value, (tuple, list)) else (value,)
