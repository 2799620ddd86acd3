"""Checkpointing: a function's activations are dropped, and computed again when needed."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import Any

import mindspore as ms
from mindspore import Tensor

from ..core.engine import compiling, executor
from ..core.user_code import user_place
from ..random.seeds import default_generator
from .autocast import present_autocast
from .compiled_models import without_graphs
from .grad_mode import no_grad
from .stand_ins import run_in_sequence

__all__ = ["checkpoint", "checkpoint_in_segments"]

_DROPOUTS = ("Dropout", "Dropout2D", "Dropout3D")
_DRAWS = ("Multinomial", "RandomPoisson", "StandardNormal", "UniformInt", "UniformReal")


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> Any:
    """Call `function`, which the backward pass calls again with the same random numbers.

    The reentrant kind, which is the default, has a gradient only if an argument has one.
    """
    if compiling():
        _say_that_graphs_keep_activations()
        return function(*args, **kwargs)
    call = functools.partial(function, **kwargs)
    has_gradient = any(isinstance(x, Tensor) and x._requires_grad for x in args)
    if executor().requires_grad() and (has_gradient or use_reentrant is False):
        return _recomputed(call, args, preserve_rng_state)
    return no_grad()(call)(*args)


@ms.constexpr(reuse_result=False)
def _say_that_graphs_keep_activations() -> None:
    user_place().warn(
        "a graph runs a checkpointed function once: that saves no memory, and batch norm in it "
        "updates its running statistics once and not twice"
    )


def _recomputed(function: Callable[..., Any], args: Sequence[Any], repeats_draws: bool) -> Any:
    blocks: list[Any] = [_Draws()] if repeats_draws else []
    # Bundled only with: autocast
    blocks.append(present_autocast())

    def run(*args: Any) -> Any:
        with ExitStack() as stack:
            for block in blocks:
                stack.enter_context(block)
            # Bundled only with: compiled, compile_every_model
            stack.enter_context(without_graphs())  # Compiling would end the recomputation.
            return function(*args)

    return ms.recompute(run, *args, use_reentrant=False, early_stop=False)


def checkpoint_in_segments(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    value: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
) -> Any:
    """Run the functions in turn. Every segment but the last is checkpointed."""
    listed = list(functions)
    size = len(listed) // segments
    if compiling():
        return checkpoint(run_in_sequence, listed, value)
    for start in range(0, size * (segments - 1), size):
        part = functools.partial(run_in_sequence, listed[start : start + size])
        value = checkpoint(
            part, value, use_reentrant=use_reentrant, preserve_rng_state=preserve_rng_state
        )
    return run_in_sequence(listed[size * (segments - 1) :], value)


class _Draws(ms.MsDispatchMode):
    """Keeps what is drawn in its first block, and hands that out again in each later one.

    MindSpore cannot rewind its operators' generators. A dropout mask takes one byte an element.
    """

    def __init__(self) -> None:
        self.kept: list[Any] = []
        self.start = default_generator.get_state()
        self.resume: Any = None
        self.has_run = False

    def __enter__(self) -> None:
        self.position = 0
        if self.has_run:
            self.resume = default_generator.get_state()
            default_generator.set_state(self.start)
        super().__enter__()

    def __exit__(self, *details: Any) -> None:
        super().__exit__(*details)
        if self.has_run:
            default_generator.set_state(self.resume)
        self.has_run = True

    def __ms_dispatch__(self, operator: Any, args: Sequence[Any], kwargs: Any = None) -> Any:
        is_dropout = operator.name in _DROPOUTS
        if not (is_dropout or operator.name in _DRAWS):
            return operator(*args)
        with no_grad():
            drawn = operator(*args)  # MindSpore waits forever for one that is skipped.
            if not self.has_run:
                self.kept.append(drawn[1] != 0 if is_dropout else drawn)
        drawn, self.position = self.kept[self.position], self.position + 1
        if not is_dropout:
            return drawn
        primitive, _, (x, *_) = args
        return x * (drawn.astype(x.dtype) / primitive.keep_prob), drawn
