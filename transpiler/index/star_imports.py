"""Which `import *` can supply a name. A package may have hundreds, so asking each is too slow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from ms_port.transpiler.index.summary import Summary

_ANY_NAME = "*"


class StarImports:
    def __init__(
        self,
        summaries: Mapping[str, Summary],
        folders: Collection[str],
        resolve: Callable[[str, str], str],
        is_covered: Callable[[str], bool],
    ) -> None:
        self._summaries, self._resolve, self._is_covered = summaries, resolve, is_covered
        self._submodules: defaultdict[str, set[str]] = defaultdict(set)
        for key in (*summaries, *folders):
            package, _, name = key.rpartition("/")
            self._submodules[package].add(name)
        self._sources: dict[str, list[str]] = {}
        self._names: dict[str, set[str]] = {}

    def sources(self, module: str) -> list[str]:
        if module not in self._sources:
            self._sources[module] = []  # resolving one may lead back here
            stars = self._summaries[module].stars
            self._sources[module] = [self._resolve(module, star) for star in stars]
        return self._sources[module]

    def offering(self, module: str, name: str) -> list[str]:
        """The sources of the module's star imports that may have the name, the last one first."""
        wanted = (name, _ANY_NAME)
        return [s for s in self.sources(module)[::-1] if not self._names_in(s).isdisjoint(wanted)]

    def _names_in(self, source: str) -> set[str]:
        if source not in self._names:
            names: set[str] = set()
            seen, pending = {source}, [source]
            while pending:
                current = pending.pop()
                module = current.removesuffix(":")
                if self._is_covered(current):
                    names.add(_ANY_NAME)
                elif current.endswith(":") and (s := self._summaries.get(module)):
                    names.update(s.variables, s.classes, s.functions, s.imports, s.aliases)
                    names |= self._submodules[module]
                    pending += set(self.sources(module)) - seen
                    seen.update(pending)
            self._names[source] = names
        return self._names[source]
