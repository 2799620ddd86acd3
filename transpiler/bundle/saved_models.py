"""Finds the support classes that a port's checkpoint names, so that it can still be loaded."""

from __future__ import annotations

import pickletools
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ms_port.transpiler.bundle.uses import inside_package

_OBJECT = "object.pkl"  # see support/checkpoints/formats/port_format.py


def names_in_checkpoint(path: Path) -> set[str]:
    """Nothing, for any other kind of file. The pickle is only read, never run."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(_OBJECT) as stream:
            return set(filter(None, map(inside_package, _globals_in(stream))))
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError, RuntimeError):
        return set()


def _globals_in(stream: IO[bytes]) -> Iterator[str]:
    """Protocol 4 pushes a module and a name, either of which it may take from its memo."""
    memo: dict[object, object] = {}
    below: object = None
    top: object = None
    for opcode, argument, _ in pickletools.genops(stream):
        if opcode.name == "MEMOIZE":
            memo[len(memo)] = top
        elif opcode.name != "FRAME":
            if opcode.name == "STACK_GLOBAL":
                yield f"{below}.{top}"
            below, top = top, memo.get(argument) if opcode.name.endswith("GET") else argument
