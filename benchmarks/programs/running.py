"""Runs a program on one framework, and judges the numbers that it prints."""

import contextlib
import math
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from decimal import Decimal
from typing import NamedTuple

from entries import HERE, LAUNCHER, BadEntry

# Relative, beside one unit of the last printed digit. It is the same for every program.
TOLERANCE = 2e-3
SECONDS = 3600
QUIET_AND_REPEATABLE = {
    "OMP_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    "GLOG_v": "3",
    "MPLBACKEND": "Agg",
    "WANDB_MODE": "disabled",
    "HF_HUB_OFFLINE": "1",
}


class Run(NamedTuple):
    numbers: list[str]
    error: str  # Empty if it ran as far as the entry asks.


class Verdict(NamedTuple):
    word: str
    detail: str = ""


def environment(entry, side, root):
    paths = filter(None, [str(HERE / side), entry.env.get("PYTHONPATH")])
    own = {"PYTHONPATH": os.pathsep.join(paths), "TORCH_HOME": str(root.parent / "torch_home")}
    return {**os.environ, **entry.env, **QUIET_AND_REPEATABLE, **own}


def make_data(entry, source):
    script = (HERE / "synthetic.py").read_text() + "\n" + entry.data
    side = "with_torch" if "import torch" in entry.data else "without_torch"
    made = subprocess.run(
        [sys.executable, "-c", script],
        cwd=source / entry.folder,
        env=environment(entry, side, source),
        capture_output=True,
        text=True,
    )
    if made.returncode:
        raise BadEntry(f"its data fails: {made.stderr.strip().splitlines()[-1]}")


def run(entry, root, side, seconds=SECONDS, **env):
    """Leaves all that the program printed beside `root`, in a .log file."""
    process = subprocess.Popen(
        [sys.executable, LAUNCHER, *shlex.split(entry.command)],
        cwd=root / entry.folder,
        env=environment(entry, side, root) | env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    )

    def stop():
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    timer = threading.Timer(seconds, stop)
    timer.start()
    found, last = [], "it printed nothing"
    try:
        with root.with_suffix(".log").open("w", buffering=1) as log:
            for line in process.stdout:
                log.write(line)
                if re.match(r"[\w.]*(Error|Exception)\b", line):
                    last = line.strip()[:200]
                for match in re.finditer(entry.numbers, line):
                    if match.groups() not in found[-1:]:  # A progress bar repeats itself.
                        found.append(match.groups())
                if entry.count and len(found) >= entry.count:
                    break
            else:
                process.wait()
    finally:
        timer.cancel()
        stop()
    is_whole = len(found) >= entry.count if entry.count else process.wait() == 0 and bool(found)
    numbers = [text for groups in found[: entry.count] for text in groups if text is not None]
    if not is_whole and last == "it printed nothing":
        last = f"it ended with status {process.wait()} after {len(numbers)} numbers"
    return Run(numbers, "" if is_whole else last)


def judge(want, got):
    if got.error:
        return Verdict("fails", got.error)
    if not all(math.isfinite(float(text)) for text in got.numbers):
        return Verdict("fails", "it prints a number that is not finite")
    if len(want) != len(got.numbers):
        return Verdict("runs", f"{len(got.numbers)} numbers for {len(want)}")
    for position, (right, given) in enumerate(zip(want, got.numbers), 1):
        digit = 10.0 ** Decimal(right).as_tuple().exponent
        if abs(float(right) - float(given)) > TOLERANCE * abs(float(right)) + 1.01 * digit:
            return Verdict("runs", f"number {position} of {len(want)} is {given} for {right}")
    return Verdict("matches", f"{len(want)} numbers")
