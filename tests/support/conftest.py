"""Fixtures for the support package's tests."""

import pytest


@pytest.fixture
def recording():
    """Run one test on the gradient tape, which `mindspore.grad` in other tests must not meet."""
    import mindspore as ms

    from ms_port.transpiler.support.core.engine import executor
    from ms_port.transpiler.support.training.tape import start_tape

    ms.runtime.launch_blocking()
    start_tape()
    yield
    executor().set_grad_flag(False)
