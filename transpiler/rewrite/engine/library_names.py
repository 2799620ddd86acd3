"""Chooses names for the imports that a port adds, so that none collides with the user's."""

from __future__ import annotations

import ast
from collections import Counter
from functools import cached_property
from itertools import takewhile

from ms_port.transpiler.analysis.facts import Facts
from ms_port.transpiler.flow.scopes import bound_name
from ms_port.transpiler.index.resolver import split_name
from ms_port.transpiler.rulebook.model import LIBRARIES, SUPPORT_PACKAGE
from ms_port.transpiler.syntax import ScopeNode, walk


class LibraryNames:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.chosen: dict[str, str] = {}
        self.already_imported: set[str] = set()

    def spell(self, library: str) -> str:
        if library not in LIBRARIES:
            return library
        if library not in self.chosen:
            self.chosen[library] = self._choose(library)
        return self.chosen[library]

    def _choose(self, library: str) -> str:
        _target, name = LIBRARIES[library]
        imports = self.imports_of(library)
        if imports and len(imports) == self.bindings[library]:
            if any(self.facts.parents[alias] in self._leading for alias in imports):
                self.already_imported.add(library)
            return library
        if library not in self.identifiers:
            return library
        while name in self.identifiers:
            name += "_"
        return name

    def imports_of(self, library: str) -> list[ast.alias]:
        """The file's own imports that bind the library under the name that templates use."""
        found = []
        for alias in self.facts.all(ast.alias):
            if bound_name(alias) == library and alias not in self.facts.torch_bindings:
                origin = getattr(self.facts.parents[alias], "module", None)
                is_inner = origin and alias.name != SUPPORT_PACKAGE
                imported = f"{origin}.{alias.name}" if is_inner else alias.name
                found += [alias] * (imported == LIBRARIES[library][0])
        return found

    @cached_property
    def _leading(self) -> set[ast.stmt]:
        """The statements before the first that could need a library."""
        facts = self.facts

        def is_untouched(statement: ast.stmt) -> bool:
            return not any(
                isinstance(node, ScopeNode) or node in facts.uses or node in facts.references
                for node in walk(statement)
            )

        return set(takewhile(is_untouched, facts.source.tree.body))

    @cached_property
    def bindings(self) -> Counter[str]:
        """How often the file binds each name, its torch imports aside."""
        facts, found = self.facts, Counter[str]()
        imported = {bound_name(alias) for alias in facts.all(ast.alias)}
        for scope in facts.scopes.top.with_inner():
            found.update([*scope.parameters, *scope.loop_variables, *scope.definitions - imported])
            for name, stores in scope.stores.items():
                found.update(name for s in stores if facts.parents[s] not in facts.torch_bindings)
        found.update(bound_name(a) for a in facts.all(ast.alias) if a not in facts.torch_bindings)
        defined = facts.all(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
        found.update(imported.intersection(getattr(node, "name", "") for node in defined))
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
        for module in project.names.star_neighbours.get(own, ()):
            for library, (target, _) in LIBRARIES.items():
                member = project.names.member(module, library)
                is_bound = (
                    library in (project.summaries[module].exported or ())
                    if module in project.summaries
                    else False
                )
                if (
                    member
                    and member.name != target
                    and (is_bound or not project.book.covers(member.name))
                ):
                    if split_name(member.name)[1] != SUPPORT_PACKAGE:
                        found.add(library)
        return found
