"""Converts one case, runs the original and the port, and says how they compare."""

import os
import pickle
import re
import shutil
import signal
from dataclasses import dataclass

from ms_port.transpiler.options import Options
from ms_port.transpiler.output import write_tree
from ms_port.transpiler.pipeline.conversion import convert
from parity import ports, reference
from parity.stand_ins import run_on_stand_ins
from parity.values import difference

SECONDS = 60
DRIVER_START = "\nimport numpy as _np\n"


@dataclass(frozen=True)
class Suite:
    folder: str
    mode: str
    tolerance: float  # relative to the largest magnitude in each array


SUITES = {
    "pynative": Suite("forward", "pynative", 1e-3),
    "graph": Suite("forward", "graph", 1e-3),
    "grads": Suite("grads", "pynative", 5e-3),
}


def in_child(function, *arguments, seconds):
    """Whether the function returned a true value. A crash or a hang costs this call only."""
    child = os.fork()
    if child == 0:
        try:
            signal.alarm(seconds)
            sink = os.open(os.devnull, os.O_RDWR)
            for stream in (0, 1, 2):
                os.dup2(sink, stream)
            os._exit(0 if function(*arguments) else 1)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def run_trial(case, suite, work, target):
    """A record of the outcome, or None if PyTorch cannot run the case."""
    answer = work / "expected" / suite.folder / f"{case.name}.pickle"
    if not answer.exists() and not in_child(_save, case, answer, seconds=SECONDS):
        return None
    is_portable = target == "portable"
    mode = "graph" if suite.folder == "forward" else "pynative"
    conversion = convert(
        case, Options(mode, ("cpu" if is_portable else target,), target=target), jobs=1
    )
    port = work / "ports" / suite.folder / case.name
    shutil.rmtree(port, ignore_errors=True)
    write_tree(conversion, port)
    try:
        run = ports.run_script if is_portable else run_on_stand_ins
        got = run(port / "main.py", suite.mode, seconds=SECONDS, blocking=True)
        problem = difference(pickle.loads(answer.read_bytes()), got, suite.tolerance)
        outcome = "differ" if problem else "match"
    except ports.PortFailure as failure:
        outcome, problem = "crash", str(failure)
    return {
        "outcome": outcome,
        "problem": problem,
        "warnings": list(map(_brief, conversion.findings)),
        "default warnings": list(
            map(_brief, convert(case, Options(mode, target=target), jobs=1).findings)
        ),
        **_count_calls(case, work, target),
    }


def _count_calls(case, work, target):
    """Without the lines that drive the module, which are the same plain calls in every case."""
    definitions = work / "definitions.py"
    definitions.write_text((case / "main.py").read_text().partition(DRIVER_START)[0])
    (file,) = convert(definitions, Options(target=target), jobs=1).files
    return {"plain calls": file.plain_calls, "support calls": file.support_calls}


def cause(record):
    """One line on what went wrong."""
    lines = (record["problem"] or "").splitlines()
    errors = [line for line in lines if re.match(r"[\w.]*(Error|Exception)\b", line)]
    return (errors or lines or [""])[-1][:200]


def _save(case, answer):
    data = pickle.dumps(reference.run_script(case / "main.py"))
    answer.parent.mkdir(parents=True, exist_ok=True)
    return answer.write_bytes(data)


def _brief(finding):
    return f"{finding.line}: {finding.code} {finding.message}"
