"""Follows a name through the support package's source, parsing only the modules that it reaches."""

from __future__ import annotations

import builtins
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, takewhile
from pathlib import Path

from ms_port.transpiler.bundle.definitions import (
    Definition,
    Dotted,
    Extra,
    Library,
    Module,
    Symbol,
    parse_module,
)
from ms_port.transpiler.bundle.references import Reference
from ms_port.transpiler.errors import RuleError
from ms_port.transpiler.rulebook.support_index import SUPPORT, support_exports


@dataclass(frozen=True)
class Namespace:
    """A module itself."""

    path: Dotted


Target = Symbol | Library | Namespace
Replacements = Mapping[str, str | Sequence[str]]


@dataclass(frozen=True)
class Use:
    """What a reference stands for, and how many of its parts it takes to say so."""

    reference: Reference
    length: int
    target: Target


class Sources:
    """`replacements` maps a module to a variant, as `{"random.sampling": "random.like_torch"}`.

    The variant's public definitions stand in for those of the same names, everywhere but in the
    variant itself, which may therefore build on the originals. Of several variants of one module,
    each builds in this way on those before it.
    """

    def __init__(self, replacements: Replacements | None = None, root: Path = SUPPORT) -> None:
        self.root = root
        self.generated: dict[Dotted, Module] = {}
        self.extras_taken: set[Extra] = set()
        pairs = (replacements or {}).items()
        self._variants = {
            _path(old): [_path(each) for each in ([new] if isinstance(new, str) else new)]
            for old, new in pairs
        }
        self._uses: dict[Definition, list[Use]] = {}
        for path in (*self._variants, *chain(*self._variants.values())):
            if not self.exists(path):
                raise RuleError(f"the support package has no module {'.'.join(path)}")

    def exists(self, path: Dotted) -> bool:
        return path in self.generated or path in _files_under(self.root)

    def module(self, path: Dotted) -> Module:
        return self.generated.get(path) or _parsed(path, _files_under(self.root)[path])

    def paths(self) -> Iterator[Dotted]:
        return iter(_files_under(self.root))

    def definitions(self, symbol: Symbol) -> list[Definition]:
        return self.module(symbol.module).definitions[symbol.name]

    def find(self, path: Dotted, name: str, asker: Dotted = ()) -> Target | None:
        """What `from path import name` gives."""
        if not path and (exporter := support_exports(self.root).get(name)):
            path = tuple(exporter.split("."))
        if not self.exists(path):
            return None
        for variant in reversed(list(takewhile(asker.__ne__, self._variants.get(path, ())))):
            if name in self.module(variant).definitions and name[0] != "_":
                return Symbol(variant, name)
        module = self.module(path)
        if name in module.definitions:
            return Symbol(path, name)
        imported = module.imports.get(name)
        if imported and imported != Symbol(path, name):
            return self._follow(imported, asker)
        return Namespace((*path, name)) if self.exists((*path, name)) else None

    def members(self, path: Dotted) -> list[str]:
        """All that a namespace offers."""
        module = self.module(path)
        public = (name for name in module.definitions if not name.startswith("_"))
        return sorted({*(module.listed or ()), *public})

    def is_namespace(self, path: Dotted) -> bool:
        """Whether ports reach into this module by its name."""
        if not self.exists(path):
            return False
        if len(path) == 1:
            return not self.module(path).is_package or self.module(path).listed is not None
        above, name = path[:-1], path[-1]
        is_listed = self.is_namespace(above) and name in (self.module(above).listed or ())
        return is_listed and self.find(above, name) == Namespace(path)

    def subject_of(self, path: Dotted) -> Dotted:
        """The file of a bundle that this module's definitions belong in."""
        return path if len(path) == 1 or self.is_namespace(path) else self.subject_of(path[:-1])

    def uses(self, definition: Definition) -> list[Use]:
        if definition not in self._uses:
            found = (self._use(definition, reference) for reference in definition.references)
            self._uses[definition] = list(filter(None, found))
        spans = [extra.span for extra in self.left_out(definition)]
        uses = self._uses[definition]
        return [use for use in uses if not any(a <= use.reference.start < b for a, b in spans)]

    def left_out(self, definition: Definition) -> list[Extra]:
        return [extra for extra in definition.extras if extra not in self.extras_taken]

    def _use(self, definition: Definition, reference: Reference) -> Use | None:
        module, name = definition.module, reference.parts[0]
        target: Target | None
        if name in definition.imports:
            target = self._follow(definition.imports[name], module.path)
        elif name in definition.names:
            target = Symbol(module.path, name)
        elif name in module.definitions or name in module.imports:
            target = self.find(module.path, name, module.path)
        elif hasattr(builtins, name) and not name.startswith("__"):
            target = Library("builtins", name)
        elif name.startswith("__") or module.path in self.generated:
            return None  # a slip in one rule should fail only the call that meets it
        else:
            target = None
        length = 1
        while isinstance(target, Namespace) and length < len(reference.parts):
            target = self.find(target.path, reference.parts[length], module.path)
            length += 1
        if target is None or (isinstance(target, Namespace) and not self.is_namespace(target.path)):
            problem = "is a module that is used as a value" if target else "is not defined"
            place = f"support/{'/'.join(module.path)}.py:{definition.node.lineno}"
            raise RuleError(f"{place}: {'.'.join(reference.parts[:length])} {problem}")
        return Use(reference, length, target)

    def _follow(self, imported: Symbol | Library, asker: Dotted) -> Target | None:
        if isinstance(imported, Library):
            return imported
        return self.find(imported.module, imported.name, asker)


@cache
def _files_under(root: Path) -> dict[Dotted, Path]:
    files = {path.relative_to(root).with_suffix("").parts: path for path in root.rglob("*.py")}
    return {
        parts[:-1] if parts[-1] == "__init__" else parts: path
        for parts, path in sorted(files.items())
    }


@cache
def _parsed(path: Dotted, file: Path) -> Module:
    return parse_module(path, file.read_bytes(), is_package=file.stem == "__init__")


def _path(module: str) -> Dotted:
    return tuple(module.split("."))
