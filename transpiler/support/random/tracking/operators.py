"""How PyTorch lays out the result of what each of MindSpore's operators computes.

After any other operator on a tensor that is not stored row by row, the layout is in doubt.
"""

LIKE_OPERANDS = frozenset(
    """
    Abs ACos AcosExt Acosh AcoshExt Add Addcdiv Addcmul AddExt AddN AddScalar Angle Asin AsinExt
    Asinh AsinhExt Atan Atan2 Atan2Ext AtanExt Atanh BitwiseAnd BitwiseOr BitwiseXor Cast Ceil CeLU
    ClampScalar ClampTensor Conj Cos Cosh Div DivMod DivMods Divs Elu EluExt EqScalar Equal Erf Erfc
    Erfinv Exp Expm1 Floor FloorDiv FloorDivScalar FloorMod GeLU GeluExt Greater GreaterEqual
    GreaterEqualScalar HShrink HSigmoid HSwish Identity Imag IsFinite IsInf IsNan LeakyReLUExt Lerp
    LerpScalar Less LessEqual Lgamma Log Log10 Log1p Log2 LogicalAnd LogicalNot LogicalOr LogicalXor
    Logit Maximum Minimum Mish Mod Mul Muls NanToNum Neg NotEqual OnesLike Pow PowScalarTensor
    PowTensorScalar PReLU Real RealDiv Reciprocal ReLU ReLU6 RemainderTensorScalar
    RemainderTensorTensor ReverseV2 Round Rsqrt Select SeLU Sigmoid Sign SiLU Sin Sinc Sinh Softplus
    SoftplusExt SoftShrink Softsign Sqrt Square StopGradient Sub SubExt SubScalar Tan Tanh Trunc
    Xlogy ZerosLike
    """.split()
)
# They keep the channels last, if an image has them so.
ON_IMAGES = frozenset(
    """
    AdaptiveAvgPool2D AvgPool BatchNorm BiasAdd Concat Conv2D Conv2DTranspose GroupNorm MaxPool
    MaxPoolWithArgmaxV2 MirrorPad Pad PadV3 ResizeBilinearV2 ResizeNearestNeighborV2
    UpsampleBilinear2D UpsampleNearest2D
    """.split()
)
ROW_BY_ROW = frozenset(
    """
    Argmax ArgMaxExt ArgMaxWithValue ArgMinWithValue AvgPool3D BatchMatMul BatchMatMulExt Contiguous
    CumProd CumSum Dense GatherD Im2Col LayerNorm LogSoftmax LogSumExp LpNorm LSTM MaskedFill MatMul
    MatMulExt MaxDim MaxPool3DWithArgmax MeanExt MinDim ReduceAll ReduceAny ReduceMax ReduceMean
    ReduceMin ReduceProd ReduceStd ReduceSum ResizeLinear1D Softmax Sort Stack StackExt SumExt
    TensorScatterElements Tile TopK Tril Triu UpsampleLinear1D UpsampleNearest1D
    """.split()
)
RESHAPING = frozenset(["Flatten", "Reshape"])
# PyTorch stores the transformed axes innermost. Their third argument names them.
FOURIER = frozenset("FFT FFT2 FFTN IFFT IFFT2 IFFTN IRFFT IRFFT2 IRFFTN RFFT RFFT2 RFFTN".split())
