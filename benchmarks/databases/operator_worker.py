"""Runs ported functions in a process without torch, and outlives their segfaults and hangs."""

import contextlib
import importlib
import os
import pickle
import signal
import subprocess
import sys
import traceback
import warnings
from pathlib import Path

from parity.values import plain

CPU_SECONDS_PER_CALL = 30
SECONDS_PER_CALL = 180  # for a deadlock, which uses no CPU


class Worker:
    def __init__(self, port):
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join([str(port), str(Path(__file__).parents[2] / "tests")]),
            "GLOG_v": "3",
            "OMP_NUM_THREADS": "1",
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(
            [sys.executable, __file__], cwd=port, env=environment, **pipes
        )

    def run(self, module, calls):
        """For each call, "ok" and its result, or how it failed and a message; then warnings."""
        replies = []
        while len(replies) < len(calls):
            start = len(replies)
            pickle.dump((module, calls[start:]), self.process.stdin)
            self.process.stdin.flush()
            for _ in calls[start:]:
                replies.append(pickle.load(self.process.stdout))
                if replies[-1][0] == "died":
                    break
        # A kernel that has failed may stay broken, which is not the next operator's fault.
        if any(status == "raised" for status, *_ in replies):
            pickle.dump(None, self.process.stdin)
            self.process.stdin.flush()
            pickle.load(self.process.stdout)
        return replies

    def close(self):
        self.process.communicate()


def _soil_free_memory():
    """Some kernels leave their result unwritten for an empty input. It must not be 0 by luck."""
    import mindspore as ms

    return [ms.ops.full((size,), 7.0, dtype=ms.float32) for size in [128] * 24 + [4096] * 4]


def _call(module, function, arrays, is_differentiated):
    import mindspore as ms

    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_CALL)
    signal.alarm(SECONDS_PER_CALL)
    try:
        ported = getattr(importlib.import_module(module), function)
        if any(array.size == 0 for array in arrays):
            _soil_free_memory()
        if is_differentiated:
            floats = tuple(i for i, array in enumerate(arrays) if array.dtype.kind == "f")
            found = ms.grad(ported, floats)(*map(ms.Tensor, arrays))
            return "ok", plain(found if len(floats) > 1 else [found])
        return "ok", plain(ported(*map(ms.Tensor, arrays)))
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        is_deliberate = "ms_support" in frame.filename and frame.line.startswith("raise ")
        message = " ".join(str(error).replace("---", "").split())
        return "refused" if is_deliberate else "raised", f"{type(error).__name__}: {message}"[:300]
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.alarm(0)


def _listening(module, *call):
    """Adds the warnings that the support package gives on a line of the port."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        outcome = _call(module, *call)
    getattr(sys.modules.get("ms_support.core"), "_said", set()).clear()  # each speaks only once
    own = (
        w for w in caught if w.category is RuntimeWarning and w.filename.endswith(f"{module}.py")
    )
    return (*outcome, [str(warning.message) for warning in own])


def _serve():
    replies = os.fdopen(os.dup(1), "wb")
    sink = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(sink, stream)
    sys.modules.update(dict.fromkeys(["torch", "torchvision", "ms_port"]))
    import mindspore as ms

    def reply(outcome):
        replies.write(pickle.dumps(outcome))
        replies.flush()

    # The parent runs no operation, or its children would hang.
    while os.fork():
        status = os.waitstatus_to_exitcode(os.wait()[1])
        if status == 0:
            os._exit(0)
        cause = signal.strsignal(-status) if status < 0 else status
        reply(("died", f"the process ended: {cause}", []))
    ms.runtime.launch_blocking()  # or an error surfaces in a later call
    with contextlib.suppress(EOFError):
        while job := pickle.load(sys.stdin.buffer):
            module, calls = job
            for call in calls:
                reply(_listening(module, *call))
        os._exit(1)  # asked for a fresh process
    os._exit(0)


if __name__ == "__main__":
    _serve()
