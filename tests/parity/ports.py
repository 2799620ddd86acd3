"""Converts programs, and has worker processes run the ports."""

import atexit
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from ms_port.transpiler.options import Options
from ms_port.transpiler.output import write_tree
from ms_port.transpiler.pipeline.conversion import convert

MODES = ("pynative", "graph")
_workers = {}


class PortFailure(AssertionError):
    pass


def converted(source, mode="graph", devices=("cpu",)):
    return convert(source, Options(mode, devices), jobs=1, debug=True)


def port_folder(source, out, mode="graph", devices=("cpu",)):
    conversion = converted(source, mode, devices)
    write_tree(conversion, out)
    return conversion


def port_text(text, folder, mode="graph", devices=("cpu",)):
    """Returns the program's path, its port's path and the findings."""
    source, out = folder / "source" / "main.py", folder / "port" / "main.py"
    source.parent.mkdir(parents=True)
    source.write_text(text)
    return source, out, port_folder(source.parent, out.parent, mode, devices).findings


def run_script(path, mode="pynative", **settings):
    """`settings` may give a limit in `seconds`, and `blocking=True` to launch kernels in turn."""
    return _ask("forking", {"path": str(path), "mode": mode, **settings})


def run_module(path, job, mode):
    return _ask(mode, {**job, "path": str(path), "mode": mode})


def _ask(kind, job):
    if kind not in _workers:
        _workers[kind] = _start(kind)
    worker = _workers[kind]
    pickle.dump(job, worker.stdin)
    worker.stdin.flush()
    try:
        status, value = pickle.load(worker.stdout)
    except EOFError:
        status, value = "error", f"the process died with status {_workers.pop(kind).wait()}"
    if status != "ok":
        raise PortFailure(f"in {job['mode']} mode, {job['path']} failed:\n{value}")
    return value


def _start(kind):
    scratch = tempfile.TemporaryDirectory()  # MindSpore leaves files where it runs
    environment = {
        **os.environ,
        "PYTHONPATH": str(Path(__file__).parent.parent),
        "PYTHONDONTWRITEBYTECODE": "1",
        "GLOG_v": "3",
        "OMP_NUM_THREADS": "1",
    }
    command = [sys.executable, "-m", "parity.worker", kind]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    worker = subprocess.Popen(command, cwd=scratch.name, env=environment, **pipes)
    atexit.register(scratch.cleanup)
    atexit.register(worker.communicate)
    return worker
