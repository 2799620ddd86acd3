"""Worker processes.

Each worker has a pipe of its own. A pool's workers share one, and if one of them is killed in the
middle of a message, the parent waits for the rest for ever.
"""

from __future__ import annotations

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, Generic

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.workers.serial import Result, Shared, in_turn

_BATCH = 4


def in_processes(
    work: Callable[[Shared, str], Result], shared: Shared, paths: Sequence[str], count: int
) -> Iterator[Result]:
    pool = _Pool(work, shared, paths)
    try:
        for _ in range(count):
            pool.add_worker()
        yield from map(pool.result, range(len(paths)))
    finally:
        pool.close()


class _Pool(Generic[Shared, Result]):
    def __init__(
        self, work: Callable[[Shared, str], Result], shared: Shared, paths: Sequence[str]
    ) -> None:
        self.work, self.shared, self.paths = work, shared, paths
        indexes = range(len(paths))
        self.waiting = deque(indexes[start : start + _BATCH] for start in indexes[::_BATCH])
        self.processes: dict[Connection, multiprocessing.Process] = {}
        self.busy: dict[Connection, range] = {}
        self.retried: set[int] = set()
        self.done: dict[int, Result | _Failure] = {}

    def add_worker(self) -> None:
        try:
            ours, theirs = multiprocessing.Pipe()
            arguments = (theirs, self.work, self.shared)
            process = multiprocessing.Process(target=_serve, args=arguments, daemon=True)
            with theirs, _interrupts_held():
                process.start()
                self.processes[ours] = process
        except OSError as error:
            raise PortError(f"cannot start a process ({error.strerror}); try --jobs 1") from None
        self._assign(ours)

    def result(self, index: int) -> Result:
        while index not in self.done:
            ready = wait(list(self.busy))
            for pipe in [pipe for pipe in self.busy if pipe in ready]:
                self._collect(pipe)
        result = self.done.pop(index)
        if isinstance(result, _Failure):
            raise result.error from RuntimeError(f"in a worker process:\n{result.trace}")
        return result

    def close(self) -> None:
        for process in self.processes.values():
            process.kill()  # workers only compute, so they have nothing to finish
        for pipe, process in self.processes.items():
            process.join()
            pipe.close()

    def _assign(self, pipe: Connection) -> None:
        if self.waiting:
            batch = self.busy[pipe] = self.waiting.popleft()
            with suppress(OSError):  # its death is noticed when the answer is read
                pipe.send([self.paths[index] for index in batch])

    def _collect(self, pipe: Connection) -> None:
        batch = self.busy.pop(pipe)
        try:
            answer = pipe.recv_bytes()
        except (EOFError, OSError):
            self._retry(batch, self.processes[pipe])
            return
        self._assign(pipe)
        self.done.update(zip(batch, pickle.loads(answer)))

    def _retry(self, batch: range, dead: multiprocessing.Process) -> None:
        """One file at a time, so that a second death shows which is to blame."""
        dead.join()
        if batch[0] in self.retried:
            code = dead.exitcode or 0
            cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
            raise PortError(
                f"{self.paths[batch[0]]}: the process working on this file died twice ({cause}); "
                "if memory is short, use fewer --jobs, or else exclude the file"
            )
        self.retried.update(batch)
        self.waiting.extendleft(range(index, index + 1) for index in reversed(batch))
        self.add_worker()


class _Failure:
    def __init__(self, error: Exception) -> None:
        self.trace = traceback.format_exc()
        try:
            self.error: Exception = pickle.loads(pickle.dumps(error))
        except Exception:
            self.error = RuntimeError(f"{type(error).__name__}: {error}")


def _serve(pipe: Connection, work: Callable[[Any, str], Any], shared: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    gc.freeze()  # or a collection would copy the parent's pages
    gc.disable()
    with suppress(EOFError, OSError):  # the parent has gone
        while True:
            paths = pipe.recv()
            try:
                answer = pickle.dumps(list(in_turn(work, shared, paths)))
            except Exception as error:
                answer = pickle.dumps([_Failure(error)] * len(paths))
            pipe.send_bytes(answer)
            gc.collect(0)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """So that Ctrl-C cannot reach a new worker before it has begun to ignore it."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
