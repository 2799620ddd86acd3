"""What a case gives, as named arrays. Both sides use this, so it imports neither framework."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

Arrays = dict[str, Any]
WEIGHT, RESULT, GRADIENT = "weight ", "result", "gradient of "
_HALF_TOLERANCE = 1e-2


def named_arrays(value: Any, as_array: Callable[[Any], Any], name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, (tuple, list, Mapping)):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from named_arrays(item, as_array, f"{name}[{key!r}]")
    elif value is None or isinstance(value, (bool, int, float, complex, str, np.generic)):
        yield name, np.array("None" if value is None else value)
    else:
        yield name, np.array(as_array(value))


def differences(wanted: Arrays, got: Arrays, tolerance: float | None) -> Iterator[str]:
    """`tolerance` is a share of each array's largest magnitude. With None, values do not count."""
    if tolerance is not None and any(array.dtype == np.float16 for array in wanted.values()):
        tolerance = max(tolerance, _HALF_TOLERANCE)
    for name in sorted(wanted.keys() | got.keys(), reverse=True):
        if name.startswith(WEIGHT):
            continue
        if name not in wanted or name not in got:
            yield f"only {'PyTorch' if name in wanted else 'the port'} has {name}"
        elif problem := _difference(wanted[name], got[name], tolerance):
            yield f"{name} {problem}"


def _difference(wanted: Any, got: Any, tolerance: float | None) -> str | None:
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return f"is {got.dtype}{got.shape}, and PyTorch's {wanted.dtype}{wanted.shape}"
    if tolerance is None:
        return None
    is_close = got == wanted
    if wanted.dtype.kind in "fc":
        scale = float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))
        is_close = np.isclose(got, wanted, rtol=0, atol=tolerance * scale + 1e-6, equal_nan=True)
    if is_close.all():
        return None
    return f"has {got[~is_close][:3]} where PyTorch has {wanted[~is_close][:3]}"
