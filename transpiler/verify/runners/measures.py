"""How far one value is from another, and how far rounding alone can take it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from .nested_values import Value
from .schema import Expected, Measured
from .store import Array, Store

TOLERANCE = 5e-5  # for float32 outputs; kernels of exp and the like are approximate
COARSE_TOLERANCES = {"float16": 5e-3, "bfloat16": 4e-2}
_GRADIENT_FACTOR = 20
_ROUNDING_FACTOR = 10
_JUMP_FACTOR = 3
_MASK_SIZE = 1e4  # larger values may stand for minus infinity, and say nothing of the scale
_SCALE_OF_ZERO = 0.1
_LARGEST = 1e30  # JSON has no infinity


def scale_of(data: Array) -> float:
    """The typical size of the elements."""
    sizes = np.abs(data[np.isfinite(data)].astype(np.result_type(data, np.float64)))
    ordinary = sizes[sizes < _MASK_SIZE]
    return _root_mean_square(ordinary) or _root_mean_square(sizes) or _SCALE_OF_ZERO


def distance(want: Array, got: Array, scale: float, is_gradient: bool) -> float:
    """The relative error, where `want` is finite; for integers, the share that differs.

    Gradients are averaged, since an activation that rounds to the other side of a ReLU's corner
    changes a few of their elements by much.
    """
    if not want.size:
        return 0.0
    if want.dtype.kind not in "fc":
        return float(np.mean(want != got))
    with np.errstate(all="ignore"):
        known = np.isfinite(want)
        if not known.all():
            want, got = want[known], got[known]
        errors = np.abs(want - got)
        if is_gradient:
            error = _root_mean_square(errors) / scale
        else:
            error = float(np.max(errors / (np.abs(want) + np.float64(scale)), initial=0))
    return error if error < _LARGEST else _LARGEST


def _root_mean_square(sizes: Array) -> float:
    with np.errstate(all="ignore"):
        mean = np.mean(np.square(sizes, dtype=np.float64)) if sizes.size else 0
    return min(float(np.sqrt(mean)), _LARGEST) if mean == mean else _LARGEST


def differs(measure: Measured) -> bool:
    return measure["error"] is None or measure["error"] > measure["threshold"]


def any_differs(measures: Iterable[Measured]) -> bool:
    return any(map(differs, measures))


def mismatch(name: str, problem: str) -> Measured:
    return {"name": name, "error": None, "rounding": None, "threshold": 0.0, "problem": problem}


class Judge:
    def __init__(self, store: Store, tolerance: float | None) -> None:
        self.store, self.tolerance = store, TOLERANCE if tolerance is None else tolerance

    def compare(
        self, expected: Mapping[str, Expected], got: Mapping[str, Value], is_gradient: bool = False
    ) -> list[Measured]:
        """Values that only one side has are left out, as are those that are empty or all NaN."""
        found = (self._measure(n, expected[n], got[n], is_gradient) for n in expected if n in got)
        return [measure for measure in found if measure]

    def compare_outputs(
        self, expected: Mapping[str, Expected], got: Mapping[str, Value]
    ) -> list[Measured]:
        return [
            *(mismatch(name, "is missing") for name in expected if name not in got),
            *(mismatch(name, "is not among PyTorch's") for name in got if name not in expected),
            *self.compare(expected, got),
        ]

    def _measure(
        self, name: str, expected: Expected, got: Value, is_gradient: bool
    ) -> Measured | None:
        if list(got.shape) != expected["shape"]:
            return mismatch(name, f"has shape {got.shape}, not {tuple(expected['shape'])}")
        if got.dtype and expected["dtype"] and got.dtype != expected["dtype"] and not is_gradient:
            return mismatch(name, f"is {got.dtype}, not {expected['dtype']}")
        want = self.store.get(expected["array"])
        if not want.size:
            return None
        floor = 0.0
        if want.dtype.kind in "fc":
            finite = np.isfinite(want)
            if np.isnan(want).all():
                return None
            if (finite & ~np.isfinite(got.data)).any():
                return mismatch(name, "holds NaN or infinity where PyTorch's is finite")
            if (np.isinf(want) & (want != got.data)).any():
                return mismatch(name, "is not infinite where PyTorch's is")
            floor = self.tolerance * (_GRADIENT_FACTOR if is_gradient else 1)
            floor = max(floor, COARSE_TOLERANCES.get(expected["dtype"], 0))
        rounding = expected["rounding"]
        return {
            "name": name,
            "error": distance(want, got.data, expected["scale"], is_gradient),
            "rounding": rounding,
            "threshold": max(floor, explained_by(rounding), _JUMP_FACTOR * expected["jump"]),
            "problem": None,
        }


def explained_by(rounding: float | None) -> float:
    """The error that another order of the same float32 arithmetic could give."""
    return _ROUNDING_FACTOR * (rounding or 0.0)
