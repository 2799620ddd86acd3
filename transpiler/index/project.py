"""Resolves imports, re-exports and class hierarchies across the project's files.

A project name is `module:qualified.name`, where `module` is a key such as `models/resnet`, and
`module:` is the module itself. Any other name is external and plainly dotted.
"""

from __future__ import annotations

import builtins
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ms_port.transpiler.index.star_imports import StarImports
from ms_port.transpiler.index.summary import ClassSummary, FunctionSummary, Summary
from ms_port.transpiler.rulebook.book import Rulebook, is_torch_name
from ms_port.transpiler.source.files import folder_of, join_path, module_key

_NEVER_THE_PROJECTS = frozenset({"torch", "numpy", "mindspore"})
_PORTED_ROOTS = frozenset({"mindspore", "ms_support"})
_LAYER_PACKAGES = ("torch.nn.", "torch.ao.nn.", "torchvision.ops.")
_OTHER_LAYERS = frozenset({"ScriptModule", "QuantStub", "DeQuantStub"})


class Target(NamedTuple):
    name: str
    through_variable: bool = False  # as in `Norm = nn.BatchNorm2d`


def split_name(name: str) -> tuple[str, str]:
    module, _, inner = name.rpartition(":")
    return module, inner


class Project:
    def __init__(self, root_name: str, summaries: Mapping[str, Summary], book: Rulebook) -> None:
        """`summaries` are by path."""
        self.root_name, self.book = root_name, book
        self.paths = {module_key(path): path for path in summaries}
        self.summaries = {module_key(path): summary for path, summary in summaries.items()}
        self.packages = {key for key, path in self.paths.items() if path.endswith("__init__.py")}
        modules = (path for path in summaries if path.endswith(".py"))
        self.folders = {folder for path in modules for folder in _folders_above(path)}
        self._members: dict[tuple[str, str], Target | None] = {}
        self._imports: dict[tuple[str, str], Target] = {}
        self._classes = {
            f"{key}:{name}": cls
            for key, s in self.summaries.items()
            for name, cls in s.classes.items()
        }
        self._ancestors: dict[str, list[str]] = {}
        self._stars = StarImports(self.summaries, self.folders, self.star_source)

    # Imports

    def resolve_import(self, module: str, name: str) -> Target:
        """What `import name` or `from ... import name` gives in `module`."""
        key = (module, name)
        if key not in self._imports:
            self._imports[key] = self._resolve_import(module, name)
        return self._imports[key]

    def _resolve_import(self, module: str, name: str) -> Target:
        first, *rest = name.lstrip(".").split(".")
        start = self.import_start(module, name)
        if start is None:
            return self._follow(Target(first), [part for part in rest if part != "*"])
        is_root = not name.startswith(".") and self._names_root(first, start)
        parts = rest if is_root or not first else [first, *rest]
        # Only the last name is an attribute: `from .net import net` does not hide the file net.py.
        while len(parts) > 1 and self.exists(join_path(start, parts[0])):
            start = join_path(start, parts.pop(0))
        return self._follow(Target(f"{start}:"), [part for part in parts if part != "*"])

    def star_source(self, module: str, name: str) -> str:
        """The module that `from name import *` reads."""
        separator = "" if name.endswith(".") else "."
        return self.resolve_import(module, f"{name}{separator}*").name

    def import_start(self, module: str, name: str) -> str | None:
        """The folder in which the import finds its first name; None if outside the project."""
        folder = folder_of(self.paths[module])
        level = len(name) - len(name.lstrip("."))
        if level:
            above = list(_folders_above(self.paths[module]))
            return above[level - 1] if level <= len(above) else None
        first = name.partition(".")[0]
        if first in _NEVER_THE_PROJECTS or (first == "torchvision" and not self._is_torchvision):
            return None
        script_folder = [folder] if self.summaries[module].has_main_guard else []
        roots = [f for f in _folders_above(self.paths[module]) if f not in self.packages]
        for start in (*script_folder, *roots, *self._package_roots):
            if self.exists(join_path(start, first)) and join_path(start, first) != module:
                return start
        if first == self.root_name:
            return ""
        # Scripts are often kept beside a stray __init__.py.
        candidates = (
            (folder, "") if folder not in self.packages or not self._is_relative(module) else ()
        )
        return next((f for f in candidates if self.exists(join_path(f, first))), None)

    @cached_property
    def _is_torchvision(self) -> bool:
        """Whether the project holds that library's own source, and not just a namesake."""
        homes = ["torchvision", *[""] * (self.root_name == "torchvision")]
        return any(join_path(home, "transforms") in self.packages for home in homes)

    def exists(self, key: str) -> bool:
        return key in self.summaries or key in self.folders

    def _names_root(self, first: str, start: str) -> bool:
        return first == self.root_name and not self.exists(join_path(start, first))

    def _is_relative(self, module: str) -> bool:
        return any(name.startswith(".") for name in self.summaries[module].imported_modules)

    @cached_property
    def _package_roots(self) -> list[str]:
        tops = (key for key in self.packages if key and folder_of(key) not in self.packages)
        return sorted({folder_of(key) for key in tops}, key=lambda key: (len(key), key))

    @cached_property
    def uses_torch(self) -> bool:
        imported = (name for s in self.summaries.values() for name in s.imported_modules)
        return any(map(is_torch_name, imported))

    def is_ported(self, module: str) -> bool:
        """Whether a file that names no torch works on MindSpore's tensors already."""
        return module in self._mindspore_users or bool(
            self._mindspore_users and not self.uses_torch
        )

    def is_mindspore_class(self, name: str) -> bool:
        """Whether the class is MindSpore code already, in a file that also uses torch."""
        return split_name(name)[0] in self._mindspore_users and any(
            not _PORTED_ROOTS.isdisjoint(re.split(r"[./:]", base))
            for base in self.ancestors(name)[1:]
        )

    @cached_property
    def _mindspore_users(self) -> set[str]:
        return {
            module
            for module, summary in self.summaries.items()
            if any(_PORTED_ROOTS & {*n.split(".")} for n in summary.imported_modules)
        }

    @cached_property
    def imported_names(self) -> set[str]:
        """The last part of everything that some file imports."""
        imported = (name for s in self.summaries.values() for name in s.imported_modules)
        return {name.rpartition(".")[2] for name in imported if not is_torch_name(name)}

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

    def attribute(self, name: str, attribute: str) -> Target | None:
        """`name.attribute`, for a module or class; None if the project does not define it."""
        if ":" not in name:
            return Target(self.book.public_name(f"{name}.{attribute}"))
        module, inner = split_name(name)
        if not inner:
            submodule = join_path(module, attribute)
            found = self.member(module, attribute)
            return found or (Target(f"{submodule}:") if self.exists(submodule) else None)
        nested = f"{name}.{attribute}"
        method = nested if self.cls(nested) else self.find_method(name, attribute)
        return Target(method) if method else None

    def member(self, module: str, name: str) -> Target | None:
        """What the top-level `name` of `module` stands for."""
        key = (module, name)
        if key not in self._members:
            self._members[key] = None  # ends cycles
            if module in self.summaries:
                self._members[key] = self._find_member(module, name)
        return self._members[key]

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
            return Target(target.name, not self.is_torch_namespace(target.name))
        for source in self._stars.offering(module, name):
            if found := self.star_member(source, name):
                return found
        return None

    def star_member(self, source: str, name: str) -> Target | None:
        """What `from source import *` binds to `name`."""
        if is_torch_name(source):
            full = self.book.public_name(f"{source}.{name}")
            known = self.book.find(full) or full in self.book.namespaces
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

    def is_torch_namespace(self, name: str) -> bool:
        return is_torch_name(name) and name in self.book.namespaces and name not in self.book.rules

    # Classes and functions

    def cls(self, name: str) -> ClassSummary | None:
        return self._classes.get(name)

    def function(self, name: str) -> FunctionSummary | None:
        module, inner = split_name(name)
        summary = self.summaries.get(module) if ":" in name and inner else None
        return summary.functions.get(inner) if summary else None

    def ancestors(self, name: str) -> list[str]:
        """The class itself, then its bases, external ones included."""
        if name not in self._ancestors:
            found = self._ancestors[name] = [name]
            summary, (module, inner) = self.cls(name), split_name(name)
            for base in summary.bases if summary else ():
                target = self.lookup(module, base, inner.rpartition(".")[0])
                if target and target.name == name:  # `class Linear(Linear)` extends an import
                    target = self._shadowed_import(module, base)
                above = self.ancestors(target.name if target else base)
                found[:] = dict.fromkeys([*found, *above])
        return self._ancestors[name]

    def _shadowed_import(self, module: str, name: str) -> Target | None:
        imported = self.summaries[module].imported_modules
        origin = next((i for i in sorted(imported) if i.endswith(f".{name}")), None)
        return self.resolve_import(module, origin) if origin else None

    def is_torch_layer(self, name: str) -> bool:
        """Whether an external name is nn.Module or a class derived from it."""
        last = name.rpartition(".")[2].lstrip("_")
        is_class = last[:1].isupper() and last not in ("Parameter", "Buffer", "PackedSequence")
        inside = name.startswith(_LAYER_PACKAGES) and ".functional." not in name
        return (is_class and inside) or (last in _OTHER_LAYERS and is_torch_name(name))

    def is_module_class(self, name: str) -> bool:
        ancestors = self.ancestors(name)
        if any(map(self.is_torch_layer, ancestors)):
            return True
        # A base that only the running program knows, as in `class Wrapped(cls)`, under a `forward`
        has_open_base = any(map(self._is_computed_base, ancestors[1:]))
        return has_open_base and self.uses_torch and self.find_method(name, "forward") is not None

    def _is_computed_base(self, name: str) -> bool:
        module, inner = split_name(name)
        if ":" in name:
            return module in self.summaries and inner in self.summaries[module].variables
        return "." not in name and not hasattr(builtins, name)

    def find_method(self, cls: str, method: str, skip_own: bool = False) -> str | None:
        for ancestor in self.ancestors(cls)[skip_own:]:
            summary = self.cls(ancestor)
            if summary and method in summary.methods:
                return f"{ancestor}.{method}"
        return None

    def overrides(self, cls: str, method: str) -> set[str]:
        """What `self.method` may be, in the class or any subclass."""
        owners = self._method_owners.get(method, ())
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
        own, subclasses = self.cls(cls), map(self.cls, self.descendants.get(cls, ()))
        if own and attribute in own.set_after_init:
            return True
        return any(summary and attribute in summary.attributes for summary in subclasses)

    @cached_property
    def classes(self) -> list[str]:
        return list(self._classes)

    @cached_property
    def descendants(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.classes:
            for ancestor in self.ancestors(name)[1:]:
                found[ancestor].append(name)
        return dict(found)

    @cached_property
    def cell_classes(self) -> set[str]:
        """Module classes and the mixins that they are built from."""
        modules = filter(self.is_module_class, self.classes)
        return {ancestor for name in modules for ancestor in self.ancestors(name)}

    @cached_property
    def compared_classes(self) -> set[str]:
        """The torch names that are stored as values, if the project may compare classes to them."""
        if not any(summary.compares_classes for summary in self.summaries.values()):
            return set()
        spelled = {
            (module, name)
            for module, summary in self.summaries.items()
            for function in summary.functions.values()
            for name in function.mentions
            if name.rpartition(".")[2][0].isupper()
        }
        return {target.name for place in spelled if (target := self.lookup(*place))}

    @cached_property
    def cell_members(self) -> set[str]:
        return self._members_of([name for name in self.classes if name in self.cell_classes])

    @cached_property
    def other_members(self) -> set[str]:
        """Methods and attributes of the project's classes that are not modules."""
        return self._members_of([name for name in self.classes if name not in self.cell_classes])

    @cached_property
    def attributes_written(self) -> set[str]:
        """Attributes that some file sets on an object other than `self`."""
        return set().union(*(summary.attributes_written for summary in self.summaries.values()))

    @cached_property
    def attributes_used(self) -> set[str]:
        """Attributes that some file reads or sets on an object other than `self`."""
        return self.attributes_written.union(*(s.attributes_read for s in self.summaries.values()))

    def _members_of(self, classes: list[str]) -> set[str]:
        summaries = filter(None, map(self.cls, classes))
        return {name for summary in summaries for name in (*summary.methods, *summary.attributes)}


def _folders_above(path: str) -> Iterator[str]:
    while path:
        path = folder_of(path)
        yield path
