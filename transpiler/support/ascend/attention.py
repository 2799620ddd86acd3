"""Flash attention, for the inputs that its kernel takes."""

from __future__ import annotations

from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor, mint, ops

from ..nn.functions import attention as portable

_FULL_MASK, _CAUSAL = 0, 2  # the kernel's sparse modes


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
    shapes = query.shape, key.shape, value.shape
    is_half = query.dtype in (ms.float16, ms.bfloat16) and query.dtype == key.dtype == value.dtype
    has_plain_mask = attn_mask is None or (attn_mask.dtype == ms.bool_ and not is_causal)
    is_candidate = is_half and has_plain_mask and dropout_p == 0 and ops.isconstant(shapes)
    if not (is_candidate and _within_limits(shapes, enable_gqa)):
        return portable.attend(
            query, key, value, attn_mask, dropout_p, is_causal, scale, enable_gqa
        )
    if attn_mask is None:
        dropped = _causal_pattern() if is_causal else None
        return _flash(query, key, value, dropped, scale, _CAUSAL if is_causal else _FULL_MASK)
    # The kernel does not say what a query gets that may see no key. PyTorch gives it zeros.
    is_blind = mint.logical_not(attn_mask.any(-1, True))
    heads = attn_mask.shape[-3] if attn_mask.ndim > 2 else 1
    dropped = mint.logical_not(mint.logical_or(attn_mask, is_blind))
    dropped = dropped.broadcast_to((query.shape[0], heads, query.shape[2], key.shape[2]))
    return _flash(query, key, value, dropped, scale, _FULL_MASK).masked_fill(is_blind, 0.0)


def _flash(query: Tensor, key: Tensor, value: Tensor, mask: Any, scale: Any, mode: int) -> Tensor:
    return ops.flash_attention_score(
        query,
        key,
        value,
        query.shape[1],
        attn_mask=mask,
        scalar_value=query.shape[3] ** -0.5 if scale is None else float(scale),
        input_layout="BNSD",
        sparse_mode=mode,
    )


@ms.constexpr
def _within_limits(shapes: Any, shares_heads: bool) -> bool:
    query, key, value = shapes
    if len(query) != 4 or len(key) != 4 or key != value or 0 in query + key:
        return False
    batch, heads, length, width = query
    return bool(
        batch == key[0] <= 2048
        and heads <= 256
        and (heads % key[1] == 0 if shares_heads else heads == key[1])
        and max(length, key[2]) <= 512 * 1024
        and width == key[3] <= 512
        and width % 16 == 0
    )


@ms.constexpr
def _causal_pattern() -> Tensor:
    """The kernel wants this one size, whatever the length."""
    return Tensor(np.triu(np.ones((2048, 2048), bool), 1))
