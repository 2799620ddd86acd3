"""Fixtures for the support package's tests."""

import pytest


@pytest.fixture
def recording():
    """Run one test on the gradient tape, which `mindspore.grad` in other tests must not meet."""
    from ms_port.transpiler.support.core.engine import executor
    from ms_port.transpiler.support.training.tape import start_tape

    start_tape()
    yield
    executor().set_grad_flag(False)
