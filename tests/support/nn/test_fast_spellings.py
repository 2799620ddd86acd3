"""The spellings that a CPU gets for speed, and the guards that an accelerator gets instead."""

from unittest import mock

import mindspore as ms
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from ms_port import write_tree
from ms_port.transpiler.support.math import extremes, ordering, sums
from ms_port.transpiler.support.nn.functions import activations, losses
from ms_port.transpiler.support.nn.functions.attention import scaled_dot_product_attention
from ms_port.transpiler.support.nn.functions.linear import linear
from ms_port.transpiler.support.nn.spatial import pooling
from ms_port.transpiler.support.nn.spatial.convolution import conv, conv_transpose
from ms_port.transpiler.support.nn.spatial.padding import pad
from ms_port.transpiler.support.nn.spatial.pooling import max_pool
from parity import ports
from parity.in_process import assert_same_with_gradients, normal, quick
from parity.snippets import convert_files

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


@quick
@given(kernel=st.lists(st.integers(1, 3), min_size=1, max_size=3), has_bias=st.booleans())
def test_a_convolution_that_gives_one_number(kernel, has_bias):
    arrays = [normal(2, 3, *kernel), normal(1, 3, *kernel), *[normal(1)] * has_bias]
    assert_same_with_gradients(getattr(F, f"conv{len(kernel)}d"), conv, arrays)


pairs = st.tuples(st.integers(1, 3), st.integers(1, 3))


@quick
@given(kernel=pairs, stride=pairs, padding=pairs, dilation=pairs, groups=st.integers(1, 2))
def test_a_transposed_convolution_cuts_its_own_edges(kernel, stride, padding, dilation, groups):
    options = None, stride, padding, 0, groups, dilation
    assert_same_with_gradients(
        lambda x, w: F.conv_transpose2d(x, w, *options),
        lambda x, w: conv_transpose(x, w, *options),
        [normal(2, 2, 7, 8), normal(2, 3, *kernel)],
    )


@pytest.mark.parametrize("unusual", [np.nan, np.inf])
def test_a_later_key_does_not_reach_a_causal_query(unusual):
    states, keys = normal(1, 2, 4, 8), normal(1, 2, 4, 8, seed=1)
    before = [torch.tensor(array[:, :, :3]) for array in (states, keys, states)]
    keys[:, :, 3] = unusual
    got = scaled_dot_product_attention(*map(ms.Tensor, (states, keys, states)), is_causal=True)
    wanted = F.scaled_dot_product_attention(*before, is_causal=True)
    np.testing.assert_allclose(got.asnumpy()[:, :, :3], wanted, atol=1e-5)


@quick
@given(
    values=st.lists(st.sampled_from([np.nan, -np.inf, 1, 2]), min_size=12, max_size=12),
    padding=st.integers(0, 1),
    is_repaired=st.booleans(),
)
def test_max_pooling_keeps_nan_by_itself_and_when_repaired(values, padding, is_repaired):
    x = np.float32(values).reshape(1, 3, 4)
    with mock.patch.object(pooling, "accelerator_available", lambda: is_repaired):
        got = max_pool(ms.Tensor(x), 2, 2, 1, padding, return_indices=True)
    wanted = F.max_pool2d(torch.tensor(x), 2, 1, padding, return_indices=True)
    np.testing.assert_array_equal(got[0].asnumpy(), wanted[0])
    is_nan = wanted[0].isnan().numpy()
    np.testing.assert_array_equal(got[1].asnumpy()[is_nan], wanted[1].numpy()[is_nan])


def test_a_compiled_softmax_has_pytorchs_gradient_after_a_row_with_nothing_to_see():
    x, weights = normal(3, 20), normal(3, 20, seed=1)
    x[0], x[1, 5:] = -np.inf, -np.inf
    scores = torch.tensor(x, requires_grad=True)
    (scores.softmax(-1) * torch.tensor(weights)).sum().backward()

    def total(scores, weights):
        return (activations.softmax(scores, -1) * weights).sum()

    got = ms.jit(ms.grad(total))(ms.Tensor(x), ms.Tensor(weights))
    np.testing.assert_allclose(got.asnumpy(), scores.grad, atol=1e-6)


@pytest.mark.parametrize(
    ("layer", "chosen", "wanted"),
    [("Conv2d(1, 1, 3)", "", "AVX2"), ("Conv1d(1, 1, 3)", "ALL", "ALL"), ("Linear(1, 1)", "", "")],
)
def test_only_a_port_that_convolves_limits_the_instruction_set(tmp_path, layer, chosen, wanted):
    setting = "ONEDNN_MAX_CPU_ISA"
    program = f"""
        import os
        os.environ.pop({setting!r}, None)
        os.environ.update({ {setting: chosen} if chosen else {} })
        import model
        result = os.environ.get({setting!r}, "")
    """
    model = f"from torch import nn\nnn.Sequential(nn.{layer})"
    write_tree(convert_files({"main.py": program, "model.py": model}), tmp_path)
    assert ports.run_script(tmp_path / "main.py") == wanted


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
