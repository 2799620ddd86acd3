"""Tells which installed libraries need torch."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from ms_port.transpiler.libraries.installed import Distribution, Installed, Library, canonical
from ms_port.transpiler.rulebook.book import Rulebook

# Not indented, so not in a `try`, an `if` or a function
_IMPORT = re.compile(r"^(?:import +([\w.]+)|from +([\w.]+) +import +(\([^)]*\)|.*))", re.M)
_MOST_FILES = 100  # that are read of a library whose metadata does not name torch


class Needs:
    def __init__(self, installed: Installed, book: Rulebook) -> None:
        self.installed, self.book = installed, book
        names = book.names
        self._frameworks = names.never_the_projects | names.ported_roots
        self._plain = names.plain_libraries | names.array_libraries | sys.stdlib_module_names

    def can_be_converted(self, library: Library) -> bool:
        """Not so a framework itself, or another package that it installs."""
        names = (library.name, canonical(library.distribution.name if library.distribution else ""))
        return self._frameworks.isdisjoint(names) and library.name not in sys.stdlib_module_names

    def needs_torch(self, name: str, imported: Collection[str] = ()) -> bool:
        """`imported` are the dotted names that someone takes from the library."""
        if name in self._frameworks or name in self._plain:
            return False
        if name in self.book.names.torch_libraries:
            return True
        library = self.installed.imported_as(name)
        return library is not None and (
            self._requires_torch(library.distribution, set())
            or self._imports_torch(library, [name, *imported])
        )

    def _requires_torch(self, distribution: Distribution | None, seen: set[str]) -> bool:
        for name in map(canonical, distribution.requires if distribution else ()):
            if name not in seen:
                seen.add(name)
                required = self.installed.distribution(name)
                if self.book.covers(name) or self._requires_torch(required, seen):
                    return True
        return False

    def _imports_torch(self, library: Library, modules: list[str]) -> bool:
        """Many libraries leave torch out of their requirements, so that users choose the build."""
        pending, read, seen = list(modules), set[Path](), set[str]()
        for module in pending:
            first = module.partition(".")[0]
            if first == library.name:
                is_new = module not in seen and len(read) < _MOST_FILES
                seen.add(module)
                for path in _files_of(library, module) if is_new else ():
                    if path not in read and len(read) < _MOST_FILES:
                        read.add(path)
                        pending += _imports_in(library, path)
            elif self.book.covers(module) or first in self.book.names.torch_libraries:
                return True
        return False


def _files_of(library: Library, module: str) -> Iterator[Path]:
    """Those that importing it runs."""
    path = library.path.parent
    for part in module.split("."):
        path /= part
        yield from filter(Path.is_file, (path / "__init__.py", path.with_name(f"{part}.py")))


def _imports_in(library: Library, path: Path) -> Iterator[str]:
    package = path.parent.relative_to(library.path.parent).parts
    with suppress(OSError):
        text = path.read_text(encoding="utf-8", errors="replace")
        code = re.sub(r"(?s)(\"\"\"|''').*?\1", "", text)  # a docstring may show an example
        for whole, origin, names in _IMPORT.findall(code):
            level = len(origin) - len(origin.lstrip("."))
            start = package[: len(package) - level + 1] if level else ()
            module = ".".join(filter(None, (*start, *(whole or origin).split("."))))
            yield from filter(None, [module])
            yield from (f"{module}.{name}" for name in re.findall(r"\w+", names) if module)
