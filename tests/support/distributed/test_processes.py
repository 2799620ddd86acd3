"""Forked processes compute, share tensors, and fail together."""

import os
import signal
import time

import mindspore as ms
import pytest
from mindspore import ops

from ms_port.transpiler.support import processes
from ms_port.transpiler.support.core.forking import pool_is_awake
from ms_port.transpiler.support.nn.layers.batch_norm import BatchNorm1d
from ms_port.transpiler.support.tensors.shared_memory import share_memory
from parity.in_process import normal


def test_a_child_computes_and_its_writes_reach_shared_tensors():
    def convolve():
        return ops.conv2d(ms.Tensor(normal(4, 3, 30, 30)), ops.ones((4, 3, 3, 3))).max().item()

    def work(_):
        signal.alarm(60)  # a child that deadlocks then fails the test, and does not stall the run
        ops.assign(layer.weight, layer.weight * convolve())
        ops.assign(layer.num_batches_tracked, layer.num_batches_tracked + 2)
        ops.assign(count, count + 1)
        ops.assign(private, private + 1)

    layer, count = share_memory(BatchNorm1d(2)), share_memory(ms.Tensor(4))
    private, expected = ops.zeros(1), convolve()
    processes.spawn(work, start_method="fork")
    assert layer.weight.tolist() == [expected] * 2
    assert (layer.num_batches_tracked.item(), count.item(), private.item()) == (2, 5, 0)


def test_a_fork_waits_until_mindspores_threads_sleep():
    """One child in a hundred deadlocked otherwise, which is too rare to test for directly."""
    ops.conv2d(ms.Tensor(normal(4, 3, 30, 30)), ops.ones((4, 3, 3, 3))).asnumpy()
    child = processes.Process(target=int)
    child.start()
    assert not pool_is_awake()
    child.join()


def test_parameters_and_views_travel_through_a_queue():
    def work():
        weight, column, nothing, number = there.get()
        ops.assign(weight, weight * 2)
        back.put(
            (
                type(weight).__name__,
                weight.requires_grad,
                column.tolist(),
                nothing.shape,
                number.item(),
            )
        )

    there, back = processes.Queue(), processes.Queue()
    child = processes.Process(target=work, daemon=True)
    child.start()
    weight = ms.Parameter(ms.Tensor([1.0, 2.0]))
    there.put((weight, ops.arange(6).reshape(3, 2)[:, 1], ops.zeros((0, 2)), ms.Tensor(3)))
    assert back.get(timeout=60) == ("Parameter", True, [1, 3, 5], (0, 2), 3)
    child.join()
    assert weight.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("fail", "error", "message"),
    [
        (lambda: 1 / 0, processes.ProcessRaisedException, "(?s)process 1 .*ZeroDivisionError"),
        (lambda: os._exit(3), processes.ProcessExitedException, "process 1 ended with exit code 3"),
    ],
)
def test_one_failure_stops_the_others(fail, error, message):
    def work(index):
        return fail() if index else time.sleep(600)

    job = processes.spawn(work, nprocs=2, join=False, start_method="fork")
    with pytest.raises(error, match=message):
        while not job.join():
            pass
    assert not any(process.is_alive() for process in job.processes)


def test_a_death_between_two_joins_ends_the_wait():
    def work(index):
        return os._exit(3) if index else time.sleep(20)

    job = processes.spawn(work, nprocs=2, join=False, start_method="fork")
    job.processes[1].join()
    job._errors[1].close()  # as a join does that wakes just before the process has gone
    with pytest.raises(processes.ProcessExitedException):
        job.join()
    assert job.processes[0].exitcode != 0
