"""The harness behind the op_db figures tells right ports from wrong ones."""

import numpy as np
import pytest

from parity.places import CHECKOUT

MATRIX = np.array([[1, 3, 3], [2, 0, 5]], "float32")


@pytest.fixture(autouse=True)
def benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT / "benchmarks")


def sample(code, want):
    from databases.operator_samples import Sample

    return Sample("", "float32", "function", code, {"t0": MATRIX}, want)


def test_each_way_for_a_sample_to_end(tmp_path):
    from databases.operator_trials import run_trials

    ends = [
        ("silent difference", sample("t0 + 1", MATRIX)),
        ("silent difference", sample("t0.double()", MATRIX)),
        ("warned", sample("torch.no_such_function(t0)", MATRIX)),
        ("clear error", sample("t0.roll((1, 1), 0)", MATRIX)),
        ("unclear crash", sample("t0.reshape(7)", MATRIX)),
        ("unclear crash", sample("import os; os._exit(3)", MATRIX)),
    ]
    samples = [*(failing for _, failing in ends), sample("torch.add(t0, 1)", MATRIX + 1)]
    tally = dict(run_trials({"add": samples}, tmp_path))["add"]["float32 function"]
    assert [failure["outcome"] for failure in tally["failures"]] == [end for end, _ in ends]
    assert tally["counts"]["match"] == 1


@pytest.mark.parametrize(
    ("indices", "is_right"), [([[2, 1], [2, 0]], True), ([[1, 1], [2, 0]], False)]
)
def test_a_tie_may_fall_either_way_but_not_twice_the_same(indices, is_right):
    from databases.operator_invariants import compare

    values = np.array([[3, 3], [5, 2]], "float32")
    top = sample("t0.topk(2)", [values, np.array([[1, 2], [2, 0]])])
    problem, _ = compare("topk", top, [values, np.array(indices)])
    assert (problem is None) == is_right
