"""Where a port keeps its support package, and how each file imports the one copy."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from ms_port.transpiler.index.ignored_modules import changes_search_path
from ms_port.transpiler.index.libraries import LIBRARY_FOLDER, is_in_library
from ms_port.transpiler.index.project import Project
from ms_port.transpiler.source.file_kinds import SUPPORT_PACKAGE, is_notebook
from ms_port.transpiler.source.files import Tree, folder_of, join_path

_PACKAGING_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_HOME_IN_A_PACKAGE = "ms_libraries"  # the root itself must not be on the search path
_NOT_SHIPPED = frozenset({"test", "tests", "examples", "scripts", "tools", "docs", "benchmarks"})


class SupportImport(NamedTuple):
    # What to import it from: "" for the top level, dots, or the package's name.
    origin: str
    # For a script that could not otherwise find it: how many folders above its own to look.
    levels_up: int | None = None
    # For a package member that may also be run as a script: the origin when it is run so.
    script_origin: str | None = None


class Layout:
    def __init__(self, project: Project, tree: Tree) -> None:
        self.project = project
        self._is_distribution = any((tree.root / name).exists() for name in _PACKAGING_FILES)
        self.home = self._choose_home()  # the folder that holds the support package
        self.in_package = self.home in project.modules.packages and not self._root_holds_scripts
        # Libraries lie beside the support package, and all are imported from the top level.
        self.has_libraries = project.modules.exists(LIBRARY_FOLDER) and not project.is_library
        if self.has_libraries and self.in_package:
            self.home = folder_of(self.home) if self.home else _HOME_IN_A_PACKAGE
            self.in_package = False

    @property
    def support_path(self) -> str:
        return join_path(self.home, SUPPORT_PACKAGE)

    def is_entry_script(self, module: str) -> bool:
        summary = self.project.summaries[module]
        if self.project.is_library or is_in_library(module):
            return False
        if not self.project.paths[module].endswith(".py"):  # nothing imports it
            return not self.project.paths[module].endswith(".pyi")
        if module.rpartition("/")[2] == "__main__" or summary.has_main_guard:
            return True
        if module in self._imported or module in self.project.modules.packages:
            return False
        in_package = folder_of(module) in self.project.modules.packages
        return summary.has_top_level_work or not in_package

    def support_import(self, module: str) -> SupportImport:
        folder = folder_of(self.project.paths[module])
        is_inside = not self.home or f"{folder}/".startswith(f"{self.home}/")
        depth = _depth(folder) - _depth(self.home)
        is_script = self.is_entry_script(module) and not self._imports_relatively(module)
        if not self.in_package:
            starts_package = not module and self.home == _HOME_IN_A_PACKAGE
            needs_path = (is_script and folder != self.home) or starts_package
            return SupportImport("", _depth(folder) if needs_path else None)
        package = self.home.rpartition("/")[2] or self.project.modules.root_name
        is_own = (
            self.project.modules.import_start(module, package) is not None
        )  # not so for `torch/`
        if is_own and self._imports(module, package) and not self._imports_relatively(module):
            # Our import may come before the script's own change to the search path.
            needs_path = is_script and changes_search_path(self.project.summaries[module])
            return SupportImport(package, _depth(folder) if needs_path else None)
        if not is_inside:
            needs_path = is_script and not (
                is_notebook(self.project.paths[module]) and folder == folder_of(self.home)
            )
            return SupportImport(package, _depth(folder) if needs_path else None)
        if is_notebook(self.project.paths[module]):  # it is never a member of the package
            return SupportImport("", _depth(folder) if depth else None)
        dots = "." * (depth + 1)
        if is_script or module in self._imported_as_sibling:
            return SupportImport(dots, _depth(folder) if depth else None, script_origin="")
        return SupportImport(dots)

    def search_folder(self, plan: SupportImport) -> str:
        """The folder, relative to the root, that a bootstrap line adds to `sys.path`."""
        if plan.origin and plan.script_origin is None:
            return folder_of(self.home) if self.home else ".."
        return self.home

    def _choose_home(self) -> str:
        packages = self.project.modules.packages
        if "" in packages or self.project.is_library:
            return ""
        tops = [
            key
            for key in packages
            if folder_of(key) in ("", "src") and key.rpartition("/")[2] not in _NOT_SHIPPED
        ]
        if len(tops) == 1:
            modules = [path for path in self.project.paths.values() if path.endswith(".py")]
            is_alone = all(path.startswith((f"{tops[0]}/", LIBRARY_FOLDER)) for path in modules)
            if is_alone or self._is_distribution:
                return tops[0]
        return "src" if self._is_distribution and tops and all("/" in key for key in tops) else ""

    @cached_property
    def _root_holds_scripts(self) -> bool:
        """A root whose files import each other by bare name is no package, __init__.py or not."""
        named = {key for key in self._imported_as_sibling if folder_of(key) == self.home}
        if not self.home:
            return bool(named)
        # Its folders are then top-level packages, from which no relative import reaches it.
        folders = set(map(folder_of, self.project.paths.values()))
        return not self._is_distribution and not named.isdisjoint(folders)

    def _imports(self, module: str, package: str) -> bool:
        imported = self.project.summaries[module].imported_modules
        return any(name.partition(".")[0] == package for name in imported)

    def _imports_relatively(self, module: str) -> bool:
        return self._imports(module, "")

    @cached_property
    def _imported(self) -> set[str]:
        return set().union(*map(self.project.names.modules_imported, self.project.summaries))

    @cached_property
    def _imported_as_sibling(self) -> set[str]:
        """Package members that some file imports by their bare name."""
        modules, found = self.project.modules, set()
        for module, summary in self.project.summaries.items():
            for name in summary.imported_modules:
                start = None if name.startswith(".") else modules.import_start(module, name)
                if start is not None and start in modules.packages:
                    found.add(join_path(start, name.partition(".")[0]))
        return set(filter(modules.exists, found))


def _depth(folder: str) -> int:
    return folder.count("/") + 1 if folder else 0
