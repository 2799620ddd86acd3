"""Subscripts and indexed updates against PyTorch, over generated keys and indices."""

import mindspore as ms
import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from ms_port.transpiler.support.tensors import scatter
from ms_port.transpiler.support.tensors.subscripts import get_item
from parity.in_process import assert_same_with_gradients, quick

CUBE = np.arange(81, dtype="float32").reshape(3, 3, 3, 3) / 9

positions = st.integers(-3, 2)
entries = st.one_of(
    positions,
    positions.map(np.int64),
    st.sampled_from(
        [None, slice(None), slice(1, None), slice(None, None, 2), slice(0), range(2), [0, -1]]
    ),
    arrays.arrays("int64", st.sampled_from([(), (1,), (2,), (3, 1)]), elements=positions),
    arrays.arrays("bool", st.sampled_from([(3,), (3, 3)])),
)
keys = st.tuples(st.lists(entries, max_size=2), st.lists(entries, max_size=2), st.booleans()).map(
    lambda parts: (*parts[0], *[...] * parts[2], *parts[1])
)


def spelled(key, tensor):
    return tuple(tensor(item) if isinstance(item, np.ndarray) else item for item in key)


def is_valid(key):
    try:
        torch.tensor(CUBE)[spelled(key, torch.tensor)]
    except IndexError:
        return False
    return True


@settings(quick, max_examples=80)
@given(keys)
def test_get_item_reads_any_key_as_torch_does(key):
    assume(is_valid(key))
    assert_same_with_gradients(
        lambda x: x[spelled(key, torch.tensor)],
        lambda x: get_item(x, spelled(key, ms.Tensor)),
        [CUBE],
    )


@quick
@given(keys)
def test_index_put_writes_through_any_key(key):
    assume(is_valid(key))
    wanted = torch.tensor(CUBE)
    wanted[spelled(key, torch.tensor)] = -1
    got = scatter.index_put(ms.Tensor(CUBE), spelled(key, ms.Tensor), -1)
    np.testing.assert_array_equal(got.asnumpy(), wanted.numpy(), strict=True)


def test_get_item_leaves_other_containers_alone():
    assert get_item({(1, 2): "pair"}, (1, 2)) == "pair"
    assert get_item(CUBE, (0, slice(None), [0, 1])).shape == CUBE[0, :, [0, 1]].shape


# Few distinct values, so that ties and zeros are common.
values = st.sampled_from([-1.5, 0.0, 0.5, 2.0])


@settings(quick, max_examples=40)
@given(
    old=arrays.arrays("float32", (3, 3), elements=values),
    src=arrays.arrays("float32", (3, 3), elements=values),
    index=arrays.arrays(
        "int64", arrays.array_shapes(min_dims=2, max_dims=2, max_side=3), elements=st.integers(0, 2)
    ),
    dim=st.integers(-2, 1),
    reduce=st.sampled_from(["sum", "prod", "mean", "amax", "amin"]),
    include_self=st.booleans(),
)
def test_scatter_reduce_matches_with_ties_and_zeros(old, src, index, dim, reduce, include_self):
    # PyTorch lets an element that it was told to leave out take a share of a tied gradient.
    old = old if include_self else old + 0.25
    assert_same_with_gradients(
        lambda x, y: x.scatter_reduce(
            dim, torch.tensor(index), y, reduce, include_self=include_self
        ),
        lambda x, y: scatter.scatter_reduce(x, dim, ms.Tensor(index), y, reduce, include_self),
        [old, src[: index.shape[0], : index.shape[1]].copy()],
    )


def test_a_maximum_of_minus_infinity_stays_infinite():
    old = ms.Tensor([-np.inf, -np.inf], ms.float32)
    got = scatter.scatter_reduce(old, 0, ms.Tensor([0]), ms.Tensor([1.0], ms.float32), "amax")
    assert got.tolist() == [1.0, -np.inf]


def test_an_empty_index_changes_nothing():
    old, nothing = ms.Tensor(CUBE[0, 0]), ms.Tensor(np.zeros(0, "int64"))
    assert scatter.index_copy(old, 1, nothing, 5).tolist() == old.tolist()


def test_an_unknown_reduction_is_refused():
    with pytest.raises(ValueError, match="not median"):
        scatter.scatter_reduce(ms.Tensor([1.0]), 0, ms.Tensor([0]), 2.0, "median")
