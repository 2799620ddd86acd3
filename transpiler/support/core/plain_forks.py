"""Lets a child of Python's own `multiprocessing` compute.

After a plain fork, MindSpore's kernels wait for threads that the child does not have.
"""

from __future__ import annotations

import os
import sys
import threading
import traceback

from mindspore import multiprocessing as ms_multiprocessing

from .engine import executor
from .forking import fork_only_at_rest

__all__ = ["FORK_HOOK"]

_FORKS_WITH_CARE = ("mindspore.multiprocessing", "mindspore.dataset")  # twice would abort
_this_fork = threading.local()


def _before() -> None:
    modules = (f.f_globals.get("__name__", "") for f, _ in traceback.walk_stack(sys._getframe()))
    _this_fork.is_plain = not any(name.startswith(_FORKS_WITH_CARE) for name in modules)
    if _this_fork.is_plain:
        _this_fork.was_recording = executor().grad_flag()
        ms_multiprocessing.fork_utils.prepare_before_fork()


def _in_parent() -> None:
    if _this_fork.is_plain:
        ms_multiprocessing.fork_utils.parent_at_fork()


def _in_child() -> None:
    if _this_fork.is_plain:
        ms_multiprocessing.fork_utils.child_at_fork()
        executor().set_grad_flag(_this_fork.was_recording)


def _register() -> bool:
    if hasattr(os, "register_at_fork"):
        fork_only_at_rest()  # What is registered first runs last.
        os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)
    return True


FORK_HOOK = _register()
