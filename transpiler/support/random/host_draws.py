"""PyTorch's own draws, as tensors. NumPy makes them, in a graph too, where an operator calls it.

`like` is a tensor whose memory layout the result would have in PyTorch.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, ops

from ..core.engine import compiling
from ..core.user_code import user_place
from . import recipes, rejection
from .layouts import arranged, is_packed, order_of, stored_in
from .rehearsal import NEEDS_REHEARSAL, ROW_BY_ROW, Script
from .seeds import or_default

# An operator refers to its function only by address.
_CALLED_BY_GRAPHS: list[Any] = []


def _values(recipe: Any, shape: Any, dtype: Any, generator: Any, order: Any, given: Any) -> Any:
    flat = recipe(or_default(generator), math.prod(shape), dtype, *given)
    return np.asarray(arranged(recipes.rounded(flat, dtype), shape, order), order="C")


def _drawing(recipe: Callable[..., Any]) -> Callable[..., Tensor]:
    """Turn a recipe into a function of (shape, dtype, generator, axis order, parameters)."""

    @ops.constexpr(reuse_result=False)
    def operator(shape: Any, dtype: Any, order: Any, constants: Any) -> Any:
        script = Script.being_compiled or Script()

        def run(first: Any, second: Any, third: Any) -> Any:
            given = iter((first, second, third))
            parameters = [next(given) if value is None else value for value in constants]
            followed = script.follow(recipe, shape, order, parameters)
            return _values(recipe, shape, dtype, None, *followed).ravel()

        _CALLED_BY_GRAPHS.append(run)
        kind = ms.float32 if dtype == ms.bfloat16 else dtype
        custom = ops.Custom(run, (math.prod(shape),), kind, "pyfunc")
        # As a side effect, it keeps its place in the order and is never merged or dropped.
        return custom.add_prim_attr("side_effect_io", True).set_device("CPU")

    def draw(shape: Any, dtype: Any, generator: Any, order: Any, parameters: Any) -> Tensor:
        if not compiling():
            given = [_on_host(value) for value in parameters]
            if Script.being_written and 0 not in shape:
                Script.being_written.note(shape, order, given)
            drawn = _as_tensor(_values(recipe, shape, dtype, generator, order, given), dtype)
            return drawn if order is None else stored_in(drawn, order)
        if generator is not None:
            raise TypeError("a graph cannot draw from a generator of its own")
        if 0 in shape:
            return ops.zeros(shape, dtype)
        constants, inputs = [], []
        for value in parameters:
            is_fixed = ops.isconstant(value) and not isinstance(value, Tensor)
            constants.append(value if is_fixed else None)
            if not is_fixed:
                known = value if isinstance(value, Tensor) else ops.scalar_to_tensor(value)
                inputs.append(ops.stop_gradient(known))
        inputs = inputs + [ops.zeros((1,))] * 3  # The operator takes a fixed number.
        drawn = operator(shape, dtype, order, tuple(constants))(inputs[0], inputs[1], inputs[2])
        return ops.stop_gradient(drawn).reshape(shape).astype(dtype)

    return draw


def _on_host(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    return (value.float() if value.dtype == ms.bfloat16 else value).asnumpy()


def _as_tensor(values: Any, dtype: Any) -> Tensor:
    return Tensor(values, dtype) if dtype == ms.bfloat16 else Tensor(values)


def _order(like: Tensor | None) -> tuple[int, ...] | None:
    """None for row-major order."""
    if like is None:
        return None
    if compiling():
        return _guess_order(like.ndim)  # type: ignore[no-any-return]
    return order_of(like)


@ops.constexpr(reuse_result=False)
def _guess_order(rank: int | None) -> None:
    least = 3
    # Bundled only with: matrices_may_be_transposed
    least = 2
    script = Script.being_compiled
    if rank is not None and rank < least:
        return
    if script is None:
        user_place().warn(ROW_BY_ROW)
    elif not script.is_written:
        raise TypeError(NEEDS_REHEARSAL)


def _complex(parts: Tensor) -> Tensor:
    return ops.Complex()(parts[..., 0], parts[..., 1])


# `ms-port verify` finds some of these by name, to fix their values.
_draw_uniform = _drawing(recipes.uniform)
_draw_normal = _drawing(recipes.normal)
_draw_integers = _drawing(recipes.integers)
_draw_any_integers = _drawing(recipes.any_integers)
_draw_permutation = _drawing(recipes.permutation)
_draw_bernoulli = _drawing(recipes.bernoulli)
_draw_exponential = _drawing(recipes.exponential)
_draw_geometric = _drawing(recipes.geometric)
_draw_cauchy = _drawing(recipes.cauchy)
_draw_log_normal = _drawing(recipes.log_normal)
_draw_choices = _drawing(recipes.choices)
_draw_poisson = _drawing(rejection.poisson)
_draw_gamma = _drawing(rejection.gamma)
_draw_binomial = _drawing(rejection.binomial)
_draw_dropout_mask = _drawing(recipes.dropout_mask)
_draw_packed_mask = _drawing(recipes.packed_dropout_mask)
_draw_leaky_slopes = _drawing(recipes.leaky_slopes)


def uniform(shape: Any, dtype: Any, low: Any, high: Any, generator: Any, like: Any) -> Tensor:
    if dtype == ms.complex64 or dtype == ms.complex128:
        part = ms.float32 if dtype == ms.complex64 else ms.float64
        return _complex(_draw_uniform(shape + (2,), part, generator, None, (low, high)))
    return _draw_uniform(shape, dtype, generator, _order(like), (low, high))


def normal(shape: Any, dtype: Any, mean: Any, std: Any, generator: Any, like: Any) -> Tensor:
    if dtype == ms.complex64 or dtype == ms.complex128:
        part = ms.float32 if dtype == ms.complex64 else ms.float64
        return _complex(_draw_normal(shape + (2,), part, generator, None, (mean, std * 0.5**0.5)))
    order = _order(like)
    return _draw_normal(shape, dtype, generator, order, (mean, std, order is None))


def normal_in_place(input: Tensor, mean: Any, std: Any, generator: Any) -> Tensor:
    """A slice with gaps is filled in another way than a new tensor like it."""
    if compiling() or is_packed(input) or input.is_complex():
        return normal(input.shape, input.dtype, mean, std, generator, input)
    return _draw_normal(input.shape, input.dtype, generator, _order(input), (mean, std, False))


def integers(shape: Any, dtype: Any, low: int, high: int, generator: Any, like: Any) -> Tensor:
    return _draw_integers(shape, dtype, generator, _order(like), (low, high))


def any_integers(input: Tensor, largest: int, generator: Any) -> Tensor:
    return _draw_any_integers(input.shape, input.dtype, generator, _order(input), (largest,))


def permutation(count: int, dtype: Any, generator: Any) -> Tensor:
    return _draw_permutation((count,), dtype, generator, None, ())


def bernoulli(shape: Any, dtype: Any, chance: Any, generator: Any, like: Any) -> Tensor:
    order = _order(like)
    if isinstance(chance, Tensor) and len(shape) > 0:
        chance = chance.broadcast_to(shape)
        chance = chance if order is None else chance.permute(order)
    return _draw_bernoulli(shape, dtype, generator, order, (chance,))


def exponential(input: Tensor, rate: Any, generator: Any) -> Tensor:
    return _draw_exponential(input.shape, input.dtype, generator, _order(input), (rate,))


def geometric(input: Tensor, p: Any, generator: Any) -> Tensor:
    return _draw_geometric(input.shape, input.dtype, generator, _order(input), (p,))


def cauchy(input: Tensor, median: Any, sigma: Any, generator: Any) -> Tensor:
    return _draw_cauchy(input.shape, input.dtype, generator, _order(input), (median, sigma))


def log_normal(input: Tensor, mean: Any, std: Any, generator: Any) -> Tensor:
    return _draw_log_normal(input.shape, input.dtype, generator, _order(input), (mean, std))


def poisson(rate: Tensor, generator: Any) -> Tensor:
    return _draw_poisson(rate.shape, rate.dtype, generator, None, (rate,))


def gamma(concentration: Tensor) -> Tensor:
    return _draw_gamma(concentration.shape, concentration.dtype, None, None, (concentration,))


def binomial(trials: Tensor, chance: Tensor) -> Tensor:
    return _draw_binomial(chance.shape, chance.dtype, None, None, (trials, chance))


def choices(weights: Tensor, count: int, replacement: bool, generator: Any) -> Tensor:
    order = _order(weights)
    parameters = (weights, replacement, order is not None)
    return _draw_choices(weights.shape[:-1] + (count,), ms.int64, generator, None, parameters)


def leaky_slopes(input: Tensor, low: float, high: float) -> Tensor:
    return _draw_leaky_slopes(input.shape, input.dtype, None, None, (input, low, high))


def dropout(input: Tensor, p: float, by_step: bool = False) -> Tensor:
    """`by_step` says that PyTorch has the first two axes the other way round in memory."""
    order = (1, 0, 2) if by_step and input.ndim == 3 and compiling() else _order(input)
    return input * _draw_dropout_mask(input.shape, input.dtype, None, order, (p,))


def kept(input: Tensor, p: float) -> Tensor:
    mask = _draw_dropout_mask(input.shape, ms.float32, None, _order(input), (p,))
    return (mask > 0).astype(input.dtype)


def packed_dropout(steps: Tensor, p: float, lengths: Tensor, is_sorted: bool) -> Tensor:
    """`steps` is (time, batch, width), and padded. PyTorch draws only for what is not padding."""
    parameters = (p, lengths, is_sorted, steps.shape[2])
    return steps * _draw_packed_mask(steps.shape, steps.dtype, None, None, parameters)
