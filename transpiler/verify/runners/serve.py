"""One side's process: it imports its framework once, and gives each job a fork of itself.

Jobs arrive as lines of JSON, and each is answered with its exit status. Where forking is not
safe, the process does one job and ends. Nothing that a job started outlives the job or the asker.
"""

from __future__ import annotations

import ctypes
import faulthandler
import gc
import importlib
import json
import os
import select
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NoReturn

CAN_FORK = sys.platform == "linux"
_ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER


def serve(side: str) -> None:
    jobs, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        module = importlib.import_module(f"{__package__}.{side}")
    except Exception as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        print(
            json.dumps({"error": f"{type(error).__name__}: {error}", "missing": missing}),
            file=replies,
        )
        return
    print(json.dumps({"version": module.VERSION}), file=replies)
    for line in jobs:
        job = json.loads(line)
        if hasattr(module, "prepare"):
            module.prepare(job["job"])
        gc.freeze()  # or each fork would copy the framework's objects, to look for garbage
        if not CAN_FORK:
            _work(module, job)
        ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1, 0, 0, 0)
        child = os.fork()
        if child == 0:
            replies.close()
            _work(module, job)
        status = _status_of(child, jobs)
        _end_descendants()
        if status is None:
            break
        print(json.dumps({"status": status}), file=replies)
    os._exit(0)


def _status_of(child: int, jobs: IO[str]) -> int | None:
    """None if the asker has gone first, even by SIGKILL: nothing else wakes `jobs` during a job."""
    while not select.select([jobs], [], [], 0.02)[0]:
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
    return None


def _end_descendants() -> None:
    """Each generation becomes this process's children in turn, whatever session it is in."""
    while children := _children():
        for child in children:
            with suppress(OSError):
                os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError):
            parent = Path("/proc", name, "stat").read_bytes().rpartition(b")")[2].split()[1]
            found += [int(name)] if int(parent) == os.getpid() else []
    return found


def _work(module: Any, job: dict[str, Any]) -> NoReturn:
    from .journal import LOG, STACK, Journal

    sys.dont_write_bytecode = True  # nothing is left in the user's folders
    status = 1
    try:
        journal = Journal(job["folder"])
        with (journal.folder / LOG).open("w") as log, (journal.folder / STACK).open("w") as stack:
            for stream in (1, 2):
                os.dup2(log.fileno(), stream)
            if "target" in job:
                sys.argv = [job["target"]["file"]]  # a script may parse its arguments on import
            faulthandler.enable(stack, all_threads=False)
            faulthandler.dump_traceback_later(job["seconds"], exit=True, file=stack)
            try:
                module.JOBS[job["job"]](job, journal)
                if hasattr(module, "finish"):
                    module.finish(job)
                journal.enter("done")
                status = 0
            except BaseException as error:
                journal.fail(error)
            with suppress(Exception):
                sys.stdout.flush()
                sys.stderr.flush()
    finally:
        os._exit(status)
