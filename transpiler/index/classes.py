"""The project's classes: their bases, their methods, and which of them are modules."""

from __future__ import annotations

import builtins
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from ms_port.transpiler.index.resolver import Resolver, Target, split_name
from ms_port.transpiler.index.summary import ClassSummary


class Classes:
    def __init__(self, names: Resolver, uses_torch: bool) -> None:
        self._names, self._book, self._uses_torch = names, names.book, uses_torch
        self._classes = {
            f"{key}:{name}": cls
            for key, summary in names.summaries.items()
            for name, cls in summary.classes.items()
        }
        self._ancestors: dict[str, list[str]] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._classes)

    def __contains__(self, name: str) -> bool:
        return name in self._classes

    def get(self, name: str) -> ClassSummary | None:
        return self._classes.get(name)

    def member(self, name: str, attribute: str) -> str | None:
        """A nested class, or a method."""
        nested = f"{name}.{attribute}"
        return nested if nested in self._classes else self.find_method(name, attribute)

    def ancestors(self, name: str) -> list[str]:
        """The class itself, then its bases, external ones included."""
        if name not in self._ancestors:
            found = self._ancestors[name] = [name]
            summary, (module, inner) = self.get(name), split_name(name)
            for base in summary.bases if summary else ():
                target = self._names.lookup(module, base, inner.rpartition(".")[0])
                if target and target.name == name:  # `class Linear(Linear)` extends an import
                    target = self._shadowed_import(module, base)
                above = self.ancestors(target.name if target else base)
                found[:] = dict.fromkeys([*found, *above])
        return self._ancestors[name]

    def _shadowed_import(self, module: str, name: str) -> Target | None:
        imported = self._names.summaries[module].imported_modules
        origin = next((i for i in sorted(imported) if i.endswith(f".{name}")), None)
        return self._names.resolve_import(module, origin) if origin else None

    def is_module_class(self, name: str) -> bool:
        ancestors = self.ancestors(name)
        if any(map(self._book.is_layer, ancestors)):
            return True
        # A base that only the running program knows, as in `class Wrapped(cls)`, under a `forward`
        has_open_base = any(map(self._is_computed_base, ancestors[1:]))
        return (
            has_open_base
            and self._uses_torch
            and self.find_method(name, self._book.names.forward) is not None
        )

    def _is_computed_base(self, name: str) -> bool:
        module, inner = split_name(name)
        if ":" in name:
            return (
                module in self._names.summaries and inner in self._names.summaries[module].variables
            )
        return "." not in name and not hasattr(builtins, name)

    def find_method(self, cls: str, method: str, skip_own: bool = False) -> str | None:
        for ancestor in self.ancestors(cls)[skip_own:]:
            summary = self.get(ancestor)
            if summary and method in summary.methods:
                return f"{ancestor}.{method}"
        return None

    def overrides(self, cls: str, method: str) -> set[str]:
        """What `self.method` may be, in the class or any subclass."""
        owners = self._method_owners.get(method, ())
        if not owners:
            return set()
        is_settled = all(owner in self.ancestors(cls) for owner in owners)
        family = [cls] if is_settled else [cls, *self.descendants.get(cls, ())]
        return {found for member in family if (found := self.find_method(member, method))}

    @cached_property
    def _method_owners(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name, summary in self._classes.items():
            for method in summary.methods:
                found[method].append(name)
        return found

    def defines(self, cls: str, member: str) -> bool:
        """Whether the class, or a base in the project, has a method or attribute so named."""
        for ancestor in self.ancestors(cls):
            summary = self._classes.get(ancestor)
            if summary and (member in summary.methods or member in summary.attributes):
                return True
        return False

    def is_set_after_init(self, cls: str, attribute: str) -> bool:
        """Whether anything but the class's own constructor assigns the attribute."""
        own, subclasses = self.get(cls), map(self.get, self.descendants.get(cls, ()))
        if own and attribute in own.set_after_init:
            return True
        return any(summary and attribute in summary.attributes for summary in subclasses)

    @cached_property
    def descendants(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self._classes:
            for ancestor in self.ancestors(name)[1:]:
                found[ancestor].append(name)
        return dict(found)

    @cached_property
    def cells(self) -> set[str]:
        """Module classes and the mixins that they are built from."""
        modules = filter(self.is_module_class, self._classes)
        return {ancestor for name in modules for ancestor in self.ancestors(name)}

    @cached_property
    def cell_members(self) -> set[str]:
        return self._members_of([name for name in self._classes if name in self.cells])

    @cached_property
    def cell_methods(self) -> set[str]:
        summaries = filter(None, map(self.get, self.cells))
        return {method for summary in summaries for method in summary.methods}

    @cached_property
    def other_members(self) -> set[str]:
        """Methods and attributes of the project's classes that are not modules."""
        given = (summary.record_members for summary in self._names.summaries.values())
        others = [name for name in self._classes if name not in self.cells]
        return self._members_of(others).union(*given)

    def _members_of(self, classes: list[str]) -> set[str]:
        summaries = filter(None, map(self.get, classes))
        return {name for summary in summaries for name in (*summary.methods, *summary.attributes)}
