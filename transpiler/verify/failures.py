"""Turns a job that did not finish into its cause, its line and the next step."""

from __future__ import annotations

import os
import re
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ms_port.transpiler.verification import Failure
from ms_port.transpiler.verify.locations import location_in
from ms_port.transpiler.verify.processes import TORCH, Framework, Outcome
from ms_port.transpiler.verify.runners import journal

_STACK_LINE = re.compile(r'^  File "(.+)", line (\d+) in ', re.MULTILINE)
_OBSERVERS = re.compile(r"runners/programs/(follower|pytorch/leader|pytorch/origins)\.py$")
_INPUT_HINTS = {  # by what PyTorch's error says
    r"Long, Int|type Long|index out of range": "Token ids are written 2x16:int64:0..100.",
    r"[Dd]ouble": "NumPy's floats are float64 unless you convert them.",
}
_ACTIVITIES = {
    "starting": "starting",
    "importing": "importing the model's module",
    "making the inputs": "making the inputs",
    "building": "building the model",
    "loading the checkpoint": "loading the checkpoint",
    "running": "running in {phase} mode",
    "taking gradients": "taking gradients in {phase} mode",
}


@dataclass(frozen=True)
class Stop:
    failure: Failure
    activity: str
    phase: str | None
    submodule: str | None
    exception: str | None  # its summary, unless the process died or hung
    is_setup: bool  # the fault is in the command or the installation, not in the code


def explain(outcome: Outcome, framework: Framework, root: Path, during: str = "") -> Stop:
    """`during` says how far a program had come."""
    stage, error = outcome.read(journal.STAGE) or {}, outcome.read(journal.ERROR)
    activity, phase = stage.get("activity", "starting"), stage.get("phase")
    who = "PyTorch" if framework is TORCH else "The port"
    if activity != "running the program":
        during = f"while {_ACTIVITIES[activity].format(phase=phase)}"
    if outcome.is_interrupted:
        frames, cause, advice, is_setup = [], f"{who} was interrupted {during}", "", True
    elif error:
        frames, is_setup = error["frames"][::-1], error["is_refusal"] or activity == "starting"
        cause = f"{who} failed {during}: {error['summary']}"
        if error["summary"].startswith("SystemExit") and (said := outcome.last_words):
            cause += f", after printing: {said}"
        advice, lacks_package = _advice_for(error, framework, activity)
        is_setup = is_setup or lacks_package
        if any(_OBSERVERS.search(file) for file, _ in frames):
            cause = (
                f"ms-port could not follow {who.replace('The', 'the')} {during}: {error['summary']}"
            )
            advice, is_setup = "Run it with --debug, and report the traceback.", True
    else:
        stack = outcome.text(journal.STACK)
        frames = _STACK_LINE.findall(stack.rpartition("\nThread ")[2] or stack)
        what, advice = _death(outcome, stack.startswith("Timeout"))
        cause, is_setup = f"{who} {what} {during}", False
    located = (
        location_in(root, Path(os.path.normpath(file)), int(line or 1)) for file, line in frames
    )
    failure = Failure(cause, advice, next(filter(None, located), None))
    summary = error["summary"] if error else None
    return Stop(failure, activity, phase, stage.get("submodule"), summary, is_setup)


def _advice_for(error: dict[str, Any], framework: Framework, activity: str) -> tuple[str, bool]:
    """The next step, and whether it is to install something."""
    missing, details = error["missing_module"], "--debug shows the traceback."
    if error["is_refusal"]:
        return "", False
    if missing and missing.startswith("torch") and framework is not TORCH:
        return "The port still imports torch: see the `# ms-port:` comments in that file.", False
    if missing == "ms_support":
        return "Copy the whole port, with its ms_support folder.", True
    if missing:
        return f"Install {missing} for the interpreter that runs {framework.name}.", True
    if activity == "running the program":
        return _advice_for_program(error["summary"], framework) + details, False
    if activity == "importing":
        return f'Keep scripts\' work under `if __name__ == "__main__":`. {details}', False
    if framework is TORCH and activity == "building":
        return f"Check --model. {details}", False
    if framework is TORCH:
        hints = [hint for text, hint in _INPUT_HINTS.items() if re.search(text, error["summary"])]
        return " ".join(["Check --input.", *hints, details]), False
    if activity == "building":
        return f"If the port builds its model differently, give --port-model. {details}", False
    if activity == "taking gradients":
        return f"Correct the port, or give --inference if it need not train. {details}", False
    return f"Correct that line of the port. {details}", False


def _advice_for_program(summary: str, framework: Framework) -> str:
    if summary.startswith("PermissionError") or "Permission denied" in summary:
        return "Native code and subprocesses may write only to relative paths here. "
    if framework is TORCH:
        return "The command must run in the source's folder, on a CPU. "
    if summary.startswith("FileNotFoundError"):
        return "The port needs its own copy of the data: convert again, or link to it. "
    return "Correct that line of the port. "


def _death(outcome: Outcome, timed_out: bool) -> tuple[str, str]:
    status = outcome.status
    if timed_out or status is None:
        return (
            f"ran past its limit of {outcome.seconds:g} s",
            "Look for an endless loop there, or give less work or a larger --timeout.",
        )
    if status >= 0:
        return f"ended its process with status {status}", "--debug shows what it printed."
    name = next((s.name for s in signal.Signals if s == -status), f"signal {-status}")
    if name == "SIGKILL":
        return "was killed", "It may have run out of memory: try smaller inputs."
    return (
        f"crashed with {name} ({signal.strsignal(-status)})",
        "The fault is in native code: spell that operation another way, or try another release.",
    )


def details_of(outcome: Outcome) -> str:
    """All that the job printed, for --debug."""
    error = outcome.read(journal.ERROR) or {}
    return outcome.text(journal.LOG) + outcome.text(journal.STACK) + str(error.get("traceback", ""))
