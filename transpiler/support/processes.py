"""Python's multiprocessing, with processes that can compute and tensors that they share.

After a plain fork, MindSpore's kernels wait for threads that the child does not have.
"""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from multiprocessing import connection, context, util
from typing import Any

from mindspore import multiprocessing as ms_multiprocessing

from .core.engine import executor
from .core.forking import fork_only_at_rest
from .tensors.shared_memory import send_tensors_shared

_SECONDS_TO_STOP = 30

# These need no change.
Queue = multiprocessing.Queue
SimpleQueue = multiprocessing.SimpleQueue
JoinableQueue = multiprocessing.JoinableQueue
Pipe = multiprocessing.Pipe
Lock = multiprocessing.Lock
RLock = multiprocessing.RLock
Event = multiprocessing.Event
Condition = multiprocessing.Condition
Semaphore = multiprocessing.Semaphore
Barrier = multiprocessing.Barrier
Value = multiprocessing.Value
Array = multiprocessing.Array
Manager = multiprocessing.Manager
cpu_count = multiprocessing.cpu_count
current_process = multiprocessing.current_process
active_children = multiprocessing.active_children
set_start_method = multiprocessing.set_start_method
get_start_method = multiprocessing.get_start_method
get_all_start_methods = multiprocessing.get_all_start_methods
freeze_support = multiprocessing.freeze_support


class _SharesTensors:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        send_tensors_shared()
        super().__init__(*args, **kwargs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        send_tensors_shared()  # in a spawned child
        vars(self).update(state)


class Process(_SharesTensors, ms_multiprocessing.Process):
    """Starts by the method that `set_start_method` chose."""

    run = multiprocessing.Process.run

    def start(self) -> None:
        self._was_recording = executor().grad_flag()
        fork_only_at_rest()
        util.register_after_fork(self, _resume_mindspore)
        super().start()


def _resume_mindspore(process: Process) -> None:
    """MindSpore does this in `run`, which subclasses replace. It also stops the gradient tape."""
    if process is multiprocessing.current_process():
        ms_multiprocessing.Process().run()
        executor().set_grad_flag(process._was_recording)


class _SpawnedProcess(_SharesTensors, context.SpawnProcess):
    pass


def get_context(method: str | None = None) -> Any:
    """A fork server's children are spawned too, since it is no safer to fork from than this."""
    if (method or multiprocessing.get_start_method()) == "fork":
        chosen: Any = context.ForkContext()
        chosen.Process = Process
    else:
        chosen = context.SpawnContext()
        chosen.Process = _SpawnedProcess
    return chosen


def Pool(*args: Any, **kwargs: Any) -> Any:
    return get_context().Pool(*args, **kwargs)


class ProcessException(Exception):
    def __init__(self, message: str, error_index: int = 0, pid: int | None = None) -> None:
        super().__init__(message)
        self.error_index, self.pid = error_index, pid


class ProcessRaisedException(ProcessException):
    """Its message has the other process's traceback."""


class ProcessExitedException(ProcessException):
    exit_code: int


class ProcessContext:
    """Processes that stand or fall together."""

    def __init__(self, processes: list[Any], errors: list[Any]) -> None:
        self.processes = processes
        self._errors = errors

    def pids(self) -> list[int]:
        return [process.pid for process in self.processes]

    def join(self, timeout: float | None = None) -> bool:
        """Whether all have finished. If one has failed, stop the others and raise its error."""
        running = [process.sentinel for process in self.processes if process.exitcode is None]
        # One that failed since the last call would never end the wait.
        ended = (process for process in self.processes if process.sentinel not in running)
        if running and not any(process.exitcode for process in ended):
            connection.wait([*running, *(p for p in self._errors if not p.closed)], timeout)
        failures = (self._failure(index) for index in range(len(self.processes)))
        failure = next(filter(None, failures), None)
        if failure is not None:
            self.stop()
            raise failure
        return all(process.exitcode == 0 for process in self.processes)

    def stop(self) -> None:
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            process.join(_SECONDS_TO_STOP)
            process.kill()

    def _failure(self, index: int) -> ProcessException | None:
        process, pipe = self.processes[index], self._errors[index]
        code = process.exitcode
        # A failed process may not get to exit: MindSpore makes it wait for the others.
        if not pipe.closed and pipe.poll():
            with pipe, contextlib.suppress(EOFError):
                message = f"process {index} ended with this error:\n{pipe.recv()}"
                return ProcessRaisedException(message, index, process.pid)
        if not code:
            return None
        how = f"signal {signal.Signals(-code).name}" if code < 0 else f"exit code {code}"
        failure = ProcessExitedException(f"process {index} ended with {how}", index, process.pid)
        failure.exit_code = code
        return failure


def spawn(
    fn: Callable[..., Any],
    args: tuple[Any, ...] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """Call `fn(index, *args)` in each of `nprocs` new processes."""
    # MindSpore reads this at import. It would report each step of joining a job as a warning.
    os.environ.setdefault("MS_SUBMODULE_LOG_v", "{DISTRIBUTED:3,DEVICE:3}")
    starter, started = get_context(start_method), ProcessContext([], [])
    for index in range(nprocs):
        reader, writer = starter.Pipe(duplex=False)
        process = starter.Process(target=_work, args=(fn, index, args, writer), daemon=daemon)
        with writer:
            process.start()
        started.processes.append(process)
        started._errors.append(reader)
    if not join:
        return started
    try:
        while not started.join():
            pass
    except KeyboardInterrupt:
        started.stop()
        raise
    return None


def _work(fn: Callable[..., Any], index: int, args: tuple[Any, ...], errors: Any) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        fn(index, *args)
    except Exception:
        sys.stdout.flush()
        errors.send(traceback.format_exc())
        sys.exit(1)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
