"""Decides which libraries are converted, and tells the user of those that are not."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from ms_port.transpiler.errors import PortError
from ms_port.transpiler.index.libraries import beyond_rules
from ms_port.transpiler.libraries.environment import search_folders
from ms_port.transpiler.libraries.installed import Installed, Library
from ms_port.transpiler.libraries.needs import Needs
from ms_port.transpiler.options import ALL_LIBRARIES, Options
from ms_port.transpiler.rulebook.book import Rulebook


class Chooser:
    def __init__(self, options: Options, book: Rulebook) -> None:
        self.options, self.book = options, book

    @cached_property
    def installed(self) -> Installed:
        return Installed(search_folders(self.options.python, self.options.library_path))

    @cached_property
    def _needs(self) -> Needs:
        return Needs(self.installed, self.book)

    def named(self) -> Iterator[Library]:
        """Each by the name that imports it, or that of its distribution."""
        for name in self.options.libraries:
            if name == ALL_LIBRARIES:
                continue
            imported = self.installed.imported_as(name)
            found = [imported] if imported else self.installed.provided_by(name)
            if not all(map(self._needs.can_be_converted, found or [Library(name, Path(), None)])):
                raise PortError(f"{name} cannot be converted; name the libraries that use torch")
            if not found:
                raise self._missing(name)
            yield from found

    def needing_torch(self, taken: Iterable[str]) -> list[str]:
        """The libraries among these dotted names that a port cannot use as they are."""
        by_library = defaultdict(list)
        for name in beyond_rules(taken, self.book):
            by_library[name.partition(".")[0]].append(name)
        return [
            library
            for library, names in sorted(by_library.items())
            if library and library not in sys.stdlib_module_names
            if self._needs.needs_torch(library, [n for n in names if not self.book.covers(n)])
        ]

    def imported(self, taken: Iterable[str], without: Collection[str] = ()) -> Iterator[Library]:
        """What `all` adds for code that takes these names. A missing one may be optional."""
        if ALL_LIBRARIES in self.options.libraries:
            names = (name for name in self.needing_torch(taken) if name not in without)
            found = filter(None, map(self.installed.imported_as, names))
            yield from filter(self._needs.can_be_converted, found)

    def required(self, library: Library, taken: Iterable[str]) -> Iterator[Library]:
        """The libraries that need torch, among those that this one cannot do without.

        `taken` are the names that it imports, some of which its own distribution may provide.
        """
        own = library.distribution.packages if library.distribution else []
        for name in sorted({name.partition(".")[0] for name in taken}.intersection(own)):
            if (sibling := self.installed.imported_as(name)) and self._needs.needs_torch(name):
                yield sibling
        for name in library.distribution.requires if library.distribution else ():
            provided = filter(self._needs.can_be_converted, self.installed.provided_by(name))
            yield from (each for each in provided if self._needs.needs_torch(each.name))

    def remedy(self, name: str) -> str:
        option = f"convert it too, with `--with {name}`"
        if not (library := self.installed.imported_as(name)):
            return f"install it and {option}"
        return option if self._needs.can_be_converted(library) else "replace the calls"

    def _missing(self, name: str) -> PortError:
        python = self.options.python or "python"
        return PortError(
            f"the library {name} is not installed; run `{python} -m pip install --no-deps {name}`, "
            "or say where it is with --python or --library-path"
        )
