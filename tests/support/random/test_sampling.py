"""Random tensors have PyTorch's distributions, and seeds and saved states repeat them."""

import json

import mindspore as ms
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from mindspore import ops

from ms_port.transpiler.support.nn.layers.linear import Linear
from ms_port.transpiler.support.random import sampling, seeds
from ms_port.transpiler.support.random.ties import descending_order
from parity.in_process import quick

N = 20_000
WEIGHTS = [0.5, 0.0, 3.0, 1.5, 0.0]


def blank(dtype=ms.float32):
    return ops.zeros(N, dtype)


def rows():
    return ms.Tensor([WEIGHTS] * N, ms.float32)


DRAWS = {
    "rand": (lambda: torch.rand(N), lambda g: sampling.rand((N,), generator=g)),
    "randn": (lambda: torch.randn(N), lambda g: sampling.randn((N,), generator=g)),
    "randint": (
        lambda: torch.randint(-2, 5, (N,)),
        lambda g: sampling.randint(-2, 5, (N,), generator=g),
    ),
    "low bits of a wide randint": (
        lambda: torch.randint(2**40, (N,)) % 8,
        lambda g: sampling.randint(2**40, (N,), generator=g) % 8,
    ),
    "random_": (
        lambda: torch.empty(N, dtype=torch.int64).random_(),
        lambda g: sampling.random_like(blank(ms.int64), generator=g),
    ),
    "random_ of floats": (
        lambda: torch.empty(N).random_(),
        lambda g: sampling.random_like(blank(), generator=g),
    ),
    "normal": (
        lambda: torch.normal(torch.zeros(N) + 2, 3),
        lambda g: sampling.normal(blank() + 2, 3, generator=g),
    ),
    "uniform_": (
        lambda: torch.empty(N).uniform_(-1, 4),
        lambda g: sampling.uniform_like(blank(), -1, 4, g),
    ),
    "log_normal_": (
        lambda: torch.empty(N).log_normal_(),
        lambda g: sampling.log_normal_like(blank(), generator=g),
    ),
    "exponential_": (
        lambda: torch.empty(N).exponential_(3),
        lambda g: sampling.exponential_like(blank(), 3, g),
    ),
    "geometric_": (
        lambda: torch.empty(N).geometric_(0.3),
        lambda g: sampling.geometric_like(blank(), 0.3, g),
    ),
    "cauchy_": (
        lambda: torch.empty(N).cauchy_(1, 2),
        lambda g: sampling.cauchy_like(blank(), 1, 2, g),
    ),
    "bernoulli_": (
        lambda: torch.empty(N).bernoulli_(0.2),
        lambda g: sampling.bernoulli(blank(), 0.2, g),
    ),
    "poisson": (
        lambda: torch.poisson(torch.zeros(N) + 4),
        lambda g: sampling.poisson(blank() + 4, g),
    ),
    "multinomial with replacement": (
        lambda: torch.multinomial(torch.tensor(WEIGHTS), N, True),
        lambda g: sampling.multinomial(rows()[0], N, True, g),
    ),
    "second of a multinomial without": (
        lambda: torch.multinomial(torch.tensor([WEIGHTS] * N), 2)[:, 1],
        lambda g: sampling.multinomial(rows(), 2, False, g)[:, 1],
    ),
    "neighbours in a permutation": (
        lambda: torch.randperm(N + 1).diff(),
        lambda g: ops.diff(sampling.randperm(N + 1, generator=g)),
    ),
}


def largest_gap(first, second):
    """The Kolmogorov-Smirnov statistic."""
    points = np.concatenate([first, second])
    below = [np.searchsorted(np.sort(sample), points, "right") / N for sample in (first, second)]
    return np.abs(below[0] - below[1]).max()


@pytest.mark.parametrize("own_generator", [False, True])
@pytest.mark.parametrize("name", DRAWS)
def test_distribution_is_torchs(name, own_generator):
    theirs, ours = DRAWS[name]
    torch.manual_seed(0)
    seeds.manual_seed(0)
    wanted, got = theirs().numpy(), ours(seeds.Generator() if own_generator else None).asnumpy()
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    # Samples of one distribution exceed this once in 10,000 times.
    assert largest_gap(wanted, got) < 2.23 * np.sqrt(2 / N)


@pytest.mark.parametrize("replacement", [False, True])
def test_multinomial_never_picks_a_zero_weight(replacement):
    assert set(sampling.multinomial(rows(), 3, replacement).asnumpy().ravel()) == {0, 2, 3}


def test_multinomial_cannot_draw_more_than_there_is():
    with pytest.raises(ValueError, match="without replacement"):
        sampling.multinomial(rows()[0], 6)


def draws():
    noise = [ops.randn(4), ops.dropout(ops.ones(32)), sampling.randperm(9)]
    return [tensor.tolist() for tensor in noise] + [seeds.default_generator.numpy.random()]


def test_a_seed_repeats_weights_operators_dropout_and_shuffles():
    def run(seed):
        seeds.manual_seed(seed)
        return [Linear(2, 2).weight.tolist(), *draws()]

    first, again, other = run(-1), run(-1), run(0)
    assert first == again
    assert all(a != b for a, b in zip(first, other, strict=True))


def test_a_saved_state_replays_the_draws_that_followed():
    seeds.manual_seed(1)
    draws()
    state = seeds.default_generator.get_state()
    first, second = draws(), draws()
    seeds.default_generator.set_state(state)
    assert draws() == first != second


def test_draws_in_a_fork_leave_the_stream_where_it_was():
    with seeds.forked_random_state():
        inside = draws()
    assert draws() == inside


def test_a_generator_has_a_stream_of_its_own():
    generator = seeds.Generator().manual_seed(5)
    state = generator.get_state()
    first = sampling.randn((3,), generator=generator).tolist()
    seeds.manual_seed(9)
    assert sampling.randn((3,), generator=generator).tolist() != first
    assert sampling.randn((3,), generator=generator.set_state(state)).tolist() == first


def test_a_state_that_torch_saved_is_continued():
    torch.manual_seed(4)
    torch.randn(701), torch.randn(1)
    seeds.default_generator.set_state(ms.Tensor(torch.get_rng_state().numpy()))
    drawn = sampling.randn((5,), generator=seeds.default_generator)
    np.testing.assert_allclose(drawn.asnumpy(), torch.randn(5), rtol=1e-6)


def test_a_state_in_the_first_format_still_replays():
    host = np.random.default_rng(3).bit_generator.state
    saved = {"seed": 3, "host": host, "operator_seed": 3, "counters": [[["randn", 0], 7]]}
    state = ms.Tensor(np.frombuffer(json.dumps(saved).encode(), np.uint8).copy())
    seeds.default_generator.set_state(state)
    first = draws()
    seeds.default_generator.set_state(state)
    assert (ms.get_seed(), seeds.default_generator.initial_seed()) == (3, 3)
    assert draws() == first


@pytest.mark.parametrize("size", [0, 16, 5056])
def test_other_bytes_are_no_state(size):
    with pytest.raises(ValueError, match="not the saved state"):
        seeds.Generator().set_state(ms.Tensor(np.zeros(size, np.uint8)))


def test_a_gpus_state_leaves_the_program_alone():
    before = seeds.default_generator.get_state().tolist()
    seeds.set_device_random_state(ms.Tensor(np.ones(16, np.uint8)))
    assert seeds.default_generator.get_state().tolist() == before


@given(st.lists(st.integers(1, 6), min_size=1, max_size=200))
@quick
def test_ties_fall_as_in_pytorchs_sort(lengths):
    wanted = torch.sort(torch.tensor(lengths * 5), descending=True).indices
    assert descending_order(np.array(lengths * 5)).tolist() == wanted.tolist()
