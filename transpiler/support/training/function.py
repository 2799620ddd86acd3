"""Operations with a backward pass of their own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, nn, ops

from ..core.doubts import refuse_compiling
from ..core.engine import compiling
from .grad_mode import no_grad

__all__ = ["Function"]


class Function(ms._Function):
    """A subclass defines static `forward` and `backward` methods, and is called by `apply`."""

    def __init_subclass__(cls) -> None:
        if "apply" in cls.__dict__:
            return
        eager = super().apply
        bridge = _GraphBridge(cls)

        # A graph does not bind a classmethod, so each subclass gets a function of its own.
        def apply(*args: Any) -> Any:
            if compiling():
                # Bundled only with: _drawing
                refuse_compiling("a graph with a Function would abort at a draw that NumPy makes")
                return bridge(args)
            return eager(*args)

        cls.apply = staticmethod(apply)

    @property
    def saved_variables(self) -> Any:
        return self.saved_tensors


class _Context:
    """Stands in for `ctx` where the tape is not there to make one."""

    def __init__(self, args: tuple[Any, ...]) -> None:
        self.needs_input_grad = tuple(map(_is_differentiable, args))
        self.save_for_backward()

    def save_for_backward(self, *tensors: Tensor) -> None:
        self.saved_tensors = self.saved_variables = tensors

    def _ignore(self, *_: Any) -> None:
        """These hints change nothing for a single call of `backward`."""

    mark_dirty = mark_non_differentiable = set_materialize_grads = _ignore


class _GraphBridge(nn.Cell):
    """Runs a Function from a graph by calling back into Python, since a graph has no `ctx`."""

    def __init__(self, function: type[Function]) -> None:
        super().__init__()

        @ops.constexpr(check=False)
        def layouts(is_tensor: tuple[bool, ...], described: tuple[Any, ...]) -> Any:
            args = tuple(ops.ones(*x) if flag else x for flag, x in zip(is_tensor, described))
            output = _forward(function, args)[1]
            found = tuple((y.shape, y.dtype) for y in _as_tuple(output))
            return isinstance(output, tuple), found

        self.layouts = layouts
        self.run_forward = _opaque(lambda args: _as_tuple(_forward(function, args)[1]))
        self.run_backward = _opaque(lambda *values: _backward(function, *values))

    def construct(self, args: tuple[Any, ...]) -> Any:
        is_tensor = [isinstance(x, Tensor) for x in args]
        described = [(x.shape, x.dtype) if isinstance(x, Tensor) else x for x in args]
        several, layouts = self.layouts(tuple(is_tensor), tuple(described))
        found = self.run_forward(args)
        outputs = [_typed(found[i], layouts[i][0], layouts[i][1]) for i in range(len(layouts))]
        return tuple(outputs) if several else outputs[0]

    def bprop(self, args: tuple[Any, ...], output: Any, output_grad: Any) -> tuple[Any]:
        found = self.run_backward(args, output, output_grad)
        gradients = [
            _typed(found[i], args[i].shape, args[i].dtype) if isinstance(args[i], Tensor) else 0
            for i in range(len(args))
        ]
        return (tuple(gradients),)


def _opaque(function: Callable[..., Any]) -> Any:
    """The compiler has no source for a method wrapper, so it leaves the call to Python."""
    return function.__call__  # type: ignore[operator]


def _typed(value: Any, shape: tuple[int, ...], dtype: Any) -> Tensor:
    """Tell the compiler the dtype and shape of a tensor that came from Python."""
    return ops.Reshape()(Tensor(value, dtype=dtype), shape)


@no_grad()
def _forward(function: type[Function], args: tuple[Any, ...]) -> tuple[_Context, Any]:
    context = _Context(args)
    if function.setup_context is ms._Function.setup_context:
        return context, function.forward(context, *args)
    output = function.forward(*args)
    function.setup_context(context, args, output)
    return context, output


@no_grad()
def _backward(
    function: type[Function], args: tuple[Any, ...], output: Any, output_grad: Any
) -> tuple[Any, ...]:
    context, repeated = _forward(function, args)
    for first, second in zip(_as_tuple(output), _as_tuple(repeated)):
        if not np.allclose(first.asnumpy(), second.asnumpy(), equal_nan=True):
            raise RuntimeError(
                f"GRAPH mode runs {function.__name__}.forward again for the gradient, and the "
                "result changed; pass random numbers in as arguments, or use PyNative mode"
            )
    gradients = _as_tuple(function.backward(context, *_as_tuple(output_grad)))
    return tuple(
        ops.zeros_like(x) if found is None and isinstance(x, Tensor) else found
        for x, found in zip(args, gradients)
    )


def _is_differentiable(value: Any) -> bool:
    return isinstance(value, Tensor) and bool(value.is_floating_point())


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)
