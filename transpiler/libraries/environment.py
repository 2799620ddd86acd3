"""Where libraries are installed. Nothing in those folders is imported or run."""

from __future__ import annotations

import ast
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ms_port.transpiler.errors import PortError

# `site` finds the folders, without the code that .pth files and sitecustomize would run.
_ASK_FOR_PATH = """import site, sys
site.exec = site.execsitecustomize = site.execusercustomize = lambda *_: None
site.main()
print(ascii([folder for folder in sys.path if folder]))"""
_SECONDS = 30


def search_folders(python: str | None, given: Sequence[Path]) -> list[Path]:
    """The given folders, and then the interpreter's."""
    for folder in given:
        if not folder.is_dir():
            raise PortError(f"{folder}: no such folder of libraries")
    python = python or _active_python()
    # Our own path starts with the running script's folder, which is no library's.
    listed = _path_of(python) if python else sys.path[not getattr(sys.flags, "safe_path", 0) :]
    folders = (*given, *map(Path, filter(None, listed)))
    return list(dict.fromkeys(folder.resolve() for folder in folders if folder.is_dir()))


def _active_python() -> str | None:
    """None if ms-port itself runs in the active environment, or no environment is active."""
    prefix = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    is_other = prefix and os.path.realpath(prefix) != os.path.realpath(sys.prefix)
    return _python_in(prefix) if prefix and is_other else None


def _python_in(environment: str) -> str | None:
    folders = (os.path.join(environment, name) for name in ("bin", "Scripts", ""))
    return shutil.which("python", path=os.pathsep.join(folders))


def _path_of(python: str) -> list[str]:
    program = _python_in(python) if os.path.isdir(python) else shutil.which(python)
    if program is None:
        raise PortError(f"{python}: no such interpreter or environment")
    command = [os.path.abspath(program), "-S", "-c", _ASK_FOR_PATH]
    try:
        # Started in the project's folder, it could take a file there for one of its own modules.
        answer = subprocess.run(
            command,
            capture_output=True,
            stdin=subprocess.DEVNULL,
            cwd=os.path.dirname(command[0]),
            timeout=_SECONDS,
            check=True,
        )
        return list(ast.literal_eval(answer.stdout.decode().strip()))
    except (OSError, subprocess.SubprocessError, ValueError, SyntaxError, TypeError):
        raise PortError(f"{python} did not answer as a Python interpreter does") from None
