"""One side's process: it imports its framework once, and gives each job a fork of itself.

Jobs arrive as lines of JSON, and each is answered with its exit status. Where forking is not
safe, the process does one job and ends.
"""

from __future__ import annotations

import faulthandler
import gc
import importlib
import json
import os
import sys
from contextlib import suppress
from typing import Any, NoReturn

CAN_FORK = sys.platform == "linux"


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
    gc.freeze()  # or each fork would copy the framework's objects, to look for garbage
    sys.dont_write_bytecode = True  # nothing is left in the user's folders
    print(json.dumps({"version": module.VERSION}), file=replies)
    for line in jobs:
        child = os.fork() if CAN_FORK else 0
        if child == 0:
            if CAN_FORK:
                replies.close()
            _work(module, json.loads(line))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(json.dumps({"status": status}), file=replies)


def _work(module: Any, job: dict[str, Any]) -> NoReturn:
    from .journal import LOG, STACK, Journal

    status = 1
    try:
        journal = Journal(job["folder"])
        with (journal.folder / LOG).open("w") as log, (journal.folder / STACK).open("w") as stack:
            for stream in (1, 2):
                os.dup2(log.fileno(), stream)
            sys.argv = [job["target"]["file"]]  # a script may parse its arguments on import
            faulthandler.enable(stack, all_threads=False)
            faulthandler.dump_traceback_later(job["seconds"], exit=True, file=stack)
            try:
                module.JOBS[job["job"]](job, journal)
                journal.enter("done")
                status = 0
            except BaseException as error:
                journal.fail(error)
            with suppress(Exception):
                sys.stdout.flush()
                sys.stderr.flush()
    finally:
        os._exit(status)
