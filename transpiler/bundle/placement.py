"""Gives each definition its file and its place there, so that no imports run in a circle."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from ms_port.transpiler.bundle.definitions import Definition, Dotted, Module, Symbol
from ms_port.transpiler.bundle.selection import ADAPTERS, Selection
from ms_port.transpiler.bundle.sources import Namespace, Sources, Target
from ms_port.transpiler.errors import RuleError

# Where two subjects need each other, the one that comes first takes in what it needs of the other.
# Subjects that are not named here come after these. A checkpoint may refer to what is in these
# files, so nothing that reads or writes belongs among them: see support/checkpoints/objects.py.
_FIRST = ("core", "tensors", "math", "random", "training", "init", "nn")

_Needs = dict[tuple[Dotted, Dotted], list[tuple[Dotted, Target]]]


class Placement:
    def __init__(self, selection: Selection) -> None:
        self.selection, self.sources = selection, selection.sources
        self._files = {d: self.sources.subject_of(d.module.path) for d in selection.definitions}
        self._reads = {
            definition: list(dict.fromkeys(use.target for use in self.sources.uses(definition)))
            for definition in sorted(self._files, key=_position)
        }
        for depth in range(1, max(map(len, [*self._files.values(), *selection.namespaces])) + 1):
            while self._break_cycle(depth):
                pass

    def file_of(self, target: Symbol | Namespace) -> Dotted:
        if isinstance(target, Namespace):
            return target.path
        return self._files[self.sources.definitions(target)[0]]

    def files(self) -> dict[Dotted, list[Definition]]:
        files: dict[Dotted, list[Definition]] = {path: [] for path in self.selection.namespaces}
        for definition in _in_running_order(self.sources, self._reads):
            files.setdefault(self._files[definition], []).append(definition)
        return files

    def _break_cycle(self, depth: int) -> bool:
        """Importing `optim` imports all that is under it, so each level is untangled in turn."""
        needs, graph = self._needs(depth), TopologicalSorter[Dotted]()
        for user, used in sorted(needs):
            graph.add(used, user)
            if len(used) > len(user):  # a module is imported after its package has been
                graph.add(user, used)
        try:
            graph.prepare()
        except CycleError as error:
            rising = (pair for pair in pairwise(error.args[1]) if _rank(pair[0]) < _rank(pair[1]))
            for file, target in needs[min(rising, key=lambda pair: (len(needs[pair]), pair))]:
                self._move(target, file)
            return True
        return False

    def _needs(self, depth: int) -> _Needs:
        """What each file, or each package of this depth, takes from each other beside it."""
        wanted = [(self._files[d], target) for d in self._reads for target in self._reads[d]]
        file_of = cache(self.file_of)
        for path, members in sorted(self.selection.namespaces.items()):
            wanted += [(path, t) for _, t in sorted(members.items()) if isinstance(t, Symbol)]
        needs: _Needs = defaultdict(list)
        for file, target in wanted:
            if file and isinstance(target, Symbol | Namespace):
                user, used = file[:depth], file_of(target)[:depth]
                if user != used and user[: depth - 1] == used[: depth - 1]:
                    needs[user, used].append((file, target))
        return needs

    def _move(self, target: Target, file: Dotted) -> None:
        if not isinstance(target, Symbol):
            raise RuleError(f"support/{'/'.join(file)} uses as a value a namespace that needs it")
        for definition in self.sources.definitions(target):
            if self._files[definition] != file:
                self._files[definition] = file
                for tied in self._tied_to(definition):
                    self._move(tied, file)

    def _tied_to(self, definition: Definition) -> Iterator[Symbol]:
        """A variable that functions rebind stays in one file with all who use it."""
        module = definition.module
        yield from (Symbol(module.path, name) for name in definition.names)
        for variable in (Symbol(module.path, name) for name in sorted(module.rebound)):
            if variable in self._reads[definition]:
                users = (other for other in self._reads if variable in self._reads[other])
                yield from (Symbol(user.module.path, user.names[0]) for user in users)


def _rank(file: Dotted) -> tuple[int, bool, Dotted]:
    return _FIRST.index(file[0]) if file[0] in _FIRST else len(_FIRST), file == ADAPTERS, file


def _position(definition: Definition) -> tuple[Dotted, int]:
    return definition.module.path, definition.start


def _in_running_order(sources: Sources, reads: dict[Definition, list[Target]]) -> list[Definition]:
    """Module by module, each after those that it uses, and within one as they were written."""
    by_module = defaultdict(list)
    for definition in reads:
        by_module[definition.module].append(definition)
    seen: set[Module | Definition] = set()
    ordered: list[Definition] = []

    def add_module(module: Module) -> None:
        if module not in seen:
            seen.add(module)
            targets = (target for definition in by_module[module] for target in reads[definition])
            for path in sorted({t.module for t in targets if isinstance(t, Symbol)}):
                add_module(sources.module(path))
            for definition in by_module[module]:
                add(definition)

    def add(definition: Definition) -> None:
        """Modules may use each other, through a variant or an import inside a function."""
        if definition not in seen:
            seen.add(definition)
            for needed in _needed_on_import(sources, definition):
                add(needed)
            ordered.append(definition)

    for module in list(by_module):
        add_module(module)
    return ordered


def _needed_on_import(sources: Sources, definition: Definition) -> Iterator[Definition]:
    for use in sources.uses(definition):
        if use.reference.on_import and isinstance(use.target, Symbol):
            for needed in sources.definitions(use.target):
                if needed.module is not definition.module or needed.start < definition.start:
                    yield needed
