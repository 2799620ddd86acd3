"""Converts a timed program, and runs it or its port in a fresh process."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import click

PROGRAMS = Path(__file__).with_name("programs")
WITH_TORCHVISION = PROGRAMS.parents[1] / "programs" / "with_torch"
_ON_ONE_THREAD = (
    "import mindspore, runpy, sys; mindspore.device_context.cpu.op_tuning.threads_num(1); "
    "sys.argv.pop(0); runpy.run_path(sys.argv[0], run_name='__main__')"
)

cpu_time_option = click.option(
    "--cpu-time", is_flag=True, help="Count CPU time on one thread, for a machine that is busy."
)


def convert(source: Path, port: Path, *options: str) -> None:
    command = [Path(sys.executable).with_name("ms-port"), "convert", source, "--out", port]
    subprocess.run([*command, "--device", "cpu", *options], check=True, capture_output=True)


def timed(script: Path, *arguments: object, on_mindspore: bool, cpu_time: bool) -> Any:
    """The JSON on the script's last line. Its first argument names the clock in `time`."""
    launcher = ["-c", _ON_ONE_THREAD] if on_mindspore and cpu_time else []
    clock = "process_time" if cpu_time else "perf_counter"
    settings = {"OMP_NUM_THREADS": "1"} if cpu_time else {}
    if not on_mindspore:
        settings["PYTHONPATH"] = str(WITH_TORCHVISION)
    printed = subprocess.check_output(
        [sys.executable, *launcher, script, clock, *map(str, arguments)],
        cwd=script.parent,
        env={**os.environ, "GLOG_v": "3", **settings},
    )
    return json.loads(printed.splitlines()[-1])
