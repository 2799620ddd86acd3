"""The lists of programs, and the source tree that each entry stands for."""

import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import tomllib

HERE = Path(__file__).resolve().parent
LAUNCHER = "seeded_launch.py"
LAUNCHER_TEXT = """import random
import runpy
import sys

import numpy
import torch

torch.manual_seed(0)
random.seed(0)
numpy.random.seed(0)
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


class BadEntry(Exception):
    """The entry cannot be set up, or fails on PyTorch, so it says nothing about a port."""


@dataclass(frozen=True)
class Entry:
    """One table of a list. README.md describes the keys."""

    name: str
    repository: str
    commit: str
    field_of_use: str
    command: str
    numbers: str
    folder: str = ""
    data: str = ""
    count: int | None = None
    edits: list[dict[str, str]] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)


def read_list(path):
    tables = tomllib.loads(path.read_text(encoding="utf-8"))
    return [Entry(name, **table) for name, table in tables.items()]


def copy_source(entry, checkouts, source):
    """The checkout with the entry's edits and the launcher, before there is any data."""
    checkout = checkouts / entry.repository
    if not checkout.is_dir():
        raise BadEntry(f"{checkout} is missing")
    shutil.copytree(checkout, source, ignore=shutil.ignore_patterns(".git"))
    for edit in entry.edits:
        path = source / edit["file"]
        text, count = re.subn(edit["find"], edit["put"], path.read_text(encoding="utf-8"))
        if not count:
            raise BadEntry(f"{edit['file']} has no {edit['find']}")
        path.write_text(text, encoding="utf-8")
    (source / entry.folder / LAUNCHER).write_text(LAUNCHER_TEXT)
