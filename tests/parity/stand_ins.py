"""Runs ports for the target ascend, on a CPU with stand-ins."""

import atexit
import compileall
import functools
import tempfile
from pathlib import Path

from ms_port.transpiler.ascend.copying import STAND_IN_FOLDERS, copy_package
from parity import ports


def run_on_stand_ins(path, mode="pynative", **settings):
    return ports.run_script(path, mode, **{"blocking": True, **settings}, stand_ins=_copy())


@functools.cache
def _copy():
    scratch = tempfile.TemporaryDirectory()
    atexit.register(scratch.cleanup)
    copy_package(Path(scratch.name), *STAND_IN_FOLDERS)
    compileall.compile_dir(scratch.name, quiet=1)  # each job imports it anew
    return scratch.name
