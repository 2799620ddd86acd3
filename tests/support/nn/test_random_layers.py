"""What rule examples cannot compare: the distributions that dropout and its relatives draw from."""

import mindspore as ms
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from mindspore import ops

from ms_port.transpiler.support.nn.functions.activations import gumbel_softmax, rrelu
from ms_port.transpiler.support.nn.layers import dropout


@pytest.fixture(autouse=True)
def seeded():
    ms.set_seed(1)
    torch.manual_seed(1)


@pytest.mark.filterwarnings("ignore:dropout2d")
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("Dropout", (50, 40)),
        ("Dropout1d", (50, 40, 3)),
        ("Dropout1d", (2000, 9)),
        ("Dropout2d", (50, 40, 3, 3)),
        ("Dropout2d", (50, 40, 9)),
        ("Dropout3d", (50, 40, 2, 2, 2)),
        ("Dropout3d", (2000, 2, 2, 2)),
        ("AlphaDropout", (50, 40)),
        ("FeatureAlphaDropout", (50, 40, 3, 3)),
    ],
)
def test_dropout_has_the_same_values_rate_and_shared_axes(name, shape):
    actual = getattr(dropout, name)(0.2)(ops.ones(shape)).asnumpy()
    expected = getattr(torch.nn, name)(0.2)(torch.ones(shape)).numpy()
    np.testing.assert_allclose(np.unique(actual), np.unique(expected), rtol=1e-5)
    assert (actual == actual.min()).mean() == pytest.approx(0.2, abs=0.03)
    for axis in range(len(shape)):
        assert np.ptp(actual, axis).any() == np.ptp(expected, axis).any()


def test_rrelu_draws_slopes_between_its_bounds():
    slopes = -rrelu(-ops.ones(4000), 0.1, 0.5, training=True).asnumpy()
    np.testing.assert_allclose(np.quantile(slopes, [0, 0.5, 1]), [0.1, 0.3, 0.5], atol=0.02)


@pytest.mark.parametrize("hard", [False, True])
def test_gumbel_softmax_has_the_same_mean(hard):
    logits = np.log(np.tile(np.float32([0.1, 0.3, 0.6]), (10000, 1)))
    actual = gumbel_softmax(ms.Tensor(logits), 2.0, hard).asnumpy().mean(0)
    expected = F.gumbel_softmax(torch.tensor(logits), 2.0, hard).mean(0)
    np.testing.assert_allclose(actual, expected, atol=0.025)
