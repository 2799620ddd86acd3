"""A sketch must show how far two tensors are apart, wherever they differ."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ms_port.transpiler.verify.runners.programs.sketches import distance, misfit, size_of, sketch_of


class Tensor:
    def __init__(self, array):
        self.array, self.dtype = array, array.dtype

    def asnumpy(self):
        return self.array


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.sampled_from([1, 31, 32, 1000, 600_000]), st.integers(0, 2**31), st.floats(0, 1))
def test_the_distance_of_sketches_is_near_that_of_the_tensors(size, seed, share):
    random = np.random.default_rng(seed)
    first = random.standard_normal(size, np.float32)
    second = first.copy()
    places = random.integers(0, size, 1 + int(share**8 * size))
    second[places] += random.choice([-1, 1], len(places))
    estimate = distance(sketch_of(first), sketch_of(second), 1.0)
    assert 0.4 < estimate / size_of(second - first) < 2


def test_one_wrong_token_among_large_ones_shows():
    tokens = np.full(100_000, 50_000)
    other = tokens.copy()
    other[77] += 1
    want, got = sketch_of(Tensor(tokens)), sketch_of(Tensor(other))
    assert distance(want, got, want["size"]) >= 1e-3
    assert distance(want, sketch_of(Tensor(tokens.astype(np.int32))), want["size"]) == 0


def test_a_mask_of_infinities_hides_nothing_and_must_be_the_same():
    scores = np.ones(100, np.float32)
    scores[:10] = -np.inf
    want = sketch_of(Tensor(scores))
    assert distance(want, sketch_of(Tensor(scores * 1.01)), want["size"]) > 4e-3
    assert misfit(want, sketch_of(Tensor(scores * 1.01))) is None
    assert "infinite" in misfit(want, sketch_of(Tensor(np.roll(scores, 1))))
