"""Math functions with rich arguments, against PyTorch's."""

import mindspore as ms
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ms_port.transpiler.support.math import (
    counting,
    elementwise,
    extremes,
    norms,
    ordering,
    reductions,
    sums,
)
from ms_port.transpiler.support.math.linalg import decompositions
from ms_port.transpiler.support.math.linalg.einsum import einsum

quick = settings(derandomize=True, deadline=None, max_examples=20, database=None)


def sample(shape, seed=0):
    return np.random.default_rng(seed).uniform(-2, 2, shape).astype("float32")


def check(original, ported, *arrays, **options):
    expected = original(*map(torch.tensor, arrays), **options)
    actual = ported(*map(ms.tensor, arrays), **options)
    if isinstance(expected, torch.Tensor):
        expected, actual = [expected], [actual]
    for want, got in zip(expected, actual, strict=True):
        assert (got.shape, got.asnumpy().dtype) == (want.shape, want.numpy().dtype)
        np.testing.assert_allclose(got.asnumpy(), want.numpy(), rtol=1e-4, atol=1e-4)


@st.composite
def equations(draw):
    """An equation and its operands' shapes, with diagonals, ellipses and broadcasting."""
    sizes = {"a": 2, "b": 3, "c": 4, "D": 2}
    terms, shapes = [], []
    for _ in range(draw(st.integers(1, 3))):
        labels = draw(st.text("abcD", max_size=3))
        squeezed = draw(st.sampled_from(["", "", "b", "c"]))
        batch = draw(st.sampled_from([None, None, (), (3,), (2, 1)]))
        terms.append(labels if batch is None else "..." + labels)
        shapes.append((batch or ()) + tuple(1 if x == squeezed else sizes[x] for x in labels))
    equation = ",".join(terms)
    if draw(st.booleans()):
        present = draw(st.permutations(sorted(set(equation) & set(sizes))))
        kept = "".join(present[: draw(st.integers(0, len(present)))])
        equation += "->" + kept + draw(st.sampled_from(["", "..."]))
    return equation, shapes


@st.composite
def tensors_with_axes(draw):
    shape = draw(st.lists(st.integers(2, 4), min_size=1, max_size=3))
    axes = draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, unique=True))
    return sample(shape), [axis - len(shape) * draw(st.booleans()) for axis in axes]


@settings(quick, max_examples=60)
@given(equations())
def test_einsum(case):
    equation, shapes = case
    operands = [sample(shape, seed) for seed, shape in enumerate(shapes)]
    check(lambda *x: torch.einsum(equation, *x), lambda *x: einsum(equation, *x), *operands)


@pytest.mark.parametrize("equation", ["ij,jk->ik", "ijk->i", "ij->ik", "ij->ii", "i1->i"])
def test_einsum_rejects_an_equation_that_does_not_fit(equation):
    with pytest.raises(ValueError, match="einsum"):
        einsum(equation, ms.tensor(sample((2, 3))))


@quick
@given(tensors_with_axes(), st.booleans(), st.sampled_from([0, 1]))
def test_deviation(case, keepdim, correction):
    x, dim = case
    check(torch.std_mean, reductions.std_mean, x, dim=dim, keepdim=keepdim, correction=correction)


@quick
@given(tensors_with_axes(), st.booleans(), st.sampled_from([0, 1, 2, 0.5, 3, -1, np.inf, -np.inf]))
def test_norm(case, keepdim, p):
    x, dim = case
    check(torch.norm, norms.norm, x, p=p, dim=dim, keepdim=keepdim)


@quick
@given(tensors_with_axes(), st.booleans(), st.integers(0, 2))
def test_order_statistics(case, flag, k):
    x, (dim, *_) = case
    check(torch.topk, ordering.topk, x, k=k, dim=dim, largest=flag)
    check(torch.median, ordering.median, x, dim=dim, keepdim=flag)
    check(torch.quantile, ordering.quantile, x, q=k * 0.4, dim=dim, keepdim=flag)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "int64", "float16", "float64"])
def test_every_dtype_can_be_reduced_and_sorted(dtype):
    x = np.array([[0, 200, 100], [7, 0, 0]]).astype(dtype)
    check(torch.max, extremes.max_of, x, dim=1)
    check(torch.cumsum, reductions.cumsum, x, dim=1)
    check(torch.any, sums.any_true, x, dim=0)
    check(torch.sort, ordering.sort, x, descending=True)
    check(torch.unique, counting.unique, x, return_inverse=True, return_counts=True)


def test_scalars_reduce_along_axis_zero():
    x = sample(())
    check(torch.max, extremes.max_of, x, dim=0)
    check(torch.cumsum, reductions.cumsum, x, dim=0)
    check(torch.norm, norms.norm, x, dim=0)
    check(torch.sort, ordering.sort, x)
    check(torch.median, ordering.median, x, dim=0)


def test_empty_tensors():
    check(torch.sort, ordering.sort, sample((0, 3)), dim=0)
    check(torch.topk, ordering.topk, sample((0, 3)), k=2)
    check(torch.unique, counting.unique, sample((0,)), return_counts=True)
    check(torch.bincount, counting.bincount, np.zeros(0, "int64"), minlength=2)


def test_logarithms_of_exact_powers_are_whole():
    exponents = np.arange(-30, 31)
    assert (elementwise.log2(ms.tensor(2.0**exponents, ms.float32)).asnumpy() == exponents).all()


def test_half_precision_norm_does_not_overflow():
    check(torch.norm, norms.norm, np.full(4, 300, "float16"))


@pytest.mark.parametrize("matrix", [np.zeros((3, 3)), np.eye(3), np.ones((3, 3))])
def test_degenerate_matrices_still_factorise(matrix):
    a = ms.tensor(matrix, ms.float32)
    q, r = decompositions.qr(a)
    values, vectors = decompositions.eigh(a)
    for product in (q @ r, vectors * values @ vectors.T):
        np.testing.assert_allclose(product.asnumpy(), matrix, atol=1e-5)
