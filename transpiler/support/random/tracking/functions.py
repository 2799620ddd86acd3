"""Functions of several operators, whose result PyTorch lays out as that of a single one."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor

from ...core.engine import compiling
from ...math.linalg.einsum import einsum as _einsum
from ...math.operators import power as _power
from ...math.ordering import sort as _sort
from ...math.ordering import topk as _topk
from ...nn.functions.activations import hardshrink as _hardshrink
from ...nn.functions.activations import hardtanh as _hardtanh
from ...nn.functions.activations import log_sigmoid as _log_sigmoid
from ...nn.functions.activations import threshold as _threshold
from ...nn.functions.attention import scaled_dot_product_attention as _attention
from ...nn.functions.normalization import instance_norm as _instance_norm
from ...nn.image_layers.resizing import pixel_unshuffle as _pixel_unshuffle
from ...nn.spatial.convolution import conv_transpose as _conv_transpose
from ...nn.spatial.interpolation import interpolate as _interpolate
from ...nn.spatial.padding import pad as _pad
from ...nn.spatial.pooling import adaptive_avg_pool as _adaptive_avg_pool
from ...nn.spatial.pooling import adaptive_max_pool as _adaptive_max_pool
from ...nn.spatial.pooling import avg_pool as _avg_pool
from ...nn.spatial.pooling import max_pool as _max_pool
from ...tensors.selecting import masked_fill as _masked_fill
from ..layouts import memory_order
from .records import has_layout, strides_in_pytorch
from .tracker import channels_last, has_channels_last, stored_in


def _laid_out(result: Any, input: Tensor | None, as_image: bool = False) -> Any:
    """Like `input`, or row by row without one. An image passes on only that channels are last."""
    if isinstance(result, tuple):
        return (_laid_out(result[0], input, as_image), *result[1:])
    if not has_layout(result):
        return result
    order: tuple[int, ...] | None = tuple(range(result.ndim))
    if input is not None:
        strides = strides_in_pytorch(input)
        if strides is None:
            order = None
        elif not as_image:
            order = memory_order(input.shape, strides)
        elif has_channels_last(input.shape, strides):
            order = channels_last(result.ndim)
    own = strides_in_pytorch(result)
    return result if own and memory_order(result.shape, own) == order else stored_in(result, order)


def _like(result: Any, input: Tensor | None) -> Any:
    return result if compiling() else _laid_out(result, input)


def _like_image(result: Any, input: Tensor, least_rank: int = 4) -> Any:
    if compiling():
        return result
    return _laid_out(result, input if input.ndim >= least_rank else None, as_image=True)


def max_pool(input: Tensor, rank: int, *args: Any, **kwargs: Any) -> Any:
    result = _max_pool(input, rank, *args, **kwargs)
    if not compiling() and rank == 1 and not input._requires_grad:
        return _laid_out(result, None)  # PyTorch has another kernel for this
    return _like_image(result, input, rank + 2)


def avg_pool(input: Tensor, rank: int, *args: Any, **kwargs: Any) -> Any:
    return _like_image(_avg_pool(input, rank, *args, **kwargs), input, rank + 2)


def adaptive_max_pool(input: Tensor, rank: int, *args: Any, **kwargs: Any) -> Any:
    return _like_image(_adaptive_max_pool(input, rank, *args, **kwargs), input, rank + 2)


def adaptive_avg_pool(input: Tensor, rank: int, *args: Any, **kwargs: Any) -> Any:
    return _like_image(_adaptive_avg_pool(input, rank, *args, **kwargs), input, rank + 2)


def conv_transpose(input: Tensor, *args: Any, **kwargs: Any) -> Any:
    return _like_image(_conv_transpose(input, *args, **kwargs), input)


def interpolate(input: Tensor, *args: Any, **kwargs: Any) -> Any:
    return _like_image(_interpolate(input, *args, **kwargs), input)


def pad(input: Tensor, *args: Any, **kwargs: Any) -> Any:
    return _like_image(_pad(input, *args, **kwargs), input)


def instance_norm(input: Tensor, *args: Any, **kwargs: Any) -> Any:
    return _like(_instance_norm(input, *args, **kwargs), None)


def log_sigmoid(input: Tensor) -> Any:
    return _like(_log_sigmoid(input), None)


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Any:
    return _like(_hardtanh(input, min_val, max_val), input)


def threshold(input: Tensor, threshold: float, value: float) -> Any:
    return _like(_threshold(input, threshold, value), input)


def hardshrink(input: Tensor, lambd: float = 0.5) -> Any:
    return _like(_hardshrink(input, lambd), input)


def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Any:
    return _like_image(_pixel_unshuffle(input, downscale_factor), input)


def einsum(equation: Any, *operands: Any) -> Any:
    """PyTorch lays out an outer product by how its operands are stored."""
    result = _einsum(equation, *operands)
    if compiling() or not isinstance(equation, str):
        return result
    inputs, _, output = equation.replace(" ", "").partition("->")
    terms = [set(term) for term in inputs.split(",")]
    is_outer = all(term < set(output) for term in terms)
    return stored_in(result, None) if is_outer and not result.is_contiguous() else result


def power(base: Any, exponent: Any) -> Any:
    result = _power(base, exponent)
    return result if isinstance(base, Tensor) else _like(result, None)


def masked_fill(input: Tensor, mask: Tensor, value: Any) -> Any:
    return _like(_masked_fill(input, mask, value), None)


def topk(x: Tensor, *args: Any, **kwargs: Any) -> Any:
    return _like(_topk(x, *args, **kwargs), None)


def sort(x: Tensor, *args: Any, **kwargs: Any) -> Any:
    return _like(_sort(x, *args, **kwargs), x)


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """Without dropout, PyTorch has a fused kernel for batches of heads of one width."""
    result = _attention(query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa)
    if compiling():
        return result
    is_fused = dropout_p == 0 and query.ndim == 4 and query.shape[-1] == value.shape[-1]
    has_packed_rows = (strides_in_pytorch(query) or (1,))[-1] == 1
    return _laid_out(result, query if is_fused and has_packed_rows else None)
