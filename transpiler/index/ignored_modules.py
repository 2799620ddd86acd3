"""Finds the modules that git ignores and the project imports, such as a generated `_version.py`."""

from __future__ import annotations

import os
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath

from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.rulebook.names import Names
from ms_port.transpiler.source.files import Tree, folder_of, folders_above, join_path
from ms_port.transpiler.source.walking import sources_under

_MOST_ENTRIES = 2000  # of an ignored folder that `sys.path` may lead into


def imported_but_ignored(tree: Tree, summaries: Mapping[str, Summary], names: Names) -> set[str]:
    hidden = {*tree.ignored, *tree.ignored_sources}
    if not hidden:
        return set()
    names_in = defaultdict(set)  # for each folder, what an import could name there on the way
    for path in hidden:
        for part in (PurePosixPath(path), *PurePosixPath(path).parents):
            names_in[folder_of(part.as_posix())].add(part.name.removesuffix(".py"))
    imports = {
        pair for path, summary in summaries.items() for pair in _imports(tree, path, summary)
    }
    found = set()
    for start, name in imports:
        parts = name.split(".")
        if parts[0] in names_in.get(start, ()) or _is_within(start, hidden):
            for count in range(1, len(parts) + 1):
                module = join_path(start, *parts[:count])
                found |= {f"{module}.py", f"{module}/__init__.py"}
    if any(map(changes_search_path, summaries.values())):
        imported = {name.partition(".")[0] for _, name in imports}
        found.update(_on_a_search_path(tree, imported, names.roots | names.never_the_projects))
    return {path for path in found if _is_within(path, hidden) and (tree.root / path).is_file()}


def changes_search_path(summary: Summary) -> bool:
    return any("sys.path." in callee for callee in summary.called)


def _imports(tree: Tree, path: str, summary: Summary) -> Iterator[tuple[str, str]]:
    """Each imported name, with each folder in which it may be looked up."""
    above = [parent.as_posix() for parent in PurePosixPath(path).parents][:-1] + [""]
    for spelled in summary.imported_modules:
        name = spelled.lstrip(".")
        if level := len(spelled) - len(name):
            yield from ((start, name) for start in above[level - 1 : level])
        else:
            yield from ((start, name) for start in (*above, "src"))
            if name.startswith(f"{tree.root.name}."):
                yield "", name.partition(".")[2]


def _on_a_search_path(tree: Tree, imported: set[str], libraries: Collection[str]) -> Iterator[str]:
    """Where `sys.path` leads is not known, so any ignored module of a missing name counts."""
    own = {part.removesuffix(".py") for path in tree.sources for part in path.split("/")}
    missing = imported - own - sys.stdlib_module_names - set(libraries)
    folders = filter(os.path.isdir, (tree.root / path for path in tree.ignored))
    files = [file for folder in folders for file in sources_under(folder, _MOST_ENTRIES)]
    for file in (*files, *(tree.root / path for path in tree.ignored_sources)):
        module: Path = file.parent if file.name == "__init__.py" else file.with_suffix("")
        if file.suffix == ".py" and module.name in missing:
            if not (module.parent / "__init__.py").exists():
                yield file.relative_to(tree.root).as_posix()


def _is_within(path: str, hidden: set[str]) -> bool:
    return path in hidden or not hidden.isdisjoint(folders_above([path]))
