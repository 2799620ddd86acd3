"""Jacobians, Hessians and their products with vectors, for functions of tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mindspore import Tensor, ops

from .grad_mode import enable_grad
from .gradients import requires_grad_
from .tape import grad

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

Tensors = tuple[Tensor, ...]


class _Call:
    """`function(*inputs)` on the tape. Its methods give results nested as the caller's were."""

    def __init__(
        self, function: Callable[..., Any], inputs: Any, keeps: bool, strict: bool
    ) -> None:
        self.given, self.keeps, self.strict = inputs, keeps, strict
        self.inputs = tuple(map(self._variable, _as_tuple(inputs)))
        self.result = function(*self.inputs)
        self.outputs = _as_tuple(self.result)

    def _variable(self, x: Tensor) -> Tensor:
        """Each is a tensor of its own, also where one was given twice."""
        if self.keeps and x._requires_grad:
            return ops.deepcopy(x)
        return requires_grad_(ops.deepcopy(ops.stop_gradient(x)))

    def pull(self, outputs: Tensors, inputs: Tensors, seeds: Any, records: bool) -> Tensors:
        pairs = [(y, seed) for y, seed in zip(outputs, seeds) if y._requires_grad]
        found: Any = (None,) * len(inputs)
        if pairs:
            ys, seeds = zip(*pairs)
            found = grad(ys, inputs, seeds, True, records, allow_unused=True)
        if self.strict and any(g is None for g in found):
            raise RuntimeError("the output does not depend on one of the inputs, and strict=True")
        return tuple(ops.zeros_like(x) if g is None else g for x, g in zip(inputs, found))

    def push(self, outputs: Tensors, vectors: Tensors) -> Tensors:
        """The product with the Jacobian, as the gradient of one with its transpose."""
        seeds = tuple(requires_grad_(ops.zeros_like(y)) for y in outputs)
        return self.pull(self.pull(outputs, self.inputs, seeds, True), seeds, vectors, self.keeps)

    def gradient(self) -> Tensors:
        if isinstance(self.result, tuple) or self.result.size != 1:
            raise RuntimeError("the function must return a single tensor with one element")
        return self.pull(self.outputs, self.inputs, [None], True)

    def rows(self, output: Tensor) -> Any:
        """The Jacobian of one output for each input."""
        units = ops.eye(output.size, dtype=output.dtype).reshape((-1, *output.shape))
        rows = [self.pull((output,), self.inputs, (unit,), self.keeps) for unit in units]
        blocks = (ops.stack(each) for each in zip(*rows))
        shaped = (block.reshape(output.shape + x.shape) for block, x in zip(blocks, self.inputs))
        return self.like(self.given, tuple(shaped))

    def like(self, model: Any, values: Tensors) -> Any:
        values = values if self.keeps else tuple(map(ops.stop_gradient, values))
        return values if isinstance(model, tuple) else values[0]

    def with_result(self, model: Any, values: Tensors) -> tuple[Any, Any]:
        return self.like(self.result, self.outputs), self.like(model, values)


def _as_tuple(value: Any) -> Tensors:
    return value if isinstance(value, tuple) else (value,)


def _vectors(given: Any, count: int) -> Tensors:
    """None stands for 1, where there is a single number."""
    vectors = (None,) * count if given is None else _as_tuple(given)
    if len(vectors) != count:
        raise RuntimeError(f"got {len(vectors)} vectors for {count} tensors")
    return vectors


@enable_grad()
def vjp(
    func: Any, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> Any:
    call = _Call(func, inputs, create_graph, strict)
    seeds = _vectors(v, len(call.outputs))
    return call.with_result(inputs, call.pull(call.outputs, call.inputs, seeds, create_graph))


@enable_grad()
def jvp(
    func: Any, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> Any:
    call = _Call(func, inputs, create_graph, strict)
    return call.with_result(call.result, call.push(call.outputs, _vectors(v, len(call.inputs))))


@enable_grad()
def vhp(
    func: Any, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> Any:
    call = _Call(func, inputs, create_graph, strict)
    seeds = _vectors(v, len(call.inputs))
    return call.with_result(inputs, call.pull(call.gradient(), call.inputs, seeds, create_graph))


def hvp(
    func: Any, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> Any:
    """A Hessian is symmetric."""
    return vhp(func, inputs, v, create_graph, strict)


@enable_grad()
def jacobian(func: Any, inputs: Any, create_graph: bool = False, strict: bool = False) -> Any:
    call = _Call(func, inputs, create_graph, strict)
    blocks = tuple(map(call.rows, call.outputs))
    return blocks if isinstance(call.result, tuple) else blocks[0]


@enable_grad()
def hessian(func: Any, inputs: Any, create_graph: bool = False, strict: bool = False) -> Any:
    call = _Call(func, inputs, create_graph, strict)
    blocks = tuple(map(call.rows, call.gradient()))
    return blocks if isinstance(inputs, tuple) else blocks[0]
