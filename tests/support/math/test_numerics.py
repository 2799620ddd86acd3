"""Matrix functions, differences, histograms and boxes, over shapes that examples do not have."""

import mindspore as ms
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ms_port.transpiler.support.math import (
    calculus,
    complex_numbers,
    histograms,
    number_formats,
    special_functions,
)
from ms_port.transpiler.support.math.linalg import (
    conditioning,
    decompositions,
    reflections,
    solvers,
)
from ms_port.transpiler.support.math.signal import fourier
from ms_port.transpiler.support.nn.detection import boxes
from parity.in_process import assert_same, assert_same_with_gradients, normal, quick
from parity.torchvision_import import import_torchvision

few = settings(quick, max_examples=8)


@pytest.mark.parametrize("shape", [(1, 1), (2, 1, 1), (0, 0), (2, 0, 0), (0, 3, 3)])
def test_matrices_that_the_kernels_refuse(shape):
    a = np.abs(normal(*shape)) + 1
    for ported, reference in [
        (decompositions.inverse, torch.linalg.inv),
        (decompositions.cholesky, torch.linalg.cholesky),
        (decompositions.eigh, torch.linalg.eigh),
        (decompositions.pinv, torch.linalg.pinv),
        (decompositions.singular_values, torch.linalg.svdvals),
        (solvers.det, torch.linalg.det),
        (solvers.slogdet, torch.linalg.slogdet),
        (solvers.lu, torch.linalg.lu),
        (conditioning.inv_ex, torch.linalg.inv_ex),
    ]:
        got, want = ported(ms.from_numpy(a)), reference(torch.tensor(a))
        if ported is decompositions.eigh:
            got, want = got[0], want[0]
        assert_same(got, want)


@pytest.mark.parametrize(
    ("reference", "ported", "shapes"),
    [
        (torch.ormqr, reflections.apply_reflections, [(3, 2), (2,), (3, 3)]),
        (torch.linalg.cond, conditioning.condition_number, [(2, 3)]),
        (torch.linalg.tensorsolve, solvers.tensor_solve, [(2, 2, 4), (2, 2)]),
        (torch.linalg.vander, calculus.powers, [(2, 3)]),
        (torch.cumulative_trapezoid, calculus.cumulative_trapezoid, [(2, 3), (3,)]),
        (torch.special.log_ndtr, special_functions.log_ndtr, [(6,)]),
    ],
)
def test_gradients(reference, ported, shapes):
    arrays = [normal(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    assert_same_with_gradients(reference, ported, arrays)


def test_one_failed_matrix_leaves_the_others_right():
    a = np.array([[[2, 1], [1, 2]], [[1, 2], [2, 4]]], np.float32)
    for ported, reference in [
        (conditioning.cholesky_ex, torch.linalg.cholesky_ex),
        (conditioning.inv_ex, torch.linalg.inv_ex),
    ]:
        (got, got_info), (want, want_info) = ported(ms.Tensor(a)), reference(torch.tensor(a))
        assert_same((got[0], got_info), (want[0], want_info))
        assert np.isnan(got[1].asnumpy()).all()


@few
@given(st.integers(3, 6), st.sampled_from([0, 1]), st.sampled_from([1, 2]))
def test_finite_differences_on_an_uneven_grid(length, dim, order):
    grid = np.cumsum(np.abs(normal(length)) + 0.5).astype(np.float32)
    assert_same_with_gradients(
        lambda y, x: torch.gradient(y, spacing=(x,), dim=dim, edge_order=order),
        lambda y, x: calculus.finite_differences(y, (x,), dim, order),
        [normal(length, length), grid],
    )


@few
@given(st.lists(st.integers(-4, 4), max_size=9), st.sampled_from([1, 2, 4]))
def test_a_value_on_an_edge_falls_in_the_same_bin(values, bins):
    x = np.array(values, np.float32)
    assert_same(
        histograms.histogram(ms.from_numpy(x), bins), torch.histogram(torch.tensor(x), bins)
    )


def test_frexp_is_exact_around_every_power_of_two():
    powers = np.float32(2) ** np.arange(-120, 128, dtype=np.float32)
    x = np.concatenate([powers, -np.nextafter(powers, 0), np.nextafter(powers, np.inf), [0]])
    x = x.astype(np.float32)
    for got, want in zip(number_formats.frexp(ms.Tensor(x)), np.frexp(x), strict=True):
        np.testing.assert_array_equal(got.asnumpy(), want)


@pytest.mark.parametrize("operation", ["z / w", "z / r", "r / z", "z ** 2", "z ** -0.5", "z ** w"])
def test_complex_quotients_and_powers(operation):
    left, operator, right = operation.split()

    def run(make, functions, as_real):
        def result(a, b, r):
            known = {"z": make(a, b), "w": make(r, a), "r": r, "2": 2, "-0.5": -0.5}
            return as_real(functions[operator == "**"](known[left], known[right]))

        return result

    ported = (complex_numbers.complex_divide, complex_numbers.complex_power)
    assert_same_with_gradients(
        run(torch.complex, (torch.div, torch.pow), torch.view_as_real),
        run(complex_numbers.make_complex, ported, complex_numbers.view_as_real),
        [normal(3, seed=seed) for seed in range(3)],
    )


@pytest.mark.parametrize("onesided", [True, False])
def test_the_removed_transforms_follow_torch_fft(onesided):
    x = normal(2, 4, 5)
    transform = torch.fft.rfft2 if onesided else torch.fft.fft2
    pairs = fourier.paired_rfft(ms.Tensor(x), 2, True, onesided)
    assert_same(pairs, torch.view_as_real(transform(torch.tensor(x), norm="ortho")))
    sizes = (4, 5) if onesided else None
    assert_same(fourier.paired_irfft(pairs, 2, True, onesided, sizes), torch.tensor(x))


@few
@given(st.integers(0, 12), st.sampled_from([0.1, 0.5]), st.integers(1, 2))
def test_a_box_is_kept_unless_a_better_kept_one_of_its_group_overlaps_it(count, limit, group_count):
    # The compiled `nms` of torchvision does not load beside a CPU build of torch.
    low, scores = normal(count, 2), normal(count, seed=2)
    corners, groups = np.hstack([low, low + 2]), np.arange(count) % group_count
    overlap = import_torchvision().ops.box_iou(torch.tensor(corners), torch.tensor(corners))
    want = []
    for box in np.argsort(-scores):
        if all(overlap[box, kept] <= limit or groups[box] != groups[kept] for kept in want):
            want.append(box)
    got = boxes.nms(ms.from_numpy(corners), ms.from_numpy(scores), limit, ms.from_numpy(groups))
    assert got.asnumpy().tolist() == want
