"""Chooses names for the imports that a port adds, so that none collides with the user's."""

from __future__ import annotations

import ast
from functools import cached_property

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.index.project import split_name
from ms_port.transpiler.rulebook.book import is_torch_name

# A template's name for a library -> what it imports, and what to call it if the name is taken
LIBRARY_IMPORTS = {
    "math": ("math", "std_math"),
    "sys": ("sys", "std_sys"),
    "os": ("os", "std_os"),
    "np": ("numpy", "numpy"),
    "ms": ("mindspore", "mindspore"),
    "mint": ("mindspore.mint", "ms_mint"),
    "nn": ("mindspore.nn", "ms_nn"),
    "ops": ("mindspore.ops", "ms_ops"),
    "ms_support": ("ms_support", "port_support"),
}


class LibraryNames:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.chosen: dict[str, str] = {}
        self.already_imported: set[str] = set()

    def spell(self, library: str) -> str:
        if library not in LIBRARY_IMPORTS:
            return library
        if library not in self.chosen:
            self.chosen[library] = self._choose(library)
        return self.chosen[library]

    def _choose(self, library: str) -> str:
        target, name = LIBRARY_IMPORTS[library]
        if self._top_imports.get(library) == target and self.bindings[library] == 1:
            self.already_imported.add(library)
            return library
        if library not in self.identifiers:
            return library
        while name in self.identifiers:
            name += "_"
        return name

    @cached_property
    def _top_imports(self) -> dict[str, str]:
        """Imports that come before any other code."""
        found = {}
        for statement in self.facts.source.tree.body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                origin = getattr(statement, "module", None)
                for alias in statement.names:
                    is_ours = alias.name == "ms_support"
                    target = f"{origin}.{alias.name}" if origin and not is_ours else alias.name
                    found[alias.asname or alias.name] = target
            elif not isinstance(getattr(statement, "value", None), ast.Constant):
                break
        return found

    @cached_property
    def bindings(self) -> dict[str, int]:
        """How often the file binds each name, its torch imports aside."""
        facts, found = self.facts, dict[str, int]()
        dropped = {b.targets[0] for b in facts.torch_bindings if isinstance(b, ast.Assign)}
        stored = [n for n in facts.all(ast.Name) if not isinstance(n.ctx, ast.Load)]
        names = [name.id for name in stored if name not in dropped]
        names += [arg.arg for arg in facts.all(ast.arg)]
        for node in facts.all(
            ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler
        ):
            names.append(getattr(node, "name", None) or "")
        for alias in facts.all(ast.alias):
            if alias not in facts.torch_bindings:
                names.append(alias.asname or alias.name.partition(".")[0])
        for name in names:
            found[name] = found.get(name, 0) + 1
        return found

    @cached_property
    def identifiers(self) -> set[str]:
        """The names that will still mean something of the user's in the port."""
        facts = self.facts
        read = {name.id for name in facts.all(ast.Name) if name not in facts.references}
        dropped = {b.targets[0].id for b in facts.torch_bindings if isinstance(b, ast.Assign)}  # type: ignore[attr-defined]
        return (read - dropped) | set(self.bindings) | self._names_across_stars()

    def _names_across_stars(self) -> set[str]:
        """A star import can bring the user's names in over ours, or carry ours over theirs."""
        project, own = self.facts.context.project, self.facts.module
        found = set()
        for module in project.star_neighbours.get(own, ()):
            for library, (target, _) in LIBRARY_IMPORTS.items():
                member = project.member(module, library)
                is_bound = (
                    library in (project.summaries[module].exported or ())
                    if module in project.summaries
                    else False
                )
                if (
                    member
                    and member.name != target
                    and (is_bound or not is_torch_name(member.name))
                ):
                    if split_name(member.name)[1] != "ms_support":
                        found.add(library)
        return found
