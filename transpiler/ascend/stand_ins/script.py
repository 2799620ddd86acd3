"""Runs a port's script on the stand-ins."""

from __future__ import annotations

import os
import runpy
import sys

import mindspore as ms

from . import installing


def main() -> None:
    _, mode, *sys.argv = sys.argv
    sys.path.insert(0, os.path.dirname(os.path.abspath(sys.argv[0])))
    ms.set_device("CPU")
    ms.set_context(mode=ms.GRAPH_MODE if mode == "graph" else ms.PYNATIVE_MODE)
    ms.runtime.launch_blocking()
    installing.install()
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    finally:
        names = ", ".join(sorted(installing.used)) or "no kernel"
        print(f"ms-port: this ran on a CPU, with stand-ins for {names}.", file=sys.stderr)
        if problems := installing.refused_calls():
            sys.exit("\n".join(["ms-port: on Ascend it would stop:", *problems]))
