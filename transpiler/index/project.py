"""All that the summaries of a project's files tell together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ms_port.transpiler.index.classes import Classes
from ms_port.transpiler.index.modules import Modules
from ms_port.transpiler.index.resolver import Resolver, split_name
from ms_port.transpiler.index.summary import FunctionSummary, Summary
from ms_port.transpiler.index.usage import Usage
from ms_port.transpiler.rulebook.book import Rulebook


class Project:
    def __init__(
        self,
        root_name: str,
        summaries: Mapping[str, Summary],
        book: Rulebook,
        import_roots: Sequence[str] = (),
        is_library: bool = False,
    ) -> None:
        """`summaries` are by path."""
        self.book, self.is_library = book, is_library
        self.modules = Modules(root_name, summaries, book.names, import_roots)
        self.summaries, self.paths = self.modules.summaries, self.modules.paths
        uses_torch = any(any(map(book.covers, s.imported_modules)) for s in summaries.values())
        self.names = Resolver(self.modules, book, self._class_member)
        self.classes: Classes = Classes(self.names, uses_torch)
        self.usage = Usage(self.names, self.classes, uses_torch, is_library)

    def function(self, name: str) -> FunctionSummary | None:
        module, inner = split_name(name)
        summary = self.summaries.get(module) if ":" in name and inner else None
        return summary.functions.get(inner) if summary else None

    def _class_member(self, cls: str, name: str) -> str | None:
        # A base may be spelled through a class, so names and classes each need the other.
        return self.classes.member(cls, name)
