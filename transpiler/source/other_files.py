"""What there is to say of the files that are not converted."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from ms_port.transpiler.findings import Finding
from ms_port.transpiler.source.file_kinds import is_tool_folder, lists_requirements
from ms_port.transpiler.source.files import Tree, name_in, under
from ms_port.transpiler.source.limits import MOST_CODE_BYTES
from ms_port.transpiler.source.requirements import requirement_findings
from ms_port.transpiler.source.walking import sources_under

_MOST_ENTRIES = 5000  # of a folder that may be a data set
_IMPORTS_TORCH = re.compile(rb"\b(?:import|from) +(?:[\w. ]+, *)*torch(?:vision)?\b")


def findings_on_other_files(
    tree: Tree, named: Collection[str]
) -> Iterator[tuple[str, bytes, list[Finding]]]:
    """For each that has any: its path, the text that they refer to, and the findings."""
    found: defaultdict[str, list[Finding]] = defaultdict(list)
    texts = {}
    for finding in tree.findings:
        found[finding.path].append(finding)
    for path in under(tree.others, named):
        if os.path.isdir(os.path.join(tree.root, path)):
            found[path] += _link_findings(tree, path)
        elif lists_requirements(PurePosixPath(tree.root.name, path)):
            texts[path] = _start_of(tree.root / path)
            found[path] += requirement_findings(path, texts[path])
    for path in sorted(under(found, named)):
        if found[path]:
            yield path, texts.get(path, b""), found[path]


def _link_findings(tree: Tree, path: str) -> Iterator[Finding]:
    target = (tree.root / path).resolve()
    if target.is_relative_to(tree.root):
        if under(tree.sources, [name_in(tree.root, target)]):
            return  # the port's link leads to the ports of these
    if is_tool_folder(target):
        return
    if file := next(torch_code_under(target), None):
        example = f"{path}/{file.relative_to(target).as_posix()}"
        message = f"this link leads to torch code that is not converted, such as {example}"
        remedy = "convert a folder that holds its target too, or put a copy in its place"
        yield Finding(path, 1, 1, "MP605", message, remedy)


def torch_code_under(folder: Path) -> Iterator[Path]:
    """The files that import torch, by their text. A large folder is only sampled."""
    files = sources_under(folder, _MOST_ENTRIES)
    return (file for file in files if imports_torch(_start_of(file)))


def imports_torch(text: bytes) -> bool:
    return _IMPORTS_TORCH.search(text) is not None


def _start_of(file: Path) -> bytes:
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(MOST_CODE_BYTES)
    return b""
