"""Assembles a port's support package from the modules that it uses."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from ms_port.transpiler.bundle.adapters import AdapterWriter
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.support_index import SUPPORT, support_exports

_RELATIVE_IMPORT = re.compile(r"^ *from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_HEADER = (
    '"""MindSpore code for what this project needs and MindSpore lacks. Written by ms-port."""\n'
)
_ADAPTERS_HEADER = '''\
"""Functions that take PyTorch's arguments, for calls that only the running program can settle.

`call_NAME` and `get_NAME` use a member of a value that may or may not be a tensor or a cell.
"""

from __future__ import annotations

'''
_LIBRARY_IMPORTS = {
    "math.": "import math",
    "SimpleNamespace(": "from types import SimpleNamespace",
    "Any": "from typing import Any",
    "ms.": "import mindspore as ms",
    "np.": "import numpy as np",
    "mint.": "from mindspore import mint",
    "nn.": "from mindspore import nn",
    "ops.": "from mindspore import ops",
}


def names_provided(package: Path) -> set[str]:
    """What an earlier conversion wrote into this support package."""
    try:
        text = (package / "__init__.py").read_text(encoding="utf-8")
    except (OSError, UnicodeDecodeError):
        return set()
    return (
        set(re.findall(r'^    "(\w+)",$', text, re.MULTILINE))
        if text.startswith(_HEADER)
        else set()
    )


def build_support(book: Rulebook, names: Collection[str]) -> dict[str, bytes]:
    """The package's files, by their paths inside it. Empty if the port needs none."""
    if not names:
        return {}
    writer = AdapterWriter(book)
    written = set(names) & support_exports().keys()
    for name in sorted(set(names) - written):
        writer.add(name)
    generated = sorted(set(names) & writer.definitions.keys())
    needed = written | (writer.support_names if generated else set())
    modules = _with_dependencies(_path_of(support_exports()[name] or name) for name in needed)
    files = {path.relative_to(SUPPORT).as_posix(): path.read_bytes() for path in modules}
    lines = _import_lines(written)
    if generated:
        files["adapters.py"] = _adapters_module(writer).encode()
        lines.append(_from_import(".adapters", generated))
    listed = "".join(f'    "{name}",\n' for name in sorted([*written, *generated]))
    files["__init__.py"] = f"{_HEADER}\n{''.join(sorted(lines))}\n__all__ = [\n{listed}]\n".encode()
    return dict(sorted(files.items()))


def _adapters_module(writer: AdapterWriter) -> str:
    body = "\n\n".join(writer.definitions.values())
    libraries = [
        f"{line}\n"
        for mark, line in _LIBRARY_IMPORTS.items()
        if re.search(rf"\b{re.escape(mark)}", body)
    ]
    own = _import_lines(writer.support_names, alias="{0} as _{0}")
    return f"{_ADAPTERS_HEADER}{''.join(libraries)}\n{''.join(own)}\n\n{body}"


def _import_lines(names: Iterable[str], alias: str = "{0}") -> list[str]:
    by_module = defaultdict(list)
    for name in sorted(names):
        by_module[f".{support_exports()[name] or ''}"].append(alias.format(name))
    return [_from_import(module, listed) for module, listed in sorted(by_module.items())]


def _from_import(module: str, names: list[str]) -> str:
    line = f"from {module} import {', '.join(names)}\n"
    if len(line) <= 100:
        return line
    listed = "".join(f"    {name},\n" for name in names)
    return f"from {module} import (\n{listed})\n"


def _path_of(module: str, folder: Path = SUPPORT) -> Path:
    path = folder.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def _with_dependencies(start: Iterable[Path]) -> set[Path]:
    found, pending = set(), list(start)
    while pending:
        path = pending.pop()
        if path in found or not path.exists() or path == SUPPORT / "__init__.py":
            continue
        found.add(path)
        pending += [folder / "__init__.py" for folder in path.parents if SUPPORT in folder.parents]
        for dots, module, names in _RELATIVE_IMPORT.findall(path.read_text(encoding="utf-8")):
            target = _path_of(module, path.parents[len(dots) - 1])
            pending.append(target)
            if target.name == "__init__.py":
                pending += [_path_of(name, target.parent) for name in re.findall(r"\w+", names)]
    return found
