"""The support package on NaN, infinities and empty tensors, against PyTorch."""

import math

import mindspore as ms
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from ms_port.transpiler.support.math import extremes, operators, ordering, sums
from ms_port.transpiler.support.math.linalg.decompositions import inverse
from ms_port.transpiler.support.math.linalg.products import matmul
from ms_port.transpiler.support.nn.functions import activations
from ms_port.transpiler.support.tensors.joining import cat
from parity.in_process import normal, quick
from parity.values import difference, plain

SPECIAL = st.sampled_from([math.nan, math.inf, -math.inf, 0.0, -1.5, 2.0, 7.0])
PAIRS = {
    "relu": (F.relu, activations.relu),
    "relu6": (F.relu6, activations.relu6),
    "hardtanh": (F.hardtanh, activations.hardtanh),
    "leaky_relu": (F.leaky_relu, activations.leaky_relu),
    "softplus": (F.softplus, activations.softplus),
    "softmax": (lambda x: x.softmax(-1), lambda x: activations.softmax(x, -1)),
    "log_softmax": (lambda x: x.log_softmax(-1), lambda x: activations.log_softmax(x, -1)),
    "clamp": (lambda x: x.clamp(-1, 1), lambda x: extremes.clamp(x, -1, 1)),
    "minimum": (lambda x: torch.minimum(x, x[0]), lambda x: extremes.minimum(x, x[0])),
    "max": (lambda x: tuple(x.max(1)), lambda x: extremes.max_of(x, 1)),
    "amin": (torch.amin, extremes.amin),
    "argmin": (torch.argmin, extremes.argmin),
    "sort": (lambda x: tuple(x.sort(stable=True)), ordering.sort),
    "median": (torch.median, ordering.median),
    "logsumexp": (lambda x: x.logsumexp(1), lambda x: sums.logsumexp(x, 1)),
}


@quick
@given(arrays("float32", (3, 4), elements=SPECIAL, fill=st.nothing()))
def test_nan_and_infinities_come_out_where_pytorch_has_them(x):
    for name, (original, ported) in PAIRS.items():
        want, got = plain(original(torch.tensor(x))), plain(ported(ms.Tensor(x)))
        with np.errstate(invalid="ignore"):
            assert difference(want, got, at=name) is None


@quick
@given(array_shapes(max_dims=3, min_side=0, max_side=2), st.integers(0, 2), st.booleans())
def test_reductions_over_any_number_of_elements(shape, axis, keepdim):
    x, axis = normal(*shape), axis % len(shape)
    for original, ported in [
        (torch.sum, sums.total),
        (torch.mean, sums.mean_of),
        (torch.prod, sums.product_of),
        (torch.logsumexp, sums.logsumexp),
        (torch.all, sums.all_true),
    ]:
        want, got = original(torch.tensor(x), axis, keepdim), ported(ms.Tensor(x), axis, keepdim)
        assert difference(plain(want), plain(got)) is None, original


@pytest.mark.parametrize(
    "consume", [sums.total, lambda x: matmul(x.T, x), lambda x: cat([x, ms.ops.ones((1, 4))])]
)
def test_what_lies_behind_an_empty_tensor_gets_zero_gradients(consume):
    """MindSpore's own gradients here are an error for the table, and unwritten for the rest."""
    nothing = ms.Tensor(np.zeros(0, "int64"))

    def loss(table, weight, scale):
        return consume(ms.ops.dense(table[nothing], weight) * scale).sum()

    inputs = [ms.Tensor(normal(*shape)) for shape in [(3, 4), (4, 4), ()]]
    for gradient, given_ in zip(ms.grad(loss, (0, 1, 2))(*inputs), inputs, strict=True):
        np.testing.assert_array_equal(gradient.asnumpy(), np.zeros(given_.shape))


def test_a_badly_conditioned_matrix_is_inverted():
    matrix = np.diag([1e-8, 1]).astype("float32")
    np.testing.assert_allclose(inverse(ms.Tensor(matrix)).asnumpy(), np.diag([1e8, 1]), rtol=1e-6)


def test_float64_is_sorted_to_its_last_digit():
    x = np.array([[0.3 + 1e-12, 0.3, math.nan, -2.7, 0.3]])
    want = torch.tensor(x).sort(stable=True)
    for wanted, got in zip(want, ordering.sort(ms.Tensor(x)), strict=True):
        np.testing.assert_array_equal(got.asnumpy(), wanted.numpy())


@pytest.mark.parametrize("largest", [2, 3, 9])
def test_tanh_is_exact_and_never_exceeds_one(largest):
    x = np.linspace(-largest, largest, 2000, dtype="float32")
    got = activations.tanh(ms.Tensor(x)).asnumpy()
    assert np.abs(got).max() <= 1
    np.testing.assert_allclose(got, np.tanh(x), atol=3e-7)


@quick
@given(st.integers(-(2**63) + 1, 2**63 - 1), st.integers(-(2**62), 2**62).filter(bool))
def test_integers_keep_their_last_digits(a, b):
    first, second = ms.tensor([a], ms.int64), ms.tensor([b], ms.int64)
    assert operators.floor_divide(first, second).item() == a // b
    assert operators.remainder(first, second).item() == a % b
    assert sums.total(ms.tensor([a // 2, b], ms.int64)).item() == a // 2 + b
