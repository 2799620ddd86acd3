"""Comparisons for a program's own checks and tests."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import Tensor

__all__ = ["assert_close"]

# PyTorch's relative tolerances. Its absolute one is 1e-5, or 1e-7 in double precision.
_RELATIVE = {"float16": 1e-3, "bfloat16": 1.6e-2, "float32": 1.3e-6, "complex64": 1.3e-6}


def assert_close(
    actual: Any,
    expected: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_dtype: bool = True,
    msg: Any = None,
) -> None:
    """For tensors, arrays and numbers, also in sequences and mappings."""
    if isinstance(actual, Mapping):
        assert actual.keys() == expected.keys(), f"keys {[*actual]} are not {[*expected]}"
        actual, expected = list(actual.values()), [expected[key] for key in actual]
    if isinstance(actual, (list, tuple)):
        assert len(actual) == len(expected), f"{len(actual)} items, not {len(expected)}"
        for one, other in zip(actual, expected):
            assert_close(one, other, rtol, atol, equal_nan, check_dtype, msg)
        return
    if actual is None and expected is None:
        return
    (got, got_type), (wanted, wanted_type) = _array_and_type(actual), _array_and_type(expected)
    assert got.shape == wanted.shape, f"the shape is {got.shape}, not {wanted.shape}"
    if check_dtype and hasattr(actual, "dtype"):
        assert got_type == wanted_type, f"the dtype is {got_type}, not {wanted_type}"
    if rtol is None or atol is None:
        rtol, atol = max(_tolerances(got, got_type), _tolerances(wanted, wanted_type))
    text = msg if isinstance(msg, str) else ""
    np.testing.assert_allclose(got, wanted, rtol, atol, equal_nan, text)


def _array_and_type(value: Any) -> tuple[Any, str]:
    if isinstance(value, Tensor) and value.dtype == ms.bfloat16:
        return value.float().asnumpy(), "bfloat16"
    array = value.asnumpy() if isinstance(value, Tensor) else np.asarray(value)
    return array, array.dtype.name


def _tolerances(array: Any, dtype: str) -> tuple[float, float]:
    if dtype in _RELATIVE:
        return _RELATIVE[dtype], 1e-5
    return (1e-7, 1e-7) if array.dtype.kind in "fc" else (0, 0)
