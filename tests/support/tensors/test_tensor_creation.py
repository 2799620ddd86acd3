"""Dtype facts, typed constructors and device names against PyTorch's."""

import itertools

import mindspore as ms
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ms_port.transpiler.support import accelerator
from ms_port.transpiler.support.core import dtypes
from ms_port.transpiler.support.core.devices import Device
from ms_port.transpiler.support.tensors import creation, tensor_types
from parity.in_process import quick

FLOATS = ["float16", "bfloat16", "float32", "float64"]
INTEGERS = ["uint8", "int8", "int16", "int32", "int64"]


@pytest.mark.parametrize("name", FLOATS)
def test_finfo(name):
    wanted, got = torch.finfo(getattr(torch, name)), dtypes.finfo(getattr(ms, name))
    for field in ("bits", "eps", "max", "min", "tiny", "smallest_normal", "resolution"):
        assert getattr(got, field) == getattr(wanted, field), field


@pytest.mark.parametrize("name", INTEGERS)
def test_iinfo(name):
    wanted, got = torch.iinfo(getattr(torch, name)), dtypes.iinfo(getattr(ms, name))
    assert (got.bits, got.min, got.max) == (wanted.bits, wanted.min, wanted.max)


def test_every_pair_of_dtypes_promotes_as_in_torch():
    names = ["bool", *INTEGERS, *FLOATS, "complex64", "complex128"]
    ours = {getattr(torch, name): getattr(ms, name) for name in names}
    for first, second in itertools.product(ours, repeat=2):
        wanted = ours[torch.promote_types(first, second)]
        assert dtypes.promote_types(ours[first], ours[second]) == wanted, (first, second)


def test_only_float32_can_be_the_default():
    dtypes.set_default_dtype(tensor_types.FloatTensor)
    dtypes.set_default_dtype("torch.cuda.FloatTensor")
    with pytest.raises(NotImplementedError, match="always float32"):
        dtypes.set_default_dtype(ms.float64)


@pytest.mark.parametrize(
    "data",
    [
        1j,
        np.float64(2),
        np.int32(2),
        [np.float32(1), 2],
        [np.float64(1), 2.0],
        [[True], [2]],
        [[], []],
    ],
    ids=repr,
)
def test_tensor_infers_torchs_dtype(data):
    np.testing.assert_array_equal(creation.tensor(data).asnumpy(), torch.tensor(data), strict=True)


def test_tensor_copies_and_as_tensor_shares():
    array = np.zeros(2)
    copied, shared = creation.tensor(array), creation.as_tensor(array)
    array[0] = 1
    assert (copied.tolist(), shared.tolist()) == ([0, 0], [1, 0])


@settings(quick, max_examples=60)
@given(st.integers(-20, 20), st.integers(1, 30), st.integers(1, 9))
def test_arange_has_torchs_length(start, length, step):
    bounds = (start / 10, (start + length) / 10, step / 10)
    got = creation.arange(*bounds).asnumpy()
    torch.testing.assert_close(torch.tensor(got), torch.arange(*bounds))


def test_a_tensor_type_tests_the_dtype():
    assert isinstance(ms.Tensor([1]), tensor_types.LongTensor)
    assert not isinstance(ms.Tensor([1]), (tensor_types.FloatTensor, tensor_types.IntTensor))
    assert isinstance(None, tensor_types.LongTensor | None)


def test_a_tuple_of_integers_is_ambiguous_and_says_so():
    with pytest.warns(UserWarning, match="shape"):
        assert tensor_types.FloatTensor((2, 3)).shape == (2, 3)
    with pytest.warns(UserWarning, match="values"):
        assert tensor_types.LongTensor((2, 3)).tolist() == [2, 3]


@pytest.mark.parametrize("arguments", [("cpu",), ("cuda:1",), ("cuda", 0)])
def test_a_device_reads_as_torchs(arguments):
    wanted, got = torch.device(*arguments), Device(Device(*arguments))
    assert (got.type, got.index) == (wanted.type, wanted.index)
    assert (str(got), repr(got)) == (str(wanted), repr(wanted))


def test_events_measure_the_time_between_them():
    start, end = accelerator.Event(enable_timing=True), accelerator.Event(enable_timing=True)
    start.record()
    with pytest.raises(RuntimeError, match="record both"):
        start.elapsed_time(end)
    end.record()
    assert start.elapsed_time(end) > 0
