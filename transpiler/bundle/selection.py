"""Turns the dotted names that a port uses into the namespaces and definitions that it needs."""

from __future__ import annotations

from collections.abc import Iterator

from ms_port.transpiler.bundle.definitions import Definition, Dotted, Extra, Symbol
from ms_port.transpiler.bundle.sources import Namespace, Sources, Target

ADAPTERS = ("adapters",)
# Earlier ports had a file for each module, and code that was kept may import from those.
_EARLIER_FOLDERS = {"functions", "layers", "checkpoint_files"}
_EARLIER_MODULES = {"cell", "naming", "overwriting", "placeholders", "checkpoint_names"}


class Selection:
    def __init__(self, sources: Sources, oldest_mindspore: str | None = None) -> None:
        self.sources, self.oldest_mindspore = sources, oldest_mindspore
        self.namespaces: dict[Dotted, dict[str, Target]] = {(): {}}
        self.definitions: dict[Definition, None] = {}
        self._names: set[str] = set()  # that those definitions bind
        self._waiting: list[tuple[Definition, Extra]] = []
        self._whole: set[Dotted] = set()

    def add(self, name: str) -> None:
        """`Cell`, `optim.Adam`, or all of `optim`. What the package lacks is passed over."""
        path: Dotted = ()
        source: Dotted | None = ()  # the module that `path` shows, if it shows a single one
        parts = name.split(".")
        for count, part in enumerate(parts, 1):
            target = self._member(path, source, part, is_last=count == len(parts))
            if not isinstance(target, Namespace):
                if target:
                    self._offer(path, part, target)
                    return
                if part.startswith("__"):  # such as `__dict__`
                    break
                return
            self._offer(path, part, Namespace((*path, part)))
            is_single = target.path != (*path, part) or self.sources.is_namespace(target.path)
            path, source = (*path, part), target.path if is_single else None
        self._add_whole(path, source)

    def offered(self) -> list[str]:
        """The dotted names that the package will provide."""
        return sorted(
            ".".join((*path, name))
            for path, members in self.namespaces.items()
            for name, target in members.items()
            if not isinstance(target, Namespace)
        )

    def symbols(self) -> set[Symbol]:
        return {Symbol(each.module.path, name) for each in self.definitions for name in each.names}

    def _member(
        self, path: Dotted, source: Dotted | None, name: str, is_last: bool
    ) -> Target | None:
        sources, inner = self.sources, Namespace((*path, name))
        if source is not None:
            found = sources.find(source, name)
            if path:
                return found
            is_earlier = name in _EARLIER_FOLDERS or name in _EARLIER_MODULES
            return found or self._adapter(name) or (inner if is_earlier else None)
        is_earlier = len(path) == 1 and path[0] in _EARLIER_FOLDERS
        if is_earlier or (sources.exists(inner.path) and not is_last):
            return inner
        for module in self._modules_behind(path):
            if name in sources.module(module).definitions:
                return sources.find(module, name)
        return inner if sources.exists(inner.path) else sources.find((), name)

    def _adapter(self, name: str) -> Target | None:
        written = self.sources.generated.get(ADAPTERS)
        return Symbol(ADAPTERS, name) if written and name in written.definitions else None

    def _modules_behind(self, path: Dotted) -> list[Dotted]:
        """Those of a subject, or those that an earlier port's module may have become."""
        paths = list(self.sources.paths())
        under = [module for module in paths if module[: len(path)] == path]
        return under or [module for module in paths if module[-1:] == path[-1:]]

    def _add_whole(self, path: Dotted, source: Dotted | None) -> None:
        if path and path not in self._whole:
            self._whole.add(path)
            for module in self._modules_behind(path) if source is None else [source]:
                for name in self.sources.members(module):
                    self.add(".".join((*path, name)))

    def _offer(self, path: Dotted, name: str, target: Target) -> None:
        self.namespaces[path][name] = target
        if isinstance(target, Namespace):
            self.namespaces.setdefault(target.path, {})
            return
        pending: list[Target] = [target]
        while pending:
            pending += self._needs(pending.pop())
            pending = pending or list(self._needs_of_extras())

    def _needs_of_extras(self) -> Iterator[Target]:
        for definition, extra in [pair for pair in self._waiting if pair[1].triggers & self._names]:
            self._waiting.remove((definition, extra))
            self.sources.extras_taken.add(extra)
            yield from (use.target for use in self.sources.uses(definition))

    def _needs(self, target: Target) -> Iterator[Target]:
        if isinstance(target, Namespace):
            self.add(".".join(target.path))
        for definition in self.sources.definitions(target) if isinstance(target, Symbol) else ():
            if definition not in self.definitions:
                self.definitions[definition] = None
                self._names.update(definition.names)
                self._waiting += [(definition, extra) for extra in definition.extras]
                yield from (use.target for use in self.sources.uses(definition))
