"""What each of MindSpore's operators needs for higher derivatives, as measured on a CPU."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mindspore import Tensor, ops

from . import forms
from .operations import (
    Tensors,
    as_linear,
    as_multilinear,
    as_piecewise_linear,
    through_form,
    through_slopes,
)

# Tape nodes whose own backward pass can be differentiated, once its views are copied.
EXACT = frozenset(
    """
    ACos ACosGrad Abs Acosh AcoshGrad Add AddExt AddScalar ArgMaxWithValue ArgMinWithValue Asin
    AsinGrad Asinh AsinhGrad Atan Atan2 AtanGrad Atanh BatchMatMul BesselI0 BesselI0e BesselI1
    BesselI1e BiasAdd BiasAddGrad BroadcastTo Cast CeLU Ceil ClampScalar ClampTensor Col2Im Complex
    Conj Contiguous Conv2D Conv2DBackpropFilter Conv2DBackpropInput Conv2DTranspose Cos Cosh CumSum
    CumulativeLogsumexp Dense Diag DiagPart Digamma Div Divs Exp ExpandDims Expm1 Flatten Floor
    FloorDiv FloorMod Gather GatherNd Hypot Identity Igamma Igammac Im2Col Imag
    InplaceMaskedFillTensor InplaceScatterSrc Lerp Lgamma Log Log1p MaskedFill MatMul MatMulExt
    MatrixDiagPartV3 MatrixDiagV3 MatrixInverse MatrixSetDiagV3 MatrixSolve Max Maximum MeanExt Min
    Minimum Mod Mul Muls Neg NewZeros OnesLike ReLU Real RealDiv Reciprocal ReduceMax ReduceMean
    ReduceMin ReduceSum ReluGrad Reshape ReverseV2 Round Rsqrt RsqrtGrad ScatterNd Select SelectView
    SiLU SiLUGrad Sigmoid SigmoidGrad Sign Sin Sinc Sinh SoftplusGrad Softsign Sort Sqrt SqrtGrad
    Square Squeeze StridedSlice StridedSliceGrad Sub SubExt SubScalar SumExt Tan Tanh TanhGrad
    TensorScatterUpdate Tile TopK Transpose TransposeExtView Tril Triu Trunc UnsortedSegmentMax
    UnsortedSegmentSum View ZerosLike ZerosLikeExt
    """.split()
)

# The gradient that one of these hands on during a backward pass loses its history.
VIEWS = frozenset(
    """
    BroadcastTo BroadcastToView ExpandDims ExpandDimsView Narrow NarrowView Reshape SelectExtView
    Slice SliceExt SliceExtView Split SplitTensor SplitWithSize Squeeze Transpose TransposeExtView
    TransposeView Unstack View
    """.split()
)

_LINEAR = """
    AdaptiveAvgPool2D AdaptiveAvgPool3D AddN AffineGrid AvgPool AvgPool3D Concat Diagonal FFT FFT2
    FFTN FFTShift GatherD IFFT IFFT2 IFFTN IFFTShift IRFFT IRFFT2 IRFFTN MaskedSelect MirrorPad
    PadV3 RFFT RFFT2 RFFTN ResizeBicubic ResizeBilinearV2 ResizeLinear1D ResizeNearestNeighbor
    ResizeNearestNeighborV2 Slice Split SplitTensor SplitWithSize Stack TensorScatterAdd
    TensorScatterElements Trace Unstack UpsampleNearest2D UpsampleNearest3D UpsampleTrilinear3D
    """.split()

_REPAIRS = {
    **dict.fromkeys(_LINEAR, as_linear),
    **dict.fromkeys(["Conv3D", "Conv3DTranspose"], as_multilinear),
    **dict.fromkeys(["HShrink", "HSigmoid", "ReLU6", "SoftShrink"], as_piecewise_linear),
    "BCEWithLogitsLoss": through_form(forms.binary_cross_entropy_with_logits),
    "BatchNorm": through_form(forms.batch_norm),
    "BinaryCrossEntropy": through_form(forms.binary_cross_entropy),
    "CumProd": through_form(forms.cumulative_product),
    "Dropout": through_form(forms.dropout),
    "Dropout2D": through_form(forms.channel_dropout),
    "Dropout3D": through_form(forms.channel_dropout),
    "GroupNorm": through_form(forms.group_norm),
    "LSTM": through_form(forms.lstm),
    "LogSoftmax": through_form(forms.log_softmax),
    "MaxPool": through_form(forms.max_pool),
    "MaxPool3DWithArgmax": through_form(forms.max_pool_with_indices),
    "PReLU": through_form(forms.prelu),
    "ProdExt": through_form(forms.product),
    "Softmax": through_form(forms.softmax),
    "Elu": through_slopes(forms.elu_slope),
    "Erf": through_slopes(forms.gaussian),
    "Erfc": through_slopes(lambda x: -forms.gaussian(x)),
    "Erfinv": through_slopes(lambda x: 1 / forms.gaussian(ops.erfinv(x))),
    "GeLU": through_slopes(forms.gelu_slope),
    "HSwish": through_slopes(forms.hardswish_slope),
    "Logit": through_slopes(forms.logit_slope),
    "Pow": through_slopes(forms.base_slope, forms.exponent_slope),
    "PowTensorScalar": through_slopes(forms.base_slope),
    "Softplus": through_slopes(ops.sigmoid),
}


def repair_for(name: str, inputs: Sequence[Tensor]) -> Callable[..., Tensors] | None:
    """How to get gradients that can be differentiated, if MindSpore's own cannot."""
    if name in ("GridSampler2D", "GridSampler3D"):  # linear in the image, but not in the grid
        return None if inputs[1]._requires_grad else as_multilinear
    return _REPAIRS.get(name)
