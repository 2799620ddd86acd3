"""Scaled dot-product attention, with one head or several."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ...math.linalg.products import matmul
from ...math.not_a_number import is_for_cpu, is_on_host
from ...math.undefined import warn_of
from ...tensors.empty_batches import has_no_elements
from ...tensors.joining import cat
from ..spatial.padding import pad
from .activations import _has_finite_peaks, softmax_along
from .dropout import dropout
from .linear import linear

__all__ = ["causal_mask", "multi_head_attention", "scaled_dot_product_attention"]

_BLOCKED = float("-inf")
_stacked_product = ops.BatchMatMul()
_stacked_product_with_transpose = ops.BatchMatMul(transpose_b=True)


def causal_mask(size: int, dtype: Any = None) -> Tensor:
    """A square mask to add to scores: -inf where a position would see a later one."""
    zeros = ops.zeros((size, size), ms.float32 if dtype is None else dtype)
    return zeros.masked_fill(_is_later(size, size), _BLOCKED)


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """A boolean mask is True where attention is allowed; any other is added to the scores."""
    return attend(query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa)


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool = False,
) -> Tensor:
    """The part that a fused kernel can replace, in the function above and in layers."""
    if query.ndim != key.ndim and (has_no_elements(query) or has_no_elements(key)):
        warn_of("PyTorch does not broadcast the empty operands of attention, and the port does")
    if enable_gqa:
        key, value = _share_heads(key, query.shape[-3]), _share_heads(value, query.shape[-3])
    scores = _scores(query, key, scale)
    if is_causal:
        scores = _blocked(scores, _is_later(query.shape[-2], key.shape[-2]))
    if attn_mask is None:
        weights = softmax_along(scores, -1)
    else:
        mask = ops.logical_not(attn_mask) if attn_mask.dtype == ms.bool_ else attn_mask
        weights = _softmax_or_zero(_plus(scores, additive_mask(mask, scores.dtype)))
    return _mixed(dropout(weights, dropout_p), value)


def multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
    batch_first: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """The output and the attention weights. A boolean mask is True where attention is barred."""
    if is_causal and attn_mask is None:
        raise ValueError("is_causal only describes attn_mask, which is missing")
    separate = (q_proj_weight, k_proj_weight, v_proj_weight)
    matrices = separate if use_separate_proj_weight else ops.chunk(in_proj_weight, 3)
    biases = (None, None, None) if in_proj_bias is None else ops.chunk(in_proj_bias, 3)
    q, k, v = [
        _split_heads(linear(_batch_major(source, batch_first), matrix, bias), num_heads)
        for source, matrix, bias in zip((query, key, value), matrices, biases)
    ]
    k = _memory(k, bias_k, static_k, add_zero_attn)
    v = _memory(v, bias_v, static_v, add_zero_attn)

    chance = dropout_p if training else 0.0
    if not need_weights and key_padding_mask is None and (is_causal or attn_mask is None):
        mixed, weights = attend(q, k, v, None, chance, is_causal, None), None
    else:
        scores = _scores(q, k, None)
        mask = _merge_masks(attn_mask, key_padding_mask, scores)
        scores = scores if mask is None else _plus(scores, mask)
        weights = softmax_along(scores, -1) if need_weights else _softmax_or_zero(scores)
        weights = dropout(weights, chance)
        mixed = _mixed(weights, v)

    # Stored one step after another, as in PyTorch: a dropout that follows draws in that order.
    output = linear(mixed.permute(2, 0, 1, 3).flatten(2), out_proj_weight, out_proj_bias)
    if query.ndim == 2:
        output = output.squeeze(1)
    elif batch_first:
        output = output.swapaxes(0, 1)
    if weights is None or not need_weights:
        return output, None
    weights = weights.squeeze(0) if query.ndim == 2 else weights
    return output, weights.mean(-3) if average_attn_weights else weights


def _is_later(queries: int, keys: int) -> Tensor:
    return ops.arange(keys) > ops.arange(queries).expand_dims(1)


def _scores(query: Tensor, key: Tensor, scale: float | None) -> Tensor:
    factor = max(query.shape[-1], 1) ** -0.5 if scale is None else scale
    if _are_stacks_on_cpu(query, key):
        return _stacked_product_with_transpose(query * factor, key.contiguous())
    return matmul(query * factor, key.swapaxes(-1, -2))


def _mixed(weights: Tensor, value: Tensor) -> Tensor:
    if _are_stacks_on_cpu(weights, value):
        return _stacked_product(weights, value.contiguous())
    return matmul(weights, value)


def _are_stacks_on_cpu(a: Tensor, b: Tensor) -> bool:
    """If so, `a @ b` would make slow transposed copies, in both directions."""
    if not (is_for_cpu(a) and a.dtype == b.dtype == ms.float32):
        return False
    return bool(a.ndim > 2 and a.shape[:-2] == b.shape[:-2] and a.size and b.size)


def _plus(scores: Tensor, mask: Tensor) -> Tensor:
    """On a CPU, a difference broadcasts five times as fast as a sum."""
    return scores - ops.neg(mask) if is_for_cpu(scores) else scores + mask


def _blocked(scores: Tensor, mask: Tensor) -> Tensor:
    if is_on_host(scores) and scores.size:
        lowered = _plus(scores, additive_mask(mask, scores.dtype))
        if _has_finite_peaks(lowered):  # or else a blocked NaN or infinity has left a NaN
            return lowered
        warn_of(
            "PyTorch may let a NaN or an infinity through the causal mask, which the port hides"
        )
    return scores.masked_fill(mask, _BLOCKED)


def additive_mask(mask: Tensor, dtype: Any) -> Tensor:
    if mask.dtype == ms.bool_:
        return ops.zeros(mask.shape, dtype).masked_fill(mask, _BLOCKED)
    return mask.astype(dtype)


def _softmax_or_zero(scores: Tensor) -> Tensor:
    """A query that may see no key gets weights of zero, where softmax gives NaN."""
    if is_on_host(scores) and scores.size and _has_finite_peaks(scores):
        return softmax_along(scores, -1)
    blind = (scores == _BLOCKED).all(-1, True)
    return softmax_along(scores.masked_fill(blind, 0.0), -1).masked_fill(blind, 0.0)


def _share_heads(states: Tensor, heads: int) -> Tensor:
    """Repeat each key or value head for the group of query heads that shares it."""
    return ops.gather(states, ops.arange(heads) // (heads // states.shape[-3]), states.ndim - 3)


def _batch_major(states: Tensor, batch_first: bool) -> Tensor:
    if states.ndim == 2:
        return states.expand_dims(0)
    return states if batch_first else states.swapaxes(0, 1)


def _split_heads(states: Tensor, heads: int) -> Tensor:
    """From (batch, length, width) to (batch, heads, length, width / heads)."""
    return states.reshape(
        states.shape[0], states.shape[1], heads, states.shape[2] // heads
    ).swapaxes(1, 2)


def _memory(states: Tensor, bias: Tensor | None, static: Tensor | None, add_zero: bool) -> Tensor:
    """The keys or values to attend to, with the learned and the zero position at their end."""
    batch, heads, _, width = states.shape
    if static is not None:
        states = static.reshape(batch, heads, static.shape[1], width)
    if bias is not None:
        learned = ops.broadcast_to(bias.reshape(1, heads, 1, width), (batch, heads, 1, width))
        states = cat((states, learned), 2)
    return pad(states, (0, 0, 0, 1)) if add_zero else states


def _merge_masks(attn_mask: Tensor | None, padding: Tensor | None, scores: Tensor) -> Tensor | None:
    """One mask to add to `scores`."""
    batch, _, _, keys = scores.shape
    merged = None
    if attn_mask is not None:
        merged = _fit_keys(attn_mask, scores)
        if attn_mask.ndim == 3:
            merged = merged.reshape(scores.shape)
    if padding is not None:
        by_key = _fit_keys(padding, scores).reshape(batch, 1, 1, keys)
        merged = by_key if merged is None else merged + by_key
    return merged


def _fit_keys(mask: Tensor, scores: Tensor) -> Tensor:
    """An additive mask that leaves open the positions that `_memory` appended."""
    additive = additive_mask(mask, scores.dtype)
    appended = scores.shape[-1] - mask.shape[-1]
    return pad(additive, (0, appended)) if appended > 0 else additive
