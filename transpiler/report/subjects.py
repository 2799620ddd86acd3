"""Which name, library and folders a finding is about."""

from __future__ import annotations

import re
from pathlib import PurePosixPath

from ms_port.transpiler.findings import Finding
from ms_port.transpiler.rulebook.book import Rulebook

UNCONVERTED = ("MP101", "MP102")  # a use of torch that the port does not have
FOREIGN_LIBRARY = "MP103"
NO_LIBRARY = "no library"

_SUBJECT = re.compile(r"(?:this call of )?([\w.]*)")


def subject_of(finding: Finding) -> str:
    """The message of a finding about a name or a library starts with that."""
    match = _SUBJECT.match(finding.message)
    return match[1] if match and finding.code in (*UNCONVERTED, FOREIGN_LIBRARY) else ""


def library_of(name: str, book: Rulebook) -> str:
    """A name's package, or its first subpackage if it lies in one."""
    root, *rest = name.split(".")
    if root[:1].isupper() and rest:  # a member of a tensor or a module
        return book.names.tensor_class.partition(".")[0]
    return f"{root}.{rest[0]}" if len(rest) > 1 and rest[0].islower() else root


def folders_of(path: str) -> list[str]:
    """Each folder that holds the file, outermost first, and then `FOLDER/*` for its own files."""
    folders = [f"{folder}/" for folder in reversed(PurePosixPath(path).parents[:-1])]
    return [*folders, f"{''.join(folders[-1:])}*"]
