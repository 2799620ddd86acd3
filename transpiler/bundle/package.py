"""Assembles a port's support package from the definitions that it uses."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from ms_port.transpiler.bundle.adapters import AdapterWriter
from ms_port.transpiler.bundle.definitions import parse_module
from ms_port.transpiler.bundle.placement import Placement
from ms_port.transpiler.bundle.selection import ADAPTERS, Selection
from ms_port.transpiler.bundle.sources import Replacements, Sources
from ms_port.transpiler.bundle.writing import Bundle
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.support_index import listed_names, support_exports
from ms_port.transpiler.source.file_kinds import is_written_support

# What the adapters do not use of these imports is left out, as for any module.
_ADAPTERS_HEADER = '''\
"""Functions that take PyTorch's arguments, for calls that only the running program can settle.

`call_NAME` and `get_NAME` use a member of a value that may or may not be a tensor or a cell.
"""
import math, os, sys
from typing import Any
import mindspore as ms, numpy as np
from mindspore import mint, nn, ops
from mindspore.common import initializer as init
from mindspore.mint.nn import functional as F
'''


def build_support(
    book: Rulebook, names: Collection[str], replacements: Replacements | None = None
) -> dict[str, bytes]:
    """The package's files, by their paths inside it. Empty if the port needs none.

    `names` are what follows `ms_support.`, such as `Cell`, `optim.Adam`, or `optim` for all of it.
    `Sources` explains `replacements`.
    """
    return write_package(select(book, names, replacements))


def write_package(selection: Selection) -> dict[str, bytes]:
    return Bundle(Placement(selection)).files() if selection.namespaces[()] else {}


def select(
    book: Rulebook, names: Collection[str], replacements: Replacements | None = None
) -> Selection:
    sources, writer = Sources(replacements), AdapterWriter(book)
    tops = {name.removeprefix("adapters.").partition(".")[0] for name in names}
    for name in sorted(tops - support_exports().keys()):
        writer.add(name)
    if writer.definitions:
        imports = [f"from . import {name} as _{name}\n" for name in sorted(writer.support_names)]
        text = "".join([_ADAPTERS_HEADER, *imports, "\n\n".join(writer.definitions.values())])
        sources.generated[ADAPTERS] = parse_module(ADAPTERS, text.encode())
    selection = Selection(sources, book.oldest_mindspore)
    for name in sorted(names):
        selection.add(name)
    return selection


def names_provided(package: Path) -> set[str]:
    """What an earlier conversion wrote into this support package."""
    return (_names_in(package / "__init__.py") or set()) if is_written_support(package) else set()


def files_written(package: Path) -> set[Path]:
    """Its files: all that it imports. One that the user has put beside them is not among those."""
    found, pending = set(), [package] if is_written_support(package) else []
    while pending:
        module = pending.pop()
        file = next(filter(Path.is_file, (module / "__init__.py", module.with_suffix(".py"))), None)
        if file and file not in found and module.is_relative_to(package):
            found.add(file)
            pending += [module.parent, *_imported_by(file)]
    return found


def _imported_by(file: Path) -> Iterator[Path]:
    with suppress(OSError, SyntaxError, ValueError, IndexError):
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.ImportFrom) and node.level:
                origin = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                yield from (origin, *(origin / alias.name for alias in node.names))


def _names_in(file: Path) -> set[str] | None:
    """None for a file that does not say, or no longer does."""
    try:
        listed = listed_names(file)
    except (OSError, SyntaxError, ValueError):
        return None
    if listed is None:
        return None
    found = set()
    for name in (name for name in listed if isinstance(name, str) and name.isidentifier()):
        inner = None
        if file.name == "__init__.py" and not support_exports().get(name):
            path = file.parent / name
            inner = _names_in(path / "__init__.py") or _names_in(path.with_suffix(".py"))
        found |= {f"{name}.{member}" for member in inner} if inner else {name}
    return found
