"""The spellings that a CPU gets for speed, and the guards that an accelerator gets instead."""

import mindspore as ms
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from ms_port.transpiler.support.math import extremes, ordering, sums
from ms_port.transpiler.support.nn.functions import activations, losses
from ms_port.transpiler.support.nn.functions.attention import scaled_dot_product_attention
from ms_port.transpiler.support.nn.functions.linear import linear
from ms_port.transpiler.support.nn.spatial.padding import pad
from ms_port.transpiler.support.nn.spatial.pooling import max_pool
from parity.in_process import assert_same_with_gradients, normal, quick

shapes = st.lists(st.integers(1, 3), max_size=3).map(tuple)


@quick
@given(leading=shapes, has_bias=st.booleans())
def test_linear(leading, has_bias):
    arrays = [normal(*leading, 4), normal(3, 4), *[normal(3)] * has_bias]
    assert_same_with_gradients(F.linear, linear, arrays)


@quick
@given(amounts=st.lists(st.tuples(st.integers(-1, 2), st.integers(0, 2)), min_size=1, max_size=3))
def test_padding_with_zeros(amounts):
    flat = [amount for pair in amounts for amount in pair]
    assert_same_with_gradients(lambda x: F.pad(x, flat), lambda x: pad(x, flat), [normal(2, 3, 4)])


@pytest.mark.parametrize("unusual", [np.nan, np.inf])
def test_a_later_key_does_not_reach_a_causal_query(unusual):
    states, keys = normal(1, 2, 4, 8), normal(1, 2, 4, 8, seed=1)
    before = [torch.tensor(array[:, :, :3]) for array in (states, keys, states)]
    keys[:, :, 3] = unusual
    got = scaled_dot_product_attention(*map(ms.Tensor, (states, keys, states)), is_causal=True)
    wanted = F.scaled_dot_product_attention(*before, is_causal=True)
    np.testing.assert_allclose(got.asnumpy()[:, :, :3], wanted, atol=1e-5)


GUARDED = [
    activations.relu,
    activations.relu6,
    lambda x: activations.softmax(x, -1),
    lambda x: activations.log_softmax(x, -1),
    lambda x: losses.cross_entropy(x[0], ms.Tensor([0, 1, 2, 3])),
    lambda x: extremes.clamp(x, 0, 1),
    lambda x: extremes.maximum(x, -x),
    lambda x: extremes.max_of(x, 1)[0],
    lambda x: extremes.argmax(x),
    lambda x: extremes.amax(x),
    lambda x: ordering.sort(x)[0],
    lambda x: ordering.topk(x, 2)[0],
    lambda x: sums.total(x),
    lambda x: max_pool(x, 2, 2),
    lambda x: linear(x, x[0]),
    lambda x: scaled_dot_product_attention(x, x, x, is_causal=True),
    lambda x: scaled_dot_product_attention(x, x, x, x > 0),
]


def test_no_guard_reads_a_tensor_that_is_on_a_device(monkeypatch):
    def refuse(*_):
        raise AssertionError("the host read a value")

    x = ms.Tensor(normal(2, 4, 4))
    on_host = [function(x).asnumpy() for function in GUARDED]
    with monkeypatch.context() as patched:
        patched.setattr(ms.Tensor, "device", "Ascend:0")
        for read in ("asnumpy", "numpy", "item", "tolist", "__bool__", "__float__", "__int__"):
            patched.setattr(ms.Tensor, read, refuse)
        on_device = [function(x) for function in GUARDED]
    for got, wanted in zip(on_device, on_host, strict=True):
        np.testing.assert_allclose(got.asnumpy(), wanted, atol=1e-5)
