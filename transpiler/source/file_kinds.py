"""Tells from a name, or from the first bytes, what a file or folder is."""

from __future__ import annotations

import os
import re
from pathlib import Path, PurePath

SUPPORT_PACKAGE = "ms_support"
SUPPORT_MARK = "Written by ms-port."  # in the first line of that package
MANIFEST = ".ms-port.json"  # marks a folder that holds a port
RECORDS = ".ms-port"  # the folder beside it, with what merging needs
SOURCE_SUFFIXES = (".py", ".pyi", ".pyw", ".ipynb")

_TOOL_FOLDERS = frozenset(
    """.git .hg .svn .tox .nox .eggs __pycache__ __pypackages__ .mypy_cache .pytest_cache
    .ruff_cache .ipynb_checkpoints site-packages dist-packages node_modules .ms-port""".split()
)
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta", "bin/activate_this.py")
_SHEBANG = re.compile(rb"#![^\r\n]*[/ ](?:(?:i?python|pypy)[\d.]*w?|uv run)(?:\s|$)")
_REQUIREMENT_FILES = re.compile(
    r"(?:^|/)(?:[^/]*requirements[^/]*\.(?:txt|in)|requirements/[^/]+\.(?:txt|in)"
    r"|pyproject\.toml|setup\.(?:py|cfg)|Pipfile|(?:env|conda)[^/]*\.ya?ml)$"
)


def is_notebook(path: str) -> bool:
    return path.endswith(".ipynb")


def is_source(path: str | Path) -> bool:
    """Whether a regular file holds Python. Only one without a suffix is opened."""
    name = os.path.basename(path)
    if "." in name:
        return name.endswith(SOURCE_SUFFIXES)
    try:
        with open(path, "rb") as file:
            return _SHEBANG.match(file.read(200)) is not None
    except OSError:
        return False


def lists_requirements(path: PurePath) -> bool:
    return _REQUIREMENT_FILES.search(path.as_posix()) is not None


def is_tool_folder(folder: Path) -> bool:
    """Caches, version control and installed packages, which are nobody's project."""
    marks = (os.path.join(folder, mark) for mark in _ENVIRONMENT_MARKS)
    return folder.name in _TOOL_FOLDERS or any(map(os.path.exists, marks))


def is_written_support(folder: Path) -> bool:
    """Whether ms-port wrote this package, and it is not the user's own of the same name."""
    try:
        with open(folder / "__init__.py", "rb") as file:
            return SUPPORT_MARK.encode() in file.read(2000)
    except OSError:
        return False


def is_report(path: Path) -> bool:
    try:
        with open(path, "rb") as file:
            return b'<meta name="generator" content="ms-port ' in file.read(2000)
    except OSError:
        return False


def holds_port(folder: Path) -> bool:
    return os.path.exists(folder / MANIFEST)


def is_foreign(folder: Path) -> bool:
    """Whether a folder inside a project is no part of it."""
    return is_tool_folder(folder) or holds_port(folder)
