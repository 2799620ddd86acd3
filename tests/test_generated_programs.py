"""A few of the programs of benchmarks/training_programs.py."""

import pytest

from parity.training_trials import MATCHES, run_trial


# 1094 restores an optimizer on the tape, whose state is then written to.
@pytest.mark.parametrize("seed", [*range(8), 1094])
def test_a_generated_training_program(seed, tmp_path):
    outcome, problem = run_trial(seed, tmp_path)
    assert outcome in (MATCHES, f"{MATCHES}, with a warning"), problem
