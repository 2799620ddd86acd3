"""Stand-ins for the kernels behind `mint`'s functions on tensors."""

from __future__ import annotations

from typing import Any

from mindspore import Tensor, ops

from ...support.math import binary, elementwise, extremes, norms, ordering, reductions, sums
from ...support.math.linalg import decompositions, einsum, products
from ...support.tensors import creation, selecting, shapes
from .limits import INDICES, require, require_dtype


def _topk(x: Tensor, k: int, dim: int, largest: bool, is_sorted: bool) -> Any:
    return ordering.topk(x, k, dim, largest)


def _std(x: Tensor, dim: Any, correction: int, keepdim: bool) -> Tensor:
    return reductions.std(x, dim, True, keepdim, correction)


def _var(x: Tensor, dim: Any, correction: int, keepdim: bool) -> Tensor:
    return reductions.var(x, dim, True, keepdim, correction)


def _einsum(equation: str, operands: Any) -> Tensor:
    return einsum.einsum(equation, *operands)


def _scaled_product(x: Tensor, a: Tensor, b: Tensor, beta: Any, alpha: Any) -> Tensor:
    require(a.ndim == b.ndim and a.shape[:-2] == b.shape[:-2], "this product does not broadcast")
    return products.scaled_sum(x, products.matmul(a, b), beta, alpha)


def _index_select(x: Tensor, dim: int, index: Tensor) -> Tensor:
    require_dtype(index, INDICES, "index_select")
    require(index.ndim == 1, "index_select takes an index of one axis")
    return selecting.index_select(x, dim, index)


def _repeat_interleave(x: Tensor, repeats: Any, dim: Any = None, output_size: Any = None) -> Tensor:
    return shapes.repeat_interleave(x, repeats, dim, output_size)


def _ones_like(x: Tensor, dtype: Any) -> Tensor:
    return ops.ones_like(x, dtype=dtype)


def _zeros_like(x: Tensor, dtype: Any) -> Tensor:
    return ops.zeros_like(x, dtype=dtype)


def _stack(tensors: Any, dim: int) -> Tensor:
    return ops.Stack(dim)(tensors)


def _clone(x: Tensor) -> Tensor:
    return ops.deepcopy(x)


STAND_INS: dict[str, Any] = {
    "Addmm": _scaled_product,
    "ArgMaxExt": extremes.argmax,
    "ArgMinExt": extremes.argmin,
    "Atan2Ext": binary.atan2,
    "Baddbmm": _scaled_product,
    "Clone": _clone,
    "CumsumExt": reductions.cumsum,
    "DiagExt": shapes.diag,
    "IndexSelect": _index_select,
    "LinSpaceExt": creation.linspace,
    "LinalgVectorNorm": norms.vector_norm,
    "Log10": elementwise.log10,
    "Log2": elementwise.log2,
    "LogSumExp": sums.logsumexp,
    "MatrixInverseExt": decompositions.inverse,
    "OnesLikeExt": _ones_like,
    "Roll": shapes.roll,
    "StackExt": _stack,
    "Std": _std,
    "TopkExt": _topk,
    "TrilExt": shapes.tril,
    "Var": _var,
    "ZerosLikeExt": _zeros_like,
    "ops.functional_overload.einsum": _einsum,
    "ops.functional_overload.repeat_interleave": _repeat_interleave,
}
