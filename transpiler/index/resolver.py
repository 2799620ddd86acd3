"""Resolves imports and re-exports across the project's files.

A project name is `module:qualified.name`, where `module` is a key such as `models/resnet`, and
`module:` is the module itself. Any other name is external and plainly dotted.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from ms_port.transpiler.index.libraries import beyond_rules, is_in_library, names_taken, prefixes_of
from ms_port.transpiler.index.modules import Modules
from ms_port.transpiler.index.star_imports import StarImports
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.source.files import join_path


class Target(NamedTuple):
    name: str
    through_variable: bool = False  # as in `Norm = nn.BatchNorm2d`


def split_name(name: str) -> tuple[str, str]:
    module, _, inner = name.rpartition(":")
    return module, inner


class Resolver:
    def __init__(
        self, modules: Modules, book: Rulebook, class_member: Callable[[str, str], str | None]
    ) -> None:
        """`class_member` finds a nested class or a method, which may be inherited."""
        self.modules, self.summaries, self.book = modules, modules.summaries, book
        self._class_member = class_member
        self._members: dict[tuple[str, str], Target | None] = {}
        self._asked: dict[tuple[str, str], Target | None] = {}
        self._has_met_cycle = False
        self._imports: dict[tuple[str | None, str], Target] = {}
        self._modules_imported: dict[str, set[str]] = {}
        self._stars = StarImports(self.summaries, modules.folders, self.star_source, book.covers)

    def resolve_import(self, module: str, name: str) -> Target:
        """What `import name` or `from ... import name` gives in `module`."""
        key = (self.modules.import_start(module, name), name)
        if key in self._imports:
            return self._imports[key]
        found = self._resolve_import(*key)
        if not self._has_met_cycle:
            self._imports[key] = found
        return found

    def _resolve_import(self, start: str | None, name: str) -> Target:
        first, *rest = name.lstrip(".").split(".")
        if start is None:
            return self._follow(Target(first), [part for part in rest if part != "*"])
        is_root = not name.startswith(".") and self.modules.names_root(first, start)
        parts = rest if is_root or not first else [first, *rest]
        # Only the last name is an attribute: `from .net import net` does not hide the file net.py.
        while len(parts) > 1 and self.modules.exists(join_path(start, parts[0])):
            start = join_path(start, parts.pop(0))
        return self._follow(Target(f"{start}:"), [part for part in parts if part != "*"])

    def modules_imported(self, module: str) -> set[str]:
        """Those of the project that its imports name."""
        if module not in self._modules_imported:
            imported = self.summaries[module].imported_modules
            inside = {n for n in imported if self.modules.import_start(module, n) is not None}
            inside |= {name.rpartition(".")[0] or name for name in inside}
            targets = (self.resolve_import(module, name).name for name in inside)
            self._modules_imported[module] = {split_name(t)[0] for t in targets if ":" in t}
        return self._modules_imported[module]

    def star_source(self, module: str, name: str) -> str:
        """The module that `from name import *` reads."""
        separator = "" if name.endswith(".") else "."
        return self.resolve_import(module, f"{name}{separator}*").name

    def attribute(self, name: str, attribute: str) -> Target | None:
        """`name.attribute`, for a module or class; None if the project does not define it."""
        if ":" not in name:
            return Target(self.book.public_name(f"{name}.{attribute}"))
        module, inner = split_name(name)
        if not inner:
            submodule = join_path(module, attribute)
            if is_in_library(module) and (replaced := self._replaced_by_rules(submodule)):
                return Target(replaced)
            found = self.member(module, attribute)
            if found is None and self.modules.exists(submodule):
                return Target(f"{submodule}:")
            # A package that picks its backend as it runs may bind `torch` with `setattr`.
            is_framework = found is None and self.book.covers(attribute)
            return Target(attribute) if is_framework else found
        method = self._class_member(name, attribute)
        return Target(method) if method else None

    def _replaced_by_rules(self, key: str) -> str | None:
        """Rules stand in for a part of some libraries, even where the rest is converted."""
        spelled = key.partition("/")[2].replace("/", ".")
        name = self.book.public_name(spelled)
        if not self.book.covers(name):
            return None
        is_whole = self.book.is_namespace(name) and spelled not in self._holding_unruled_names
        return name if is_whole or self.book.knows(name) else None

    @cached_property
    def _holding_unruled_names(self) -> set[str]:
        taken = {name for summary in self.summaries.values() for name in names_taken(summary)}
        unruled = beyond_rules(filter(self.book.covers, taken), self.book)
        return {prefix for name in unruled for prefix in prefixes_of(name)}

    def member(self, module: str, name: str) -> Target | None:
        """What the top-level `name` of `module` stands for."""
        key = (module, name)
        if key in self._members or module not in self.summaries:
            return self._members.get(key)
        if key in self._asked:
            self._has_met_cycle = True
            return self._asked[key]
        is_outermost = not self._asked
        self._asked[key] = None
        found = self._asked[key] = self._find_member(module, name)
        # An answer that came round a cycle of imports holds only for the question that began it.
        if is_outermost or not self._has_met_cycle:
            self._members[key] = found
        if is_outermost:
            self._asked, self._has_met_cycle = {}, False
        return found

    def _find_member(self, module: str, name: str) -> Target | None:
        summary = self.summaries[module]
        if name in summary.variables or name in summary.classes or name in summary.functions:
            return Target(f"{module}:{name}")
        if name in summary.imports:
            return self.resolve_import(module, summary.imports[name])
        if name in summary.aliases:
            target = self.lookup(module, summary.aliases[name])
            if target is None:
                return Target(f"{module}:{name}")
            return Target(target.name, not self.book.is_namespace(target.name))
        for source in self._stars.offering(module, name):
            found = self.star_member(source, name)
            if found and not self._is_being_asked(found):
                return found
        return None

    def _is_being_asked(self, target: Target) -> bool:
        key = split_name(target.name)
        return key in self._asked and self._asked[key] is None

    def star_member(self, source: str, name: str) -> Target | None:
        """What `from source import *` binds to `name`."""
        if self.book.covers(source):
            full = self.book.public_name(f"{source}.{name}")
            known = self.book.knows(full) or full in self.book.namespaces
            return Target(full) if known and not name.startswith("_") else None
        module, inner = split_name(source)
        if ":" not in source or inner or module not in self.summaries:
            return None
        exported = self.summaries[module].exported
        is_public = not name.startswith("_") if exported is None else name in exported
        return self.attribute(source, name) if is_public else None

    def lookup(self, module: str, name: str, scope: str = "") -> Target | None:
        """Resolve a dotted name as it is spelled inside the function or class `scope`."""
        first, *rest = name.split(".")
        summary = self.summaries[module]
        while scope:
            local = f"{scope}.{first}"
            if scope not in summary.classes and (
                local in summary.functions or local in summary.classes
            ):
                return self._follow(Target(f"{module}:{local}"), rest)
            scope = scope.rpartition(".")[0]
        start = self.member(module, first)
        return self._follow(start, rest) if start else None

    def _follow(self, target: Target, attributes: list[str]) -> Target:
        for attribute in attributes:
            separator = "" if target.name.endswith(":") else "."
            found = self.attribute(target.name, attribute)
            target = found or Target(f"{target.name}{separator}{attribute}")
        return target

    @cached_property
    def star_neighbours(self) -> dict[str, set[str]]:
        """For each module, those that it star-imports and those that star-import it."""
        found = defaultdict(set)
        for module in self.summaries:
            for source in self._stars.sources(module):
                if source.endswith(":"):
                    found[module].add(source[:-1])
                    found[source[:-1]].add(module)
        return dict(found)
