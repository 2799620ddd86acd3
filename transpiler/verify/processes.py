"""Starts each side's process, gives it jobs, and ends it when it overruns."""

from __future__ import annotations

import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ms_port.transpiler.ascend.copying import PACKAGE, STAND_IN_FOLDERS, copy_package
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.verify.runners import journal

# The current folder leaves the path first: a source's files there would hide the port's.
_START = (
    "import sys; sys.path[:] = [sys.argv[1], *filter(None, sys.path)]; "
    f"from {PACKAGE}.verify.runners.serve import serve; serve(sys.argv[2])"
)
_SECONDS_TO_IMPORT = 300
_SECONDS_TO_END = 2
_GRACE_SECONDS = 15  # a job normally ends itself when its time is up


@dataclass(frozen=True)
class Framework:
    name: str
    module: str
    runner: str
    otherwise: str


TORCH = Framework("PyTorch", "torch", "torch_side", "--replay a recording made elsewhere")
MINDSPORE = Framework("MindSpore", "mindspore", "port_side", "--record here and replay elsewhere")


@dataclass(frozen=True)
class Outcome:
    """What a job left behind."""

    folder: Path
    status: int | None  # None if it had to be killed
    seconds: float
    is_interrupted: bool = False

    def read(self, name: str = journal.RESULT) -> Any:
        try:
            return json.loads(self.text(name))
        except ValueError:
            return None

    def text(self, name: str) -> str:
        path = self.folder / name
        return path.read_text(errors="replace") if path.exists() else ""

    @property
    def last_words(self) -> str:
        return _last_line(self.text(journal.LOG))

    @property
    def succeeded(self) -> bool:
        # The user's code may end the process with any status.
        return (self.read(journal.STAGE) or {}).get("activity") == "done"


class Side:
    def __init__(self, framework: Framework, python: str | None, scratch: Path) -> None:
        self.framework, self.scratch = framework, scratch
        self.python = python or sys.executable
        self.version: str | None = None
        self._log = scratch / f"{framework.module}.log"
        self._process: subprocess.Popen[str] | None = None
        self._replies: queue.Queue[str] = queue.Queue()
        self._is_ready = False

    def start(self) -> None:
        """Returns at once, so that the two sides import their frameworks together."""
        if self._process:
            return
        # From a copy, as MindSpore does not compile code that lies among installed packages.
        runners = self.scratch / "runners"
        if not runners.exists():
            copy_package(runners, "verify/runners", *STAND_IN_FOLDERS)
        # MindSpore would leave a dump of each failed compilation in the current folder.
        environment = {"GLOG_v": "3", "MS_OM_PATH": str(self.scratch), **os.environ}
        environment.setdefault("PYTHONHASHSEED", "0")  # so that sets have one order on both sides
        try:
            with self._log.open("w") as log:
                self._process = subprocess.Popen(
                    [self.python, "-c", _START, str(runners), self.framework.runner],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=environment,
                    text=True,
                    errors="replace",
                    start_new_session=True,
                )
        except OSError as error:
            raise PortError(
                f"cannot start {self.python}: {error.strerror}; "
                f"--{self.framework.module}-python takes the path of a Python interpreter"
            ) from None
        self._replies, self._is_ready = queue.Queue(), False
        arguments = (self._process.stdout, self._replies)
        threading.Thread(target=_pass_on, args=arguments, daemon=True).start()

    def run(self, job: dict[str, Any], seconds: float, folder: Path | None = None) -> Outcome:
        self.start()
        if not self._is_ready:
            self._await_import()
        assert self._process and self._process.stdin
        folder = folder or Path(tempfile.mkdtemp(dir=self.scratch))
        with suppress(OSError):  # its end is noticed below
            job = {**job, "folder": str(folder), "seconds": seconds}
            print(json.dumps(job), file=self._process.stdin, flush=True)
        reply = self._reply(seconds + _GRACE_SECONDS)
        if reply:
            return Outcome(folder, reply["status"], seconds)
        status = None if reply is None else self._process.wait()
        self.stop()
        return Outcome(folder, status, seconds)

    def stop(self) -> None:
        if not self._process:
            return
        process, self._process = self._process, None
        assert process.stdin
        with suppress(OSError):
            process.stdin.close()  # at which it ends its job, and all that the job started
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_END if self._is_ready else 0)
        with suppress(OSError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def _reply(self, seconds: float) -> dict[str, Any] | None:
        """None after too long, and empty if the process has ended."""
        while True:
            try:
                line = self._replies.get(timeout=seconds)
            except queue.Empty:
                return None
            with suppress(ValueError):  # an interpreter's wrapper may print a banner
                if isinstance(reply := json.loads(line), dict):
                    return reply

    def _await_import(self) -> None:
        reply, framework = self._reply(_SECONDS_TO_IMPORT), self.framework
        if reply and "version" in reply:
            self.version, self._is_ready = reply["version"], True
            return
        self.stop()
        option = f"name another interpreter with --{framework.module}-python"
        if reply and reply["missing"] in (framework.module, "numpy"):
            raise PortError(
                f"{self.python} has no {reply['missing']}, so {framework.name} cannot run; "
                f"install it, {option}, or {framework.otherwise}"
            )
        last_words = _last_line(self._log.read_text(errors="replace"))
        cause = "it took too long" if reply is None else reply.get("error") or last_words
        raise PortError(
            f"{self.python} cannot import {framework.module}: {cause or 'the process ended'}; "
            f"repair that installation (Python 3.9 or later), or {option}"
        )


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def _pass_on(stream: IO[str], replies: queue.Queue[str]) -> None:
    with stream:
        for line in stream:
            replies.put(line)
    replies.put("{}")
