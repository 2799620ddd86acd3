"""Automatic mixed precision, through MindSpore's casts for single operators."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any

import mindspore as ms
from mindspore import Tensor
from mindspore.train.amp import AmpDecorator, AmpLevel

from ..core.engine import Graphs, compiling
from ..core.user_code import user_place

__all__ = ["autocast", "autocast_dtype", "is_autocast_enabled"]

# The operators that PyTorch runs in the lower precision, and those that it runs in float32.
_LOWERED = """
    Addbmm Addmm Addmv Baddbmm BatchMatMul BatchMatMulExt BiasAdd Conv2D Conv2DExt Conv2DTranspose
    Conv3D Conv3DExt Conv3DTranspose ConvTranspose2D Convolution Dense MatMul MatMulExt Mv PReLU
""".split()
_WIDENED = """
    BCEWithLogitsLoss BinaryCrossEntropy Cdist CumProd GridSampler2D GridSampler3D GroupNorm
    LayerNorm Polar ProdExt ReduceProd
""".split()
_WIDENED_ON_ACCELERATORS = """
    ACos Asin Cosh CumSum CumsumExt Erfinv Exp Expm1 LayerNormExt Log Log10 Log1p Log2 LogSoftmax
    LogSoftmaxExt Pow Reciprocal ReduceSum Rsqrt Sinh Softmax Softplus SumExt Tan
""".split()


class _Setting(threading.local):
    dtype: Any = None  # while autocast is on


_setting = _Setting()


def is_autocast_enabled(device_type: Any = "cuda") -> bool:
    return bool(_is_ours(device_type)) and _lower_dtype() is not None


def autocast_dtype(device_type: Any = "cuda") -> Any:
    if is_autocast_enabled(device_type):
        return _lower_dtype()
    return ms.bfloat16 if device_type == "cpu" else ms.float16


def present_autocast() -> autocast:
    """A block with the setting that holds now."""
    dtype = _setting.dtype
    return autocast("cpu" if _is_ours("cpu") else "cuda", dtype, dtype is not None)


def is_lowered(x: Tensor) -> bool:
    return bool(x.dtype == _lower_dtype())


def stays_lowered(x: Tensor) -> bool:
    """Whether a layer or group norm of `x` has its dtype. On an accelerator it is float32."""
    return is_lowered(x) and bool(_is_ours("cpu"))


@ms.constexpr(reuse_result=False)
def _lower_dtype() -> Any:
    return _setting.dtype


@ms.constexpr(reuse_result=False)
def _is_ours(device_type: str) -> bool:
    """A port has one device, which stands for "cuda" unless it is a CPU."""
    return (device_type == "cpu") == (ms.get_context("device_target") == "CPU")  # type: ignore[no-any-return]


@ms.jit_class
class autocast:
    """A context manager and decorator. Products and convolutions in it compute in `dtype`."""

    def __init__(self, device_type: str = "cuda", dtype: Any = None, enabled: bool = True) -> None:
        self.applies = _is_ours(device_type)
        default = ms.bfloat16 if device_type == "cpu" else ms.float16
        self.dtype = (default if dtype is None else dtype) if enabled else None
        self.outer: list[Any] = []

    def __enter__(self) -> None:
        if compiling():
            _check_in_graph(self.applies, self.dtype)
        elif self.applies:
            self._switch()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if not compiling() and self.applies:
            self._restore()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        return call

    def _switch(self) -> None:
        dtype = _usable(self.dtype)
        if dtype and ms.get_context("mode") == ms.GRAPH_MODE and not Graphs.on_tape:
            _warn_of_graph()
            dtype = None
        is_cpu = ms.get_context("device_target") == "CPU"
        lists = (_LOWERED, _WIDENED if is_cpu else _WIDENED + _WIDENED_ON_ACCELERATORS)
        named: Any = ([(name, []) for name in names if dtype] for names in lists)
        # Even with empty lists, a strategy slows every operator down.
        casts = (dtype or _setting.dtype) and AmpDecorator(
            AmpLevel.AmpAuto, dtype or ms.float16, *named
        )
        self.outer.append((_setting.dtype, casts))
        _setting.dtype = dtype
        if casts:
            casts.__enter__()

    def _restore(self) -> None:
        _setting.dtype, casts = self.outer.pop()
        if casts:
            casts.__exit__(None, None, None)


def _usable(dtype: Any) -> Any:
    if dtype == ms.bfloat16 and ms.get_context("device_target") == "CPU":
        user_place().warn(
            "MindSpore has no bfloat16 products on a CPU, so this computes in float32"
        )
        return None
    return dtype if dtype in (ms.float16, ms.bfloat16) else None


@ms.constexpr(reuse_result=False)
def _check_in_graph(applies: bool, dtype: Any) -> None:
    """One setting holds for a whole graph."""
    if not applies or _usable(dtype) == _setting.dtype:
        return
    if Graphs.in_use:
        raise RuntimeError("autocast changes within its forward pass")
    _warn_of_graph()


def _warn_of_graph() -> None:
    user_place().warn("GRAPH mode ignores this autocast, and computes in the tensors' own dtypes")
