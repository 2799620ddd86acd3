"""Which modules a project has, and where an import looks for them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from ms_port.transpiler.index.libraries import LIBRARY_FOLDER, is_in_library
from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.rulebook.names import Names
from ms_port.transpiler.source.files import folder_of, join_path, module_key


class Modules:
    """A module goes by a key such as `models/resnet`. See `module_key`."""

    def __init__(
        self, root_name: str, summaries: Mapping[str, Summary], names: Names, roots: Sequence[str]
    ) -> None:
        """`summaries` are by path. Imports look in the folders `roots` before any that we guess."""
        self.root_name, self._names, self._roots = root_name, names, roots
        self.paths = {module_key(path): path for path in summaries}
        self.summaries = {module_key(path): summary for path, summary in summaries.items()}
        self.packages = {key for key, path in self.paths.items() if path.endswith("__init__.py")}
        modules = (path for path in summaries if path.endswith(".py"))
        self._starts: dict[tuple[str, str], str | None] = {}
        self.folders = {folder for path in modules for folder in _folders_above(path)}

    def import_start(self, module: str, name: str) -> str | None:
        """The folder in which the import finds its first name; None if outside the project."""
        key = module, name.partition(".")[0] or name[: len(name) - len(name.lstrip("."))]
        if key not in self._starts:
            self._starts[key] = self._import_start(*key)
        return self._starts[key]

    def _import_start(self, module: str, name: str) -> str | None:
        folder = folder_of(self.paths[module])
        level = len(name) - len(name.lstrip("."))
        if level:
            above = list(_folders_above(self.paths[module]))
            return above[level - 1] if level <= len(above) else None
        first = name.partition(".")[0]
        if self.exists(join_path(LIBRARY_FOLDER, first)):
            return LIBRARY_FOLDER
        if (
            first not in self._own_names
            or first in self._names.never_the_projects
            or self._is_namesake(first)
            or is_in_library(module)
        ):
            return None
        script_folder = [folder] if self.summaries[module].has_main_guard else []
        roots = [f for f in _folders_above(self.paths[module]) if f not in self.packages]
        for start in (*script_folder, *self._roots, *roots, *self._package_roots):
            key = join_path(start, first)
            if self.exists(key) and (key != module or key in self.packages):
                return start
        if first == self.root_name:
            return ""
        # Scripts are often kept beside a stray __init__.py.
        candidates = (
            [folder, ""] if folder not in self.packages or not self._is_relative(module) else []
        )
        candidates += [f for f in _folders_above(self.paths[module]) if f in self._run_from]
        return next((f for f in candidates if self.exists(join_path(f, first))), None)

    @cached_property
    def _run_from(self) -> set[str]:
        """The packages with a script that imports its neighbours as top-level modules."""
        scripts = (key for key, summary in self.summaries.items() if summary.has_main_guard)
        return {
            folder
            for script in scripts
            if (folder := folder_of(self.paths[script])) in self.packages
            and not self._is_relative(script)
            and any(self._holds(folder, name) for name in self.summaries[script].imported_modules)
        }

    def _holds(self, folder: str, name: str) -> bool:
        """By its first two parts, since a file may only be the namesake of a library."""
        first, second, *_ = f"{name}.".split(".")
        key = join_path(folder, first)
        summary = self.summaries.get(key)
        defines = summary is not None and second in {*summary.functions, *summary.classes}
        return bool(second) and (defines or self.exists(join_path(key, second)))

    @cached_property
    def _own_names(self) -> set[str]:
        """Most imports name nothing in the project, wherever they look."""
        return {self.root_name, *(key.rpartition("/")[2] for key in (*self.paths, *self.folders))}

    def _is_namesake(self, library: str) -> bool:
        """Whether the project lacks the library's own source, whatever its folders are called."""
        inner = self._names.own_if_it_has.get(library)
        homes = [library, *[""] * (self.root_name == library)]
        return bool(inner) and not any(join_path(h, inner or "") in self.packages for h in homes)

    def exists(self, key: str) -> bool:
        return key in self.summaries or key in self.folders

    def names_root(self, first: str, start: str) -> bool:
        return first == self.root_name and not self.exists(join_path(start, first))

    def _is_relative(self, module: str) -> bool:
        return any(name.startswith(".") for name in self.summaries[module].imported_modules)

    @cached_property
    def _package_roots(self) -> list[str]:
        tops = (key for key in self.packages if key and folder_of(key) not in self.packages)
        return sorted({folder_of(key) for key in tops}, key=lambda key: (len(key), key))


def _folders_above(path: str) -> Iterator[str]:
    while path:
        path = folder_of(path)
        yield path
