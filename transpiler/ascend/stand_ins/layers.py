"""Stand-ins for the kernels behind `mint.nn`, and for the fused ones."""

from __future__ import annotations

from typing import Any

import mindspore as ms
from mindspore import Tensor, ops

from ...support.core.overwriting import overwrite
from ...support.nn.functions import activations, attention, embedding, losses, normalization
from ...support.nn.spatial import convolution, interpolation, padding, per_axis, pooling
from .limits import FLOATS, INDICES, require, require_dtype


def _activation(function: Any, name: str, dtypes: Any = FLOATS) -> Any:
    def checked(x: Tensor, *options: Any) -> Any:
        require_dtype(x, dtypes, name)
        return function(x, *options)

    return checked


def _gelu(x: Tensor, approximate: str = "none") -> Tensor:
    return ops.gelu(x, approximate)


def _log_sigmoid(x: Tensor) -> Any:
    return (activations.log_sigmoid(x),)


def _log_softmax(x: Tensor, dim: Any = None, dtype: Any = None) -> Tensor:
    return activations.log_softmax(x, dim, dtype)


def _conv(
    x: Tensor,
    weight: Tensor,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    require_dtype(x, FLOATS, "a convolution")
    if weight.ndim == 5:
        require(x.ndim == 5, "conv3d takes only batches")
        _check_volumes(x.shape[2:], weight.shape[2:], stride, padding, dilation)
    return convolution.conv(x, weight, bias, stride, padding, dilation, groups)


@ms.constexpr(reuse_result=False)
def _check_volumes(lengths: Any, kernel: Any, stride: Any, padding: Any, dilation: Any) -> None:
    stride, padding, dilation = (per_axis.axis_sizes(v, 3) for v in (stride, padding, dilation))
    require(max(kernel[1:]) <= 511, "conv3d takes kernels up to 511 wide")
    require(max(stride[1:]) <= 63 and stride[0] <= 255, "conv3d takes strides up to 63")
    require(stride[0] <= kernel[0], "conv3d takes no stride greater than its kernel's depth")
    for axis, (length, size, step, pad, gap) in enumerate(
        zip(lengths, kernel, stride, padding, dilation)
    ):
        require(pad < size, "conv3d takes no padding as wide as its kernel")
        require(gap * (size - 1) - pad <= 255, "conv3d reaches at most 255 elements")
        unused = (length + 2 * pad - gap * (size - 1) - 1) % step
        require(axis == 2 or unused <= pad, "conv3d leaves no more rows unused than it pads")


def _conv_transpose(x: Tensor, *arguments: Any) -> Tensor:
    require_dtype(x, FLOATS, "a transposed convolution")
    return convolution.conv_transpose(x, *arguments)


def _batch_norm(
    x: Tensor, weight: Any, bias: Any, mean: Any, variance: Any, training: bool, *numbers: float
) -> Any:
    require_dtype(x, FLOATS, "batch_norm")
    scale, shift = [None if part is None else part.float() for part in (weight, bias)]
    output = normalization.batch_norm(x.float(), mean, variance, scale, shift, training, *numbers)
    return (output.astype(x.dtype),)


def _layer_norm(x: Tensor, shape: Any, weight: Tensor, bias: Tensor, eps: float) -> Any:
    output = normalization.layer_norm(x.float(), shape, weight.float(), bias.float(), eps)
    return (output.astype(x.dtype),)


def _rms_norm(x: Tensor, gamma: Tensor, eps: float) -> Any:
    require_dtype(x, FLOATS, "rms_norm")
    require(gamma.dtype == x.dtype and 0 < eps <= 1, "rms_norm takes one dtype, and eps up to 1")
    return (normalization.rms_norm(x, gamma.shape, gamma, eps),)


def _embedding(ids: Tensor, weight: Tensor, *options: Any) -> Tensor:
    require_dtype(ids, INDICES, "embedding")
    return embedding.embedding(ids, weight, *options)


def _max_pool(x: Tensor, kernel: Any, stride: Any, pad: Any, gap: Any, ceil: bool, _: bool) -> Any:
    require_dtype(x, (ms.float32,), "max_pool2d")
    output, indices = pooling.max_pool(x, 2, kernel, stride, pad, gap, ceil, True)
    return output, indices.int()


def _avg_pool(x: Tensor, *options: Any) -> Tensor:
    return pooling.avg_pool(x, 3, *options)


def _adaptive_pool(rank: int) -> Any:
    def pool(x: Tensor, sizes: Any) -> Tensor:
        given = [None if size == -1 else size for size in per_axis.to_tuple(sizes, rank)]
        return pooling.adaptive_avg_pool(x, rank, given)

    return pool


def _constant_pad(x: Tensor, amounts: Any, value: Any) -> Tensor:
    return padding.pad(x, amounts, "constant", value)


def _edge_pad(mode: str) -> Any:
    def pad(x: Tensor, amounts: Any) -> Tensor:
        require(x.ndim - len(amounts) // 2 in (1, 2), "this padding leaves one or two axes alone")
        return padding.pad(x, amounts, mode)

    return pad


def _circular_pad(x: Tensor, amounts: Any) -> None:
    require(False, "there is no circular padding")


def _resize(mode: str) -> Any:
    def resize(x: Tensor, size: Any, factors: Any, align_corners: Any = None) -> Tensor:
        require(mode != "nearest" or factors is None, "'nearest' by a factor may be imprecise")
        return interpolation.interpolate(x, size, factors, mode, align_corners)

    return resize


def _nll_loss(x: Tensor, target: Tensor, weight: Tensor, reduction: str, ignored: int) -> Any:
    require_dtype(x, FLOATS, "nll_loss")
    return (losses.nll_loss(x, target, weight, ignored, reduction),)


def _kl_div(x: Tensor, *arguments: Any) -> Tensor:
    require_dtype(x, FLOATS, "kl_div")
    return losses.kl_div(x, *arguments)


def _flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    head_num: int,
    attn_mask: Any = None,
    scalar_value: float = 1.0,
    input_layout: str = "BSH",
    sparse_mode: int = 0,
) -> Tensor:
    """Only the arguments that ports give."""
    require(input_layout == "BNSD" and sparse_mode in (0, 2), "the stand-in lacks this layout")
    batch, heads, length, width = query.shape
    require(query.dtype in (ms.float16, ms.bfloat16), "flash attention takes only 16 bits")
    require(query.dtype == key.dtype == value.dtype, "flash attention takes one dtype")
    require(key.shape == value.shape, "flash attention takes values shaped as the keys")
    require(batch <= 2048 and heads == head_num <= 256, "flash attention takes up to 256 heads")
    require(heads % key.shape[1] == 0, "the keys' heads must divide the queries'")
    require(width % 16 == 0 and width <= 512, "a head's size is a multiple of 16, up to 512")
    square = (length, key.shape[2])
    shapes = [square, (batch, 1) + square, (batch, heads) + square]
    if attn_mask is not None:
        require_dtype(attn_mask, (ms.bool_, ms.uint8), "flash attention's mask")
        require(attn_mask.shape in ([(2048, 2048)] if sparse_mode else shapes), "the mask's shape")
    allowed = None if attn_mask is None or sparse_mode else ops.logical_not(attn_mask.bool())
    wide = query.float(), key.float(), value.float()
    output = attention.attend(*wide, allowed, 0.0, sparse_mode == 2, scalar_value, True)
    return output.astype(query.dtype)


def _adamw(_: Any, p: Tensor, mean: Tensor, square: Tensor, peak: Tensor, *rest: Any) -> None:
    gradient, step, rate, beta1, beta2, decay, eps, amsgrad, maximize = rest
    require_dtype(p, (ms.float16, ms.float32), "AdamW")
    require(not (amsgrad or maximize), "the stand-in lacks amsgrad and maximize")
    count = step.item() + 1
    overwrite(mean, mean * beta1 + gradient * (1 - beta1))
    overwrite(square, square * beta2 + gradient * gradient * (1 - beta2))
    scale = (square / (1 - beta2**count)).sqrt() + eps
    overwrite(p, p * (1 - rate * decay) - mean / scale * (rate / (1 - beta1**count)))


_CONVOLUTIONS = [f"Conv{rank}D{kind}" for rank in (1, 2, 3) for kind in ("Ext", "Padding")]
STAND_INS: dict[str, Any] = {
    **dict.fromkeys(_CONVOLUTIONS, _conv),
    **{f"ops.functional_overload.conv{rank}d": _conv for rank in (1, 2, 3)},
    **{f"ReflectionPad{rank}D": _edge_pad("reflect") for rank in (1, 2, 3)},
    **{f"ReplicationPad{rank}D": _edge_pad("replicate") for rank in (1, 2, 3)},
    "AdaptiveAvgPool1D": _adaptive_pool(1),
    "AdaptiveAvgPool2DExt": _adaptive_pool(2),
    "AdaptiveAvgPool3DExt": _adaptive_pool(3),
    "AvgPool3DExt": _avg_pool,
    "BatchNormExt": _batch_norm,
    "ConstantPadND": _constant_pad,
    "ConvTranspose2D": _conv_transpose,
    "EluExt": _activation(activations.elu, "elu"),
    "Embedding": _embedding,
    "FuncMaxPool2D": _max_pool,
    "Hardtanh": activations.hardtanh,
    "KLDiv": _kl_div,
    "LayerNormExt": _layer_norm,
    "LeakyReLUExt": activations.leaky_relu,
    "LogSigmoid": _activation(_log_sigmoid, "logsigmoid"),
    "MishExt": _activation(activations.mish, "mish", (ms.float16, ms.float32)),
    "NLLLoss2d": _nll_loss,
    "RmsNorm": _rms_norm,
    "SeLUExt": _activation(activations.selu, "selu"),
    "SoftplusExt": _activation(activations.softplus, "softplus"),
    "UpsampleBicubic2D": _resize("bicubic"),
    "UpsampleBilinear2D": _resize("bilinear"),
    "UpsampleLinear1D": _resize("linear"),
    "UpsampleNearest1D": _resize("nearest"),
    "ops.auto_generate.AdamW.__call__": _adamw,
    "ops.flash_attention_score": _flash_attention,
    "ops.function.nn_func._circular_pad": _circular_pad,
    "ops.function.nn_func.log_softmax_ext": _log_softmax,
    "ops.functional_overload.gelu": _gelu,
}
