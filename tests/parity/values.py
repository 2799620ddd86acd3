"""Results as plain data, and how two of them are compared."""

from collections.abc import Mapping

import numpy as np

TOLERANCE = 1e-4  # relative to the largest magnitude in each array


def plain(value):
    """Nested lists, dicts and arrays, whichever framework made the value."""
    if "bfloat16" in str(getattr(value, "dtype", "")).lower():
        return ["bfloat16", plain(value.float())]
    if hasattr(value, "asnumpy"):
        return np.array(value.asnumpy())
    if hasattr(value, "detach"):
        return np.array(value.detach().resolve_conj().resolve_neg().numpy())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, (np.ndarray, bool, int, float, complex, str)):
        return value
    raise TypeError(f"the result holds a {type(value).__name__}, which cannot be compared")


def difference(want, got, tolerance=TOLERANCE, at="result"):
    """The first difference in value, shape or dtype. A `tolerance` of None ignores values."""
    if type(got) is not type(want):
        return f"{at}: {got!r:.80} for {want!r:.80}"
    if isinstance(want, (list, dict)):
        keys = list(want) if isinstance(want, dict) else range(len(want))
        if len(got) != len(want) or (isinstance(want, dict) and want.keys() != got.keys()):
            return f"{at}: {got!r:.80} for {want!r:.80}"
        found = (difference(want[key], got[key], tolerance, f"{at}[{key!r}]") for key in keys)
        return next(filter(None, found), None)
    if want is None or isinstance(want, str):
        return None if got == want else f"{at}: {got!r:.80} for {want!r:.80}"
    want, got = np.asarray(want), np.asarray(got)
    if (want.shape, want.dtype) != (got.shape, got.dtype):
        return f"{at}: {got.dtype}{got.shape} for {want.dtype}{want.shape}"
    if tolerance is None:
        return None
    if want.dtype.kind in "fc":
        scale = float(np.abs(want[np.isfinite(want)]).max(initial=0))
        close = np.isclose(got, want, rtol=0, atol=tolerance * scale + 1e-6, equal_nan=True)
    else:
        close = got == want
    return None if close.all() else f"{at}: {got[~close][:4]} for {want[~close][:4]}"
