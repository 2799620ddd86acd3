"""Starts the user's command as `python` would, in a mirror of the file system, and seeded."""

from __future__ import annotations

import itertools
import os
import random
import runpy
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ..importing import import_package
from .files.landlock import confine
from .files.mirror import Mirror, mirrored, root_in_mirror
from .files.redirection import Redirection
from .observer import Observer
from .schema import Launch

_SYSTEM = ["/dev", "/proc", "/sys"]
# No window waits for a click, and no run appears on a dashboard.
_DEFAULTS = {"MPLBACKEND": "Agg", "WANDB_MODE": "disabled"}
_FRAMEWORKS = frozenset({"torch", "mindspore", "ms_support", "_ms_port", "tempfile"})


def isolate(job: dict[str, Any]) -> None:
    launch: Launch = job["launch"]
    scratch = job["scratch"]
    mirror = Mirror(root_in_mirror(job["folder"], "/"), [scratch, *_SYSTEM])
    if job["original_root"] != job["root"]:
        mirror.graft(job["root"], job["original_root"])
    start = mirror.folder(mirrored(mirror.base, os.path.join(job["root"], launch["folder"])))
    mirror.open_below(start)
    os.chdir(start)
    tempfile.tempdir = os.environ["TMPDIR"] = tempfile.mkdtemp(dir=scratch)
    os.environ.update({**_DEFAULTS, **os.environ, **launch["environment"], "PWD": start})
    # An accelerator's driver keeps logs and compiled kernels in places of its own.
    confine([scratch, "/dev"], allows_new_files="CPU" not in job["device"])
    Redirection(mirror).install()


def seed_host(seed: int) -> None:
    """Also the generators that the program makes without a seed."""
    random.seed(seed)
    np.random.seed(seed)
    serials, seed_python = itertools.count(seed << 16), random.Random.seed
    owner: Any = np.random.bit_generator
    true_bits = owner.randbits

    def entropy(count: int) -> int:
        return next(serials) if _is_for_the_program() else int(true_bits(count))

    def seeded(self: Any, a: Any = None, version: int = 2) -> None:
        seed_python(self, next(serials) if a is None and _is_for_the_program() else a, version)

    owner.randbits = entropy
    random.Random.seed = seeded  # type: ignore[method-assign]
    random.seed = random._inst.seed


def _is_for_the_program() -> bool:
    """The two frameworks make generators at different times, and import different modules."""
    frame: Any = sys._getframe(2)
    while frame.f_globals.get("__name__", "").partition(".")[0] in ("random", "numpy"):
        frame = frame.f_back
    if frame.f_code.co_name == "<module>" and "site-packages" in frame.f_code.co_filename:
        return False
    return not _FRAMEWORKS & set(frame.f_globals.get("__name__", "").split("."))


def run_watched(observer: Observer) -> None:
    observer.journal.enter("running the program")
    try:
        _run_command(observer.job)
    except BaseException:
        observer.abandon()
        raise
    observer.finish()


def _run_command(job: dict[str, Any]) -> None:
    launch: Launch = job["launch"]
    root, script = Path(root_in_mirror(job["folder"], job["root"])), launch["script"]
    first = os.getcwd() if launch["is_module"] else os.path.dirname(os.path.abspath(script))
    given = filter(None, launch["environment"].get("PYTHONPATH", "").split(os.pathsep))
    # The root comes before an installed copy of the project, which would be the source.
    own = [folder for folder in (root, root / "src") if folder.is_dir()]
    sys.path[:0] = [first, *map(os.path.abspath, given), *map(str, own)]
    sys.argv = [script, *launch["arguments"]]
    try:
        if launch["is_module"]:
            if script.partition(".")[0] == job["package"]:
                import_package(root, job["package"])
            runpy.run_module(script, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(os.path.abspath(script), run_name="__main__")
    except SystemExit as ending:
        if ending.code not in (None, 0):
            raise
