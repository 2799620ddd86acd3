"""Interpolation, grid sampling, padding and patches against PyTorch, over generated arguments."""

from functools import partial

import mindspore as ms
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from ms_port.transpiler.support.nn.spatial.grid_sampling import grid_sample
from ms_port.transpiler.support.nn.spatial.interpolation import interpolate
from ms_port.transpiler.support.nn.spatial.padding import pad
from ms_port.transpiler.support.nn.spatial.patches import fold, unfold
from parity.in_process import assert_same, assert_same_with_gradients, normal, quick

MODES = {
    "nearest": (1, 2, 3),
    "nearest-exact": (1, 2, 3),
    "area": (1, 2, 3),
    "linear": (1,),
    "bilinear": (2,),
    "bicubic": (2,),
    "trilinear": (3,),
}


def several(count, low, high):
    return st.tuples(*[st.integers(low, high)] * count)


def check(reference, ported, arrays, **options):
    assert_same_with_gradients(partial(reference, **options), partial(ported, **options), arrays)


@pytest.mark.parametrize("mode", MODES)
@quick
@given(data=st.data())
def test_interpolate(mode, data):
    rank = data.draw(st.sampled_from(MODES[mode]))
    options = {"mode": mode}
    if data.draw(st.booleans()):
        options["size"] = data.draw(several(rank, 1, 12))
    else:
        options["scale_factor"] = data.draw(st.sampled_from([0.5, 0.7, 1, 1.5, 2, 2.6]))
        options["recompute_scale_factor"] = data.draw(st.booleans())
    if "linear" in mode or mode == "bicubic":
        options["align_corners"] = data.draw(st.booleans())
        options["antialias"] = rank == 2 and data.draw(st.booleans())
    check(F.interpolate, interpolate, [normal(1, 2, *data.draw(several(rank, 2, 10)))], **options)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("factor", [1.3, 2.2])
def test_interpolate_an_axis_too_short_for_its_factor(mode, factor):
    # Values only: PyTorch's own gradient does not always follow its forward pass here.
    for rank in MODES[mode]:
        image = normal(1, 2, *(3, 12, 5)[:rank])
        expected = F.interpolate(torch.tensor(image), None, factor, mode)
        assert_same(interpolate(ms.Tensor(image), None, factor, mode), expected)


def test_interpolate_takes_sizes_from_numpy_and_tensors():
    image = ms.Tensor(normal(1, 1, 4, 4))
    assert interpolate(image, [np.int64(3), ms.Tensor(5)]).shape == (1, 1, 3, 5)
    assert interpolate(image, np.array([3, 5]), mode="bilinear").shape == (1, 1, 3, 5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either size or scale_factor"),
        ({"size": (2, 2, 2)}, "each of 2 spatial axes"),
        ({"size": 2, "mode": "linear"}, "4-D input"),
        ({"size": 2, "align_corners": False}, "align_corners"),
        ({"size": 2, "antialias": True}, "antialias"),
    ],
)
def test_interpolate_rejects(options, message):
    with pytest.raises(ValueError, match=message):
        interpolate(ms.Tensor(normal(1, 1, 4, 4)), **options)


@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align_corners", [False, True])
def test_bicubic_grid_sample(padding_mode, align_corners):
    options = {"mode": "bicubic", "padding_mode": padding_mode, "align_corners": align_corners}
    check(F.grid_sample, grid_sample, [normal(2, 3, 4, 5), normal(2, 3, 6, 2)], **options)


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
@quick
@given(data=st.data(), rank=st.integers(1, 3), batch=st.sampled_from([(), (2,)]))
def test_pad(mode, data, rank, batch):
    amounts = data.draw(several(2 * rank, -1, 3))
    image = normal(*batch, 2, *data.draw(several(rank, 5, 6)))
    assert_same_with_gradients(
        lambda x: F.pad(x, amounts, mode), lambda x: pad(x, amounts, mode), [image]
    )


@quick
@given(*[several(2, 1, 3)] * 2, several(2, 1, 2), several(2, 0, 2))
def test_patches(kernel_size, stride, dilation, padding):
    window = (kernel_size, dilation, padding, stride)

    def round_trip(to_columns, to_image, image):
        columns = to_columns(image, *window)
        return columns, to_image(columns, (5, 7), *window)

    reference, ported = partial(round_trip, F.unfold, F.fold), partial(round_trip, unfold, fold)
    assert_same_with_gradients(reference, ported, [normal(2, 2, 5, 7)])
