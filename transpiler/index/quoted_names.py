"""The dotted names in a project's strings and settings files, for code that evaluates one."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress

from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.source.files import Tree

_SETTINGS_SUFFIXES = (".yaml", ".yml", ".json", ".toml", ".cfg", ".ini", ".gin")
_LARGEST_SETTINGS = 200_000
_DOTTED = re.compile(rb"(?<![\w./])[A-Za-z_]\w*(?:\.\w+)+")


def quoted_names(tree: Tree, summaries: Iterable[Summary]) -> set[str]:
    found = set[str]().union(*(summary.quoted for summary in summaries))
    for path in (tree.locate(name) for name in tree.others if name.endswith(_SETTINGS_SUFFIXES)):
        with suppress(OSError):
            if path.stat().st_size <= _LARGEST_SETTINGS:
                found.update(map(bytes.decode, _DOTTED.findall(path.read_bytes())))
    return found
