"""Clipping stored gradients."""

from __future__ import annotations

import math
from collections.abc import Iterable

from mindspore import Tensor, ops

from .grad_mode import no_grad
from .gradients import replace_grad, stored_grad

__all__ = ["clip_grad_norm_", "clip_grad_value_", "clip_grads_with_norm_", "total_norm"]


def total_norm(tensors: Tensor | Iterable[Tensor], norm_type: float | str = 2.0) -> Tensor:
    """The norm of all the tensors, as if they were one vector."""
    order = float(norm_type)
    tensors = [tensors] if isinstance(tensors, Tensor) else list(tensors)
    if not tensors:
        return Tensor(0.0)
    # The square of a half-precision number soon overflows.
    wide = [x.float() if x.itemsize < 4 else x for x in tensors]
    if order == math.inf:
        norm = ops.stack([x.abs().max() for x in wide]).max()
    elif order == 2:
        norm = ops.addn([ops.square(x).sum() for x in wide]).sqrt()
    else:
        norm = ops.addn([(x.abs() ** order).sum() for x in wide]) ** (1 / order)
    return norm.astype(tensors[0].dtype)


@no_grad()
def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
) -> Tensor:
    """Scale the gradients down to a joint norm of `max_norm`, and return the norm they had."""
    pairs = _with_gradients(parameters)
    norm = total_norm([gradient for _, gradient in pairs], norm_type)
    if error_if_nonfinite and not math.isfinite(size := float(norm)):
        raise RuntimeError(f"the norm of the gradients is {size}, so they cannot be clipped")
    clip_grads_with_norm_([parameter for parameter, _ in pairs], max_norm, norm)
    return norm


@no_grad()
def clip_grads_with_norm_(
    parameters: Tensor | Iterable[Tensor], max_norm: float, total_norm: Tensor
) -> None:
    # Asking whether to scale would make the host wait for the device.
    scale = float(max_norm) / (total_norm + 1e-6)
    scale = scale.masked_fill(scale > 1, 1)
    for parameter, gradient in _with_gradients(parameters):
        replace_grad(parameter, gradient * scale.astype(gradient.dtype))


@no_grad()
def clip_grad_value_(parameters: Tensor | Iterable[Tensor], clip_value: float) -> None:
    limit = float(clip_value)
    for parameter, gradient in _with_gradients(parameters):
        replace_grad(parameter, ops.clamp(gradient, -limit, limit))


def _with_gradients(parameters: Tensor | Iterable[Tensor]) -> list[tuple[Tensor, Tensor]]:
    listed = [parameters] if isinstance(parameters, Tensor) else parameters
    return [(p, gradient) for p in listed if (gradient := stored_grad(p)) is not None]
