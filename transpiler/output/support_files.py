"""Keeps a port's support package wide enough for the files that a run leaves as they are."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ms_port.transpiler.bundle.package import names_provided, write_package
from ms_port.transpiler.bundle.saved_models import names_in_checkpoint
from ms_port.transpiler.bundle.selection import Selection
from ms_port.transpiler.bundle.uses import WHOLE_PACKAGE, names_mentioned, names_used
from ms_port.transpiler.errors import PortError, SourceError
from ms_port.transpiler.output.contents import Text, is_plain_file
from ms_port.transpiler.output.data_files import CHECKPOINTS
from ms_port.transpiler.output.manifest import Entry
from ms_port.transpiler.pipeline.conversion import Conversion
from ms_port.transpiler.source.file_kinds import (
    SOURCE_SUFFIXES,
    SUPPORT_PACKAGE,
    is_tool_folder,
    is_written_support,
)
from ms_port.transpiler.source.files import shown
from ms_port.transpiler.source.notebook import python_of
from ms_port.transpiler.source.python_file import Source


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
    current, needs, files = conversion.support_path, _Needs(), {}
    for path in _files_that_stay(port, stays):
        with suppress(OSError):
            if path.name.endswith(CHECKPOINTS):
                needs.saved |= names_in_checkpoint(path)
            else:
                needs.add(path.name, path.read_bytes())
    for file in conversion.files:  # a source may be partly ported
        needs.add(file.path, file.original)
    generated = (package_of(name) for name, entry in entries.items() if not entry.origin)
    packages = {current, *filter(None, generated)}
    if not conversion.support_names and (conversion.tree.root / current).exists():
        packages.remove(current)  # the source's own is copied as it is
    for package in sorted(packages):
        recorded = entries.get(f"{package}/__init__.py", Entry()).exports
        names = names_provided(port / package) or set(recorded)
        if package not in edited_packages and WHOLE_PACKAGE not in needs.names:
            names = needs.among(conversion.select_support(names if needs.words else ()).offered())
        if names or package == current:
            names |= needs.names - {WHOLE_PACKAGE}
        if package == current:
            names |= conversion.support_names | names_provided(conversion.tree.root / package)
        selection = conversion.select_support(names)
        if package == current and (lacking := _lacking(conversion, selection, needs.saved)):
            selection = conversion.select_support(names | lacking)
        for name, content in write_package(selection).items():
            exports = tuple(selection.offered()) if name == "__init__.py" else ()
            files[f"{package}/{name}"] = Text(content, exports=exports)
    return files


def refuse_own_package(conversion: Conversion) -> None:
    """The port's imports would reach the user's module, or the user's imports ours."""
    package = conversion.tree.root / conversion.support_path
    own = [package.with_suffix(".py")]
    own += [] if is_written_support(package) else sorted(package.glob("*.py"))
    taken = next(filter(Path.exists, own), None)
    if taken and conversion.support_names:
        name = shown(taken if taken.parent != package else package)
        raise PortError(
            f"nothing was written: ms-port did not write {name}, and the port needs that name "
            "for its support package; rename yours"
        )


def _lacking(conversion: Conversion, selection: Selection, saved: set[str]) -> set[str]:
    """Loading finds a class in any file of the package, so it only has to be there."""
    held = selection.symbols()
    return {name for name in saved if not conversion.select_support([name]).symbols() <= held}


@dataclass
class _Needs:
    """What some files of a port take from its support package."""

    names: set[str] = field(default_factory=set)
    saved: set[str] = field(default_factory=set)  # named by whole-model checkpoints
    words: set[str] = field(default_factory=set)

    def add(self, name: str, data: bytes) -> None:
        if SUPPORT_PACKAGE.encode() in data:
            text = data.decode(errors="replace")
            self.words.update(re.findall(r"\w+", text))
            try:
                self.names |= names_used(Source(python_of(name, data)).tree)
            except SourceError:  # it may be in the middle of a merge
                self.names |= names_mentioned(text)

    def among(self, offered: Collection[str]) -> set[str]:
        """Code can reach a name by ways that are not followed, but it still has to spell it."""
        return {name for name in offered if self.words.issuperset(name.split("."))}


def _files_that_stay(port: Path, stays: Callable[[str], bool]) -> Iterator[Path]:
    suffixes = (*SOURCE_SUFFIXES, *CHECKPOINTS)
    for folder, subfolders, files in os.walk(port):
        subfolders[:] = [
            name
            for name in subfolders
            if name != SUPPORT_PACKAGE and not is_tool_folder(Path(folder, name))
        ]
        for path in (Path(folder, name) for name in files if name.endswith(suffixes)):
            if is_plain_file(path) and stays(path.relative_to(port).as_posix()):
                yield path
