"""Keeps a port's support package wide enough for the files that a run leaves as they are."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ms_port.transpiler.bundle.adapters import AdapterWriter
from ms_port.transpiler.bundle.package import build_support, names_provided
from ms_port.transpiler.output.contents import Text, is_plain_file
from ms_port.transpiler.output.manifest import Entry
from ms_port.transpiler.pipeline.conversion import Conversion
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.support_index import support_exports
from ms_port.transpiler.source.file_kinds import SOURCE_SUFFIXES, SUPPORT_PACKAGE, is_tool_folder

_MEMBER = re.compile(rf"\b{SUPPORT_PACKAGE}\.(\w+)")


def package_of(name: str) -> str | None:
    """The support package that holds this file."""
    above, found, _ = f"/{name}".partition(f"/{SUPPORT_PACKAGE}/")
    return f"{above}/{SUPPORT_PACKAGE}"[1:] if found else None


def plan_support(
    conversion: Conversion,
    port: Path,
    entries: Mapping[str, Entry],
    stays: Callable[[str], bool],
    edited_packages: Collection[str],
) -> dict[str, Text]:
    """`stays(name)` says whether the port's file will be left as it is.

    A change of layout moves the package. The old one lives on while a file that stays may use it.
    """
    current = conversion.support_path
    generated = (package_of(name) for name, entry in entries.items() if not entry.origin)
    text = "\n".join(_users_of_support(port, stays))
    words, files = set(re.findall(r"\w+", text)), {}
    for package in sorted({current, *filter(None, generated)}):
        recorded = entries.get(f"{package}/__init__.py", Entry()).exports
        earlier = {*recorded, *names_provided(port / package)}
        names = earlier if package in edited_packages else earlier & words
        if package == current:
            names |= _available(conversion.book, set(_MEMBER.findall(text)))
            names |= {name for file in conversion.files for name in file.support_names}
            if names:  # a source that is partly ported has a package of its own
                names |= names_provided(conversion.tree.root / package)
        for name, content in build_support(conversion.book, names).items():
            exports = tuple(sorted(names)) if name == "__init__.py" else ()
            files[f"{package}/{name}"] = Text(content, exports=exports)
    return files


def _available(book: Rulebook, names: set[str]) -> set[str]:
    """Those that a support package can provide, written by hand or from the rules."""
    writer = AdapterWriter(book)
    for name in sorted(names - support_exports().keys()):
        writer.add(name)
    return names & {*support_exports(), *writer.definitions}


def _users_of_support(port: Path, stays: Callable[[str], bool]) -> Iterator[str]:
    for folder, subfolders, files in os.walk(port):
        subfolders[:] = [
            name
            for name in subfolders
            if name != SUPPORT_PACKAGE and not is_tool_folder(Path(folder, name))
        ]
        for path in (Path(folder, name) for name in files if name.endswith(SOURCE_SUFFIXES)):
            if is_plain_file(path) and stays(path.relative_to(port).as_posix()):
                with suppress(OSError):
                    text = path.read_text(encoding="utf-8", errors="replace")
                    if SUPPORT_PACKAGE in text:
                        yield text
