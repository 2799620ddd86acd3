"""What is compared where mathematics leaves a sign, an order or a tie open.

Each function takes a result and the first input, and gives what every right answer shares.
"""

import numpy as np

from parity.values import TOLERANCE, difference

HALF_TOLERANCE = 1e-2  # ten steps of float16, which cannot hold a value to 1e-4


def _adjoint(matrix):
    return matrix.swapaxes(-1, -2).conj()


def _singular_triple(result, _):
    """The singular values, the product of the factors, and their orthonormality."""
    u, s, vh = result
    product = (u[..., : s.shape[-1]] * s[..., None, :]) @ vh[..., : s.shape[-1], :]
    return [s, product, _adjoint(u) @ u, vh @ _adjoint(vh)]


def _legacy_singular_triple(result, matrix):
    return _singular_triple([*result[:2], _adjoint(result[2])], matrix)


def _hermitian_eigenpairs(result, _):
    values, vectors = result
    product = (vectors * values[..., None, :]) @ _adjoint(vectors)
    return [values, product, _adjoint(vectors) @ vectors]


def _eigenvalues(values, _):
    """In any order. The product of the two parts shows that they are paired rightly."""
    return [np.sort(part) for part in (values.real, values.imag, values.real * values.imag)]


def _eigenpairs(result, matrix):
    values, vectors = result
    product = (vectors * values[..., None, :]) @ np.linalg.inv(vectors)
    return [_eigenvalues(values, matrix), product, np.linalg.norm(vectors, axis=-2)]


def _orthogonal_triangular(result, _):
    q, r = result
    return [np.abs(r), q @ r, _adjoint(q) @ q] if q.ndim > 1 else [np.abs(r)]


def _selection(result, source):
    """The values, and that along some axis the indices are distinct places that hold them."""
    values, indices = result

    def holds_along(axis):
        places = indices if indices.ndim == source.ndim else np.expand_dims(indices, axis)
        if np.delete(places.shape, axis).tolist() != np.delete(source.shape, axis).tolist():
            return False
        if places.min() < 0 or places.max() >= source.shape[axis]:
            return False
        picked = np.take_along_axis(source, places, axis).reshape(values.shape)
        is_distinct = np.diff(np.sort(places, axis), axis=axis).all()
        return is_distinct and np.array_equal(picked, values, equal_nan=True)

    return [values, any(holds_along(axis) for axis in range(source.ndim))]


def _sorting_order(indices, source):
    """What the indices pick, along the axis on which they are permutations and pick in order."""
    for axis in range(source.ndim):
        if indices.min() >= 0 and indices.max() < source.shape[axis]:
            picked = np.take_along_axis(source, indices, axis)
            steps = np.diff(picked.astype(float), axis=axis)
            if (steps >= 0).all() or (steps <= 0).all():
                return _selection([picked, indices], source)
    return indices


INVARIANTS = {
    "svd": _legacy_singular_triple,
    "linalg.svd": _singular_triple,
    "linalg.eigh": _hermitian_eigenpairs,
    "linalg.eig": _eigenpairs,
    "linalg.eigvals": _eigenvalues,
    **dict.fromkeys(["qr", "linalg.qr"], _orthogonal_triangular),
    **dict.fromkeys(["sort", "topk", "kthvalue", "median", "nanmedian", "mode"], _selection),
    "argsort": _sorting_order,
}


def only_spreads(want, got):
    """Whether all that differs is NaN or an infinity in the port, which hides none of PyTorch's.

    How far these reach, and which of them arises, depends on the order of a kernel's arithmetic.
    """
    if isinstance(want, list):
        return len(want) == len(got) and all(map(only_spreads, want, got))
    if difference(want, got, None):
        return False
    if np.asarray(want).dtype.kind not in "fc":
        return difference(want, got) is None
    is_finite = np.isfinite(got)
    return difference(np.asarray(want)[is_finite], np.asarray(got)[is_finite]) is None


@np.errstate(all="ignore")
def compare(name, sample, got):
    """The first difference or None, and how the sample was compared."""
    problem = difference(sample.want, got, None)
    if problem or not sample.has_values:
        return problem, "shape and dtype"
    tolerance = HALF_TOLERANCE if sample.dtype == "float16" else TOLERANCE
    problem = difference(sample.want, got, tolerance)
    if not problem or name not in INVARIANTS or "stable=True" in sample.code:
        return problem, "values"
    try:
        want, got = (INVARIANTS[name](result, sample.arrays["t0"]) for result in (sample.want, got))
    except (
        ValueError,
        TypeError,
        AttributeError,
        IndexError,
    ):  # a single value, or a singular factor
        return problem, "values"
    return difference(want, got, tolerance, at="invariant"), "invariant"
