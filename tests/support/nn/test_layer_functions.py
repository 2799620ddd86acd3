"""Convolution and pooling against PyTorch, over generated arguments."""

import mindspore as ms
import numpy as np
import torch
import torch.nn.functional as F
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ms_port.transpiler.support.nn.spatial import convolution, pooling

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
ranks = st.integers(1, 3)


def by_axis(data, rank, low, high):
    return data.draw(st.tuples(*[st.integers(low, high)] * rank))


def sample(*shape):
    # Rounded, so that a pool meets ties.
    return np.random.default_rng(0).normal(size=shape).round(1).astype(np.float32)


def sample_input(data, rank, channels):
    batch = data.draw(st.sampled_from([(), (2,)]))
    return sample(*batch, channels, *by_axis(data, rank, 1, 8))


def assert_agree(reference, ported, *arrays):
    """Compare outputs and gradients, where PyTorch accepts the arguments."""
    leaves = [torch.tensor(array, requires_grad=True) for array in arrays]
    try:
        expected = reference(*leaves)
    except RuntimeError:
        assume(False)
    expected = expected if isinstance(expected, tuple) else (expected,)
    assume(expected[0].numel() and expected[0].isfinite().all())
    weights = sample(*expected[0].shape)
    expected += torch.autograd.grad(expected[0], leaves, torch.tensor(weights))

    def weighted(*tensors):
        outputs = ported(*tensors)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        return (outputs[0] * ms.Tensor(weights)).sum(), *outputs

    positions = tuple(range(len(arrays)))
    values, gradients = ms.value_and_grad(weighted, positions, has_aux=True)(
        *map(ms.Tensor, arrays)
    )
    actual = (*values[1:], *(gradients if isinstance(gradients, tuple) else [gradients]))
    for got, wanted in zip(actual, expected, strict=True):
        torch.testing.assert_close(torch.tensor(got.asnumpy()), wanted, rtol=1e-4, atol=1e-4)


@quick
@given(st.data(), ranks, st.integers(1, 3))
def test_convolution(data, rank, groups):
    padding = data.draw(st.sampled_from([by_axis(data, rank, 0, 3), "same", "valid"]))
    stride = 1 if padding == "same" else by_axis(data, rank, 1, 3)
    options = (stride, padding, by_axis(data, rank, 1, 2), groups)
    width, outputs = by_axis(data, 2, 1, 2)
    assert_agree(
        lambda *tensors: getattr(F, f"conv{rank}d")(*tensors, *options),
        lambda *tensors: convolution.conv(*tensors, *options),
        sample_input(data, rank, width * groups),
        sample(outputs * groups, width, *by_axis(data, rank, 1, 3)),
        sample(outputs * groups),
    )


@quick
@given(st.data(), ranks, st.integers(1, 3))
def test_transposed_convolution(data, rank, groups):
    stride, dilation = by_axis(data, rank, 1, 3), by_axis(data, rank, 1, 2)
    extra = tuple(data.draw(st.integers(0, max(pair) - 1)) for pair in zip(stride, dilation))
    options = (stride, by_axis(data, rank, 0, 2), extra, groups, dilation)
    width, outputs = by_axis(data, 2, 1, 2)
    assert_agree(
        lambda *tensors: getattr(F, f"conv_transpose{rank}d")(*tensors, *options),
        lambda *tensors: convolution.conv_transpose(*tensors, *options),
        sample_input(data, rank, width * groups),
        sample(width * groups, outputs, *by_axis(data, rank, 1, 3)),
        sample(outputs * groups),
    )


def window(data, rank):
    kernel = by_axis(data, rank, 1, 4)
    padding = tuple(data.draw(st.integers(0, size // 2)) for size in kernel)
    return kernel, by_axis(data, rank, 1, 3), padding


@quick
@given(st.data(), ranks, st.booleans())
def test_max_pool(data, rank, ceil_mode):
    options = (*window(data, rank), by_axis(data, rank, 1, 2), ceil_mode, True)
    assert_agree(
        lambda x: getattr(F, f"max_pool{rank}d")(x, *options),
        lambda x: pooling.max_pool(x, rank, *options),
        sample_input(data, rank, 2),
    )


@quick
@given(st.data(), ranks, st.booleans(), st.booleans(), st.sampled_from([None, 3]))
def test_avg_pool(data, rank, ceil_mode, count_include_pad, divisor):
    options = (*window(data, rank), ceil_mode, count_include_pad, *[divisor][: rank - 1])
    assert_agree(
        lambda x: getattr(F, f"avg_pool{rank}d")(x, *options),
        lambda x: pooling.avg_pool(x, rank, *options),
        sample_input(data, rank, 2),
    )


@quick
@given(st.data(), ranks, st.sampled_from([("avg",), ("max", True)]))
def test_adaptive_pools(data, rank, choice):
    kind, *flags = choice
    options = (by_axis(data, rank, 1, 6), *flags)
    assert_agree(
        lambda x: getattr(F, f"adaptive_{kind}_pool{rank}d")(x, *options),
        lambda x: getattr(pooling, f"adaptive_{kind}_pool")(x, rank, *options),
        sample_input(data, rank, 2),
    )
