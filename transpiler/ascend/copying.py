"""A copy of what runs beside a port. MindSpore does not compile code among installed packages."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

PACKAGE = "_ms_port"
STAND_IN_FOLDERS = ("support", "ascend/stand_ins")


def copy_package(into: Path, *folders: str) -> None:
    ignored = shutil.ignore_patterns("__pycache__")
    for folder in folders:
        shutil.copytree(Path(__file__).parents[1] / folder, into / PACKAGE / folder, ignore=ignored)


def command_for(function: str, copy: Path) -> list[str]:
    """Calls `module.function` of the copy, which finds its arguments in `sys.argv`."""
    module, _, name = function.rpartition(".")
    start = f"import sys; sys.path[0] = sys.argv.pop(1); from {PACKAGE}.{module} import {name}"
    return [sys.executable, "-c", f"{start}; {name}()", str(copy)]
