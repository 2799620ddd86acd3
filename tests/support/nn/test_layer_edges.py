"""Masked scores, batches of no samples, and integers, in the functions behind layers."""

import mindspore as ms
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from ms_port.transpiler.support.nn.functions import losses, normalization
from ms_port.transpiler.support.nn.spatial import fractional_pooling, patches, pooling_by_rank
from parity.in_process import assert_same, assert_same_with_gradients, normal, quick


@quick
@given(
    st.sampled_from([(4,), (3, 4), (2, 4, 3), (2, 4, 1, 2)]),
    st.sampled_from(["masked", "smoothed", "probabilities"]),
    st.sampled_from(["none", "mean", "sum"]),
    st.booleans(),
)
def test_cross_entropy(shape, kind, reduction, weighted):
    axis = min(len(shape) - 1, 1)
    scores = normal(*shape)
    target = np.arange(scores.size // 4).reshape(shape[:axis] + shape[axis + 1 :]) % 3
    options = {"reduction": reduction, "label_smoothing": 0.0 if kind == "masked" else 0.2}
    if kind == "masked":
        scores.swapaxes(0, axis)[3] = -np.inf
    if kind == "probabilities":
        target = np.abs(normal(*shape, seed=2))
    else:
        options["ignore_index"] = 1

    def loss(function, tensor):
        weight = tensor(np.abs(normal(4))) if weighted else None
        return lambda x: function(x, tensor(np.asarray(target)), weight, **options)

    assert_same_with_gradients(
        loss(F.cross_entropy, torch.tensor), loss(losses.cross_entropy, ms.Tensor), [scores]
    )


def test_a_loss_refuses_targets_that_do_not_fit_the_scores():
    with pytest.raises(ValueError, match=r"expected targets of shape \(3,\), got \(2,\)"):
        losses.cross_entropy(ms.Tensor(normal(3, 4)), ms.Tensor([0, 1]))


@quick
@given(st.integers(1, 3), st.integers(1, 5), st.integers(1, 4), st.integers(0, 9))
def test_fractional_pooling_takes_pytorchs_windows(kernel, height, width, seed):
    draws = np.random.default_rng(seed).random((2, 3, 2), np.float32)

    def pool(function, tensor):
        return lambda x: function(x, kernel, (height, width), _random_samples=tensor(draws))

    assert_same_with_gradients(
        pool(F.fractional_max_pool2d, torch.tensor),
        pool(fractional_pooling.fractional_max_pool2d, ms.Tensor),
        [normal(2, 3, 9, 7)],
    )


NO_SAMPLES = np.zeros((0, 2, 4, 4), np.float32)
NEGATIVE_INTEGERS = -1 - np.arange(32).reshape(1, 2, 4, 4) % 7


@pytest.mark.parametrize(
    ("function", "array", "arguments"),
    [
        (pooling_by_rank.max_pool2d, NO_SAMPLES, (2, 1, 0, 1, False, True)),
        (pooling_by_rank.avg_pool2d, NO_SAMPLES, (2,)),
        (pooling_by_rank.adaptive_avg_pool2d, NO_SAMPLES, (1,)),
        (pooling_by_rank.adaptive_max_pool2d, NO_SAMPLES, (3,)),
        (normalization.batch_norm, NO_SAMPLES, (None, None, None, None, True)),
        (normalization.layer_norm, NO_SAMPLES, ((4,),)),
        (patches.unfold, NO_SAMPLES, (2,)),
        (patches.unfold, NEGATIVE_INTEGERS < -3, (2,)),
        (pooling_by_rank.max_pool2d, NEGATIVE_INTEGERS, (3, 2, 1)),
        (pooling_by_rank.avg_pool2d, NEGATIVE_INTEGERS, (2,)),
        (pooling_by_rank.avg_pool2d, normal(1, 2, 4, 4), (2, 2, 0, False, True, -3)),
        (pooling_by_rank.lp_pool2d, normal(1, 2, 4, 4), (np.inf, 2)),
    ],
)
def test_unusual_inputs(function, array, arguments):
    expected = getattr(F, function.__name__)(torch.tensor(array), *arguments)
    assert_same(function(ms.Tensor(array), *arguments), expected)
