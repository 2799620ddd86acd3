"""Converts the libraries that a project stands on.

Each is converted by itself, for any caller, so that the result serves every project.
"""

from __future__ import annotations

import zlib
from collections.abc import Collection, Mapping
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ms_port.transpiler.bundle.uses import WHOLE_PACKAGE, names_used
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.findings import FILE_FAILURES, Finding
from ms_port.transpiler.index.cache import fingerprint
from ms_port.transpiler.index.project import Project
from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.libraries.choosing import Chooser
from ms_port.transpiler.libraries.installed import Library, canonical
from ms_port.transpiler.libraries.interface import (
    Interface,
    interface_of,
    visible_summaries,
    words_of,
)
from ms_port.transpiler.libraries.store import Store, key_of
from ms_port.transpiler.pipeline.failures import without_culprits
from ms_port.transpiler.pipeline.library_source import LibrarySource
from ms_port.transpiler.pipeline.one_file import summarise_file
from ms_port.transpiler.pipeline.stages import Progress, context_of, port_files
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.loading import is_about_a_library
from ms_port.transpiler.source.python_file import Source
from ms_port.transpiler.workers import map_files


@dataclass(frozen=True)
class PortedLibrary:
    """Paths are from `folder`, which it was imported from."""

    name: str
    version: str  # empty if it has no metadata
    folder: Path
    files: Mapping[str, bytes]  # its modules, converted
    data: Mapping[str, Path]  # data files, licences and metadata, which are copied
    findings: list[Finding]
    warnings: list[str]  # about the library as a whole
    support_names: set[str]
    packages_needed: list[str]

    @property
    def label(self) -> str:
        return f"{self.name} {self.version}".strip()


@dataclass
class Libraries:
    chooser: Chooser
    store: Store
    jobs: int | None
    debug: bool
    report: Progress

    def __post_init__(self) -> None:
        self.sources: dict[str, LibrarySource] = {}
        self.interfaces: dict[str, Interface] = {}
        self._summaries: dict[str, dict[str, Summary]] = {}

    def choose(self, taken: Collection[str], own: Collection[str]) -> None:
        """`taken` are the names that the project takes from outside, and `own` its top modules."""
        pending = list(self.chooser.named())
        if clash := next((library.name for library in pending if library.name in own), None):
            raise PortError(f"the project has its own {clash}, so leave out `--with {clash}`")
        pending += self.chooser.imported(taken)
        for library in pending:
            if library.name not in self.sources and library.name not in own:
                source = LibrarySource(library, self.chooser.options.rule_files)
                self.sources[library.name] = source
                interface = self.interfaces[library.name] = self._interface(source)
                pending += self.chooser.required(library, interface.imported)
                pending += self.chooser.imported(interface.imported, source.knowledge.without)

    def seen_by(self, summaries: Collection[Summary], names: Collection[str]) -> dict[str, Summary]:
        """What code with these summaries sees of the named libraries."""
        interfaces = [self.interfaces[name] for name in names]
        return visible_summaries(interfaces, words_of(summaries)) if names else {}

    def left_out(self, taken: Collection[str]) -> dict[str, str]:
        """The libraries behind these names that need torch and are not converted, with remedies."""
        names = self.chooser.needing_torch(n for n in taken if n.split(".")[0] not in self.sources)
        return {name: self.chooser.remedy(name) for name in names}

    @property
    def place_tensors(self) -> bool:
        return any(interface.places_tensors for interface in self.interfaces.values())

    def port(self, book: Rulebook) -> list[PortedLibrary]:
        """`book` has the variants that the project and all its libraries need together."""
        return [self._ported(source, book) for _, source in sorted(self.sources.items())]

    @cached_property
    def _converter(self) -> str:
        options = self.chooser.options
        rule_files = [path for path in options.rule_files if not is_about_a_library(path)]
        return key_of([fingerprint(rule_files), options.variants])

    def _slot(self, library: Library, *more: object) -> str:
        options = self.chooser.options
        place = (__file__, library.path, options.rule_files, options.variants)
        return f"{library.name}-{key_of([*place, *more])}"

    def _summarised(self, source: LibrarySource) -> dict[str, Summary]:
        name, tree = source.library.name, source.tree
        if name not in self._summaries:
            found = self._summaries[name] = {}
            made = map_files(summarise_file, (tree, self.chooser.book), tree.sources, self.jobs)
            for path, summary in zip(tree.sources, made):
                found[path] = summary
                self.report(len(found), 4 * len(tree.sources))
        return self._summaries[name]

    def _interface(self, source: LibrarySource) -> Interface:
        name, book = source.library.name, self.chooser.book
        slot, key = self._slot(source.library), key_of([self._converter, source.key])
        if stored := self.store.get(slot, key):
            return Interface(*stored)
        ready = source.knowledge.ready_for_graphs
        interface, _ = without_culprits(
            lambda summaries: interface_of(name, Project("", summaries, book, [""], True), ready),
            self._summarised(source),
            self.debug,
        )
        self.store.put(slot, key, astuple(interface))
        return interface

    def _ported(self, source: LibrarySource, book: Rulebook) -> PortedLibrary:
        library, devices = source.library, sorted(self.chooser.options.devices)
        taken = self.interfaces[library.name].imported
        others = sorted({name.partition(".")[0] for name in taken} & self.sources.keys())
        left_out = self.left_out(taken)
        keys = [source.key, *(self.sources[name].key for name in others)]
        slot = self._slot(library, devices, book is self.chooser.book)
        key = key_of([self._converter, left_out, *keys])
        if not (stored := self.store.get(slot, key)):
            stored = self._convert(source, others, left_out, book)
            self.store.put(slot, key, stored)
        findings = [Finding(*fields) for fields in stored["findings"]]
        return PortedLibrary(
            library.name,
            library.version,
            library.path.parent,
            {path: zlib.decompress(content) for path, content in stored["files"].items()},
            source.data,
            findings,
            _warnings(source, stored["unapplied"], findings),
            stored["support_names"],
            self._packages_needed(library),
        )

    def _convert(
        self, source: LibrarySource, others: list[str], left_out: dict[str, str], book: Rulebook
    ) -> dict[str, Any]:
        tree, own, chooser = source.tree, self._summarised(source), self.chooser
        summaries = own | self.seen_by(own.values(), others)
        context, culprits = context_of(tree, summaries, book, chooser.options, self.debug)
        context = replace(context, torch_libraries=left_out, harmless=source.harmless)
        files, findings, names, count = {}, list[Finding](), set[str](), len(tree.sources)
        for file in port_files(tree, context, culprits, tree.sources, self.jobs, self.debug):
            files[file.path] = zlib.compress(file.content, 1)
            findings += map(source.as_installed, file.findings)
            names |= file.support_names
            if file.path in tree.patched:
                names |= names_used(Source(file.content).tree) - {WHOLE_PACKAGE}
            self.report(count + 3 * len(files), 4 * count)
        del self._summaries[source.library.name]
        return {
            "files": files,
            "findings": [astuple(finding) for finding in findings],
            "support_names": names,
            "unapplied": source.unapplied_patches,
        }

    def _packages_needed(self, library: Library) -> list[str]:
        distributions = (source.library.distribution for source in self.sources.values())
        converted = {canonical(each.name) for each in distributions if each}
        return [
            name
            for name in (library.distribution.requires if library.distribution else ())
            if canonical(name) not in converted and not self.chooser.book.covers(canonical(name))
        ]


def _warnings(source: LibrarySource, unapplied: list[str], findings: list[Finding]) -> list[str]:
    library, knowledge, found = source.library, source.knowledge, []
    if not knowledge.covers(library.version):
        which = f"not {library.version}" if library.version else "and this copy has no version"
        found.append(
            f"ms-port knows {library.name} {' or '.join(knowledge.versions)}, {which}; "
            "compare the port's results with PyTorch's"
        )
    if unapplied:
        found.append(f"these patches do not fit {library.label}: {', '.join(unapplied)}")
    return found + [str(finding) for finding in findings if finding.code in FILE_FAILURES]
