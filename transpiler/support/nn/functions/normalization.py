"""Batch, instance, layer and other normalisations."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Parameter, Tensor, ops

from ...core.engine import Tape, takes_higher_derivatives
from ...core.overwriting import overwrite
from ...random.layouts import contiguous
from ...tensors.empty_batches import has_no_elements, tied_to
from ...tensors.writing import may_be_view
from ...training.autocast import is_lowered, stays_lowered
from ..spatial.padding import pad
from ..spatial.per_axis import channel_shape

__all__ = ["batch_norm", "instance_norm", "layer_norm", "local_response_norm", "rms_norm"]


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: Any = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel. In training this also updates the running statistics."""
    # Bundled only with: tied_to
    if has_no_elements(input):
        return tied_to(input, weight, bias)
    if training and input.size == input.shape[1]:
        raise ValueError("batch normalisation needs more than one value per channel to train")
    # Bundled only with: autocast
    if is_lowered(input):
        statistics = running_mean, running_var
        wide = batch_norm(input.float(), *statistics, weight, bias, training, momentum, eps)
        return wide.astype(input.dtype)
    if not _suits_kernel(input, running_mean, running_var, momentum, eps):
        axes = (0,) + tuple(range(2, input.ndim))
        output = _standardize(input, axes, running_mean, running_var, training, momentum, eps)
        return _scale_channels(output, weight, bias)
    weight = ops.ones(input.shape[1], input.dtype) if weight is None else weight
    bias = ops.zeros(input.shape[1], input.dtype) if bias is None else bias
    planes = input if input.ndim == 4 else input.reshape(input.shape[:2] + (-1, 1))
    planes = ops.batch_norm(
        planes, running_mean, running_var, weight, bias, training, momentum, eps
    )
    return planes if input.ndim == 4 else planes.reshape(input.shape)


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel of each sample."""
    if has_no_elements(input):
        return tied_to(input, weight, bias)
    if use_input_stats and running_mean is None:
        return ops.group_norm(input, input.shape[1], weight, bias, eps)
    axes = tuple(range(2, input.ndim))
    output = _standardize(input, axes, running_mean, running_var, use_input_stats, momentum, eps)
    return _scale_channels(output, weight, bias)


def layer_norm(
    input: Tensor,
    normalized_shape: Any,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    shape = _trailing_shape(input, normalized_shape)
    if has_no_elements(input):
        return tied_to(input, weight, bias)
    weight = ops.ones(shape, input.dtype) if weight is None else weight
    bias = ops.zeros(shape, input.dtype) if bias is None else bias
    first = input.ndim - len(shape)
    # Bundled only with: autocast
    if stays_lowered(input):
        return layer_norm(input.float(), shape, weight, bias, eps).astype(input.dtype)
    if takes_higher_derivatives():  # The kernel's backward pass cannot be recorded.
        axes = tuple(range(first, input.ndim))
        return _standardize(input, axes, None, None, True, 0, eps) * weight + bias
    return ops.LayerNorm(first, first, float(eps))(input, weight, bias)[0]


def rms_norm(
    input: Tensor, normalized_shape: Any, weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    axes = tuple(range(-len(_trailing_shape(input, normalized_shape)), 0))
    wide = contiguous(input if input.dtype == ms.float64 else input.astype(ms.float32))
    if eps is None:
        eps = 2.220446049250313e-16 if input.dtype == ms.float64 else 1.1920928955078125e-07
    output = (wide * ops.rsqrt(ops.mean(wide * wide, axes, True) + eps)).astype(input.dtype)
    return output if weight is None else output * weight


def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """Divide by a power of the mean square of `size` neighbouring channels."""
    if has_no_elements(input):
        return input
    squares = pad(input * input, (0, 0) * (input.ndim - 2) + (size // 2, (size - 1) // 2))
    total = ops.addn([squares.narrow(1, start, input.shape[1]) for start in range(size)])
    return input / (k + total * (alpha / size)) ** beta


def _suits_kernel(input: Tensor, mean: Any, variance: Any, momentum: Any, eps: float) -> bool:
    # Bundled only with: set_data
    if may_be_view(mean) or may_be_view(variance):
        return False
    return (
        input.dtype == ms.float32
        and isinstance(mean, Parameter)
        and isinstance(variance, Parameter)
        and isinstance(momentum, float)
        and 0 < momentum <= 1
        and 0 < eps <= 1
    )


def _standardize(
    input: Tensor,
    axes: tuple[int, ...],
    running_mean: Any,
    running_var: Any,
    use_input_stats: bool,
    momentum: Any,
    eps: float,
) -> Tensor:
    if not use_input_stats:
        shape = channel_shape(input.ndim)
        return (input - running_mean.reshape(shape)) * ops.rsqrt(running_var.reshape(shape) + eps)
    mean = ops.mean(input, axes, True)
    centred = input - mean
    variance = ops.mean(centred * centred, axes, True)
    if running_mean is not None:
        count = input.size // mean.size
        _blend(running_mean, mean, momentum)
        _blend(running_var, variance * count / (count - 1), momentum)
    # Bundled only with: start_higher_derivatives
    if takes_higher_derivatives():
        variance = Tape.higher_order.unlike_pytorch(variance, 3, "a normalisation")
    return centred * ops.rsqrt(variance + eps)


def _blend(running: Tensor, measured: Tensor, momentum: Any) -> None:
    by_channel = ops.stop_gradient(measured).reshape(-1, running.shape[0]).mean(0)
    blended = (running + (by_channel - running) * momentum).astype(running.dtype)
    # Bundled only with: set_data
    if may_be_view(running):
        overwrite(running, blended)
        return
    if isinstance(running, Parameter):
        ops.assign(running, blended)
    else:
        running[:] = blended  # It may be a view, which `ops.assign` refuses.


def _scale_channels(input: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    shape = channel_shape(input.ndim)
    output = input if weight is None else input * weight.reshape(shape)
    return output if bias is None else output + bias.reshape(shape)


def _trailing_shape(input: Tensor, normalized_shape: Any) -> tuple[int, ...]:
    shape = (normalized_shape,) if isinstance(normalized_shape, int) else tuple(normalized_shape)
    if input.shape[-len(shape) :] != shape:
        raise ValueError(f"an input of shape {input.shape} does not end in {shape}")
    return shape
