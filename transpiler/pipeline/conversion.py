"""The whole conversion: files in, ported files and findings out. It writes nothing."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ms_port.transpiler.analysis.training.plan import TapeReason, TrainingPlan
from ms_port.transpiler.findings import FILE_FAILURES, Finding
from ms_port.transpiler.index.cache import SummaryCache, cache_folder
from ms_port.transpiler.index.ignored_modules import imported_but_ignored
from ms_port.transpiler.index.libraries import names_taken
from ms_port.transpiler.index.modules import Modules
from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.libraries.choosing import Chooser
from ms_port.transpiler.libraries.installed import canonical
from ms_port.transpiler.libraries.store import Store
from ms_port.transpiler.options import Options
from ms_port.transpiler.pipeline.libraries import Libraries, PortedLibrary
from ms_port.transpiler.pipeline.one_file import read_file, summarise_file
from ms_port.transpiler.pipeline.one_notebook import PortedNotebook
from ms_port.transpiler.pipeline.stages import Progress, context_of, port_files
from ms_port.transpiler.rewrite.passes import PortedFile
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.loading import load_with_user_rules
from ms_port.transpiler.source.file_kinds import is_notebook
from ms_port.transpiler.source.files import Tree, find_files, folder_of, join_path, under
from ms_port.transpiler.source.limits import allow_deep_recursion
from ms_port.transpiler.source.notebook import Notebook
from ms_port.transpiler.source.other_files import findings_on_other_files
from ms_port.transpiler.workers import map_files

if TYPE_CHECKING:
    from ms_port.transpiler.bundle.selection import Selection

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Conversion:
    tree: Tree
    options: Options
    files: list[PortedFile]
    support_path: str  # where the support package goes, from the root
    training: TrainingPlan
    book: Rulebook
    # What is not converted but has findings, such as requirements.txt. Never written from here.
    other_files: list[PortedFile] = field(default_factory=list)
    libraries: list[PortedLibrary] = field(default_factory=list)  # their findings stay with them

    @property
    def support_names(self) -> set[str]:
        of_libraries = (library.support_names for library in self.libraries)
        return {name for file in self.files for name in file.support_names}.union(*of_libraries)

    @property
    def library_folder(self) -> str:
        """Where the libraries go, from the root."""
        return folder_of(self.support_path)

    @cached_property
    def support(self) -> dict[str, bytes]:
        """The support package's files, by path from the root."""
        return self.support_for(self.tree.root)

    def support_for(self, folder: Path) -> dict[str, bytes]:
        """The same, keeping what files that were ported into `folder` earlier rely on."""
        from ms_port.transpiler.bundle.package import names_provided, write_package

        names = self.support_names
        earlier = names_provided(folder / self.support_path) if names else set()
        package = write_package(self.select_support(names | earlier))
        return {join_path(self.support_path, path): data for path, data in package.items()}

    def select_support(self, names: Collection[str]) -> Selection:
        """What a support package with these names holds, for this conversion's options."""
        from ms_port.transpiler.bundle.package import select  # a check bundles nothing

        return select(self.book, names, self.book.support_replacements)

    @property
    def packages_needed(self) -> list[str]:
        """What the port imports that neither its source did nor MindSpore brings."""
        used = {name for file in self.files for name in file.converted}
        needs = self.book.names.packages_needed
        of_libraries = (library.packages_needed for library in self.libraries)
        needed = {needs[name] for name in used & needs.keys()}.union(*of_libraries)
        return sorted({canonical(name): name for name in sorted(needed, reverse=True)}.values())

    @property
    def findings(self) -> list[Finding]:
        return [finding for file in self.files + self.other_files for finding in file.findings]

    @property
    def failures(self) -> list[Finding]:
        """The findings for files, or statements, that could not be converted at all."""
        return [finding for finding in self.findings if finding.code in FILE_FAILURES]

    def as_shown(self) -> Conversion:
        """For reading, not writing: all with findings is in `files`, and notebooks are Python."""
        files = [file.listing if isinstance(file, PortedNotebook) else file for file in self.files]
        return replace(self, files=files + self.other_files, other_files=[])


def convert(
    paths: StrPath | Sequence[StrPath],
    options: Options | None = None,
    *,
    exclude: Collection[StrPath] = (),
    jobs: int | None = None,
    progress: Progress | None = None,
    debug: bool = False,
) -> Conversion:
    """Convert files and folders as one project.

    `progress(done, total)` is called as the work advances. With `debug`, a bug in the converter
    raises instead of becoming a finding.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    tree = find_files([Path(path) for path in listed], [Path(path) for path in exclude])
    return convert_tree(tree, options or Options(), jobs=jobs, progress=progress, debug=debug)


def convert_tree(
    tree: Tree,
    options: Options,
    *,
    only: Sequence[str] | None = None,
    cache: SummaryCache | None = None,
    only_findings: bool = False,
    keep_libraries: bool = True,
    jobs: int | None = None,
    progress: Progress | None = None,
    debug: bool = False,
) -> Conversion:
    """With `only`, the whole tree is still the project, but just those paths are ported.

    With `only_findings`, the ports do not keep the line breaks inside calls, which needs libcst.
    Without `keep_libraries`, converted libraries are neither read from the cache nor put there.
    """
    allow_deep_recursion()
    book = load_with_user_rules(options.rule_files, options.variants)
    named = [""] if only is None else only
    report = progress or (lambda done, total: None)
    tree, summaries = _summarise_tree(tree, book, named, cache, jobs, report)
    store = Store(cache_folder() / "libraries" if keep_libraries else None)
    libraries = Libraries(Chooser(options, book), store, jobs, debug, report)
    taken, own = _imports_of(tree, summaries, book)
    libraries.choose(taken, own)
    visible = summaries | libraries.seen_by(summaries.values(), libraries.sources)
    # The project's own files follow devices only if they may run where a library has set one.
    places_tensors = any(summary.places_tensors for summary in visible.values())
    own_book = _placing(book, options) if places_tensors else book
    book = _placing(book, options) if libraries.place_tensors and not places_tensors else own_book
    ported_libraries = libraries.port(book)
    context, culprits = context_of(tree, visible, own_book, options, debug)
    context = replace(context, is_read=not only_findings, torch_libraries=libraries.left_out(taken))
    sources, files = under(tree.sources, named), []
    for file in port_files(tree, context, culprits, sources, jobs, debug):
        files.append(file)
        report(len(summaries) + len(files), len(summaries) + len(sources))
    others = [
        PortedFile(path, text, text, findings)
        for path, text, findings in findings_on_other_files(tree, named)
    ]
    tapes = {key: _in_file(tree, reason) for key, reason in context.training.tapes.items()}
    training, support_path = replace(context.training, tapes=tapes), context.layout.support_path
    return Conversion(tree, options, files, support_path, training, book, others, ported_libraries)


def _placing(book: Rulebook, options: Options) -> Rulebook:
    return load_with_user_rules(options.rule_files, (*options.variants, book.names.placing_variant))


def _summarise_tree(
    tree: Tree,
    book: Rulebook,
    named: Sequence[str],
    cache: SummaryCache | None,
    jobs: int | None,
    report: Progress,
) -> tuple[Tree, dict[str, Summary]]:
    """The tree grows by the ignored modules that its files import."""
    found: dict[str, Summary] = {}
    while new := [path for path in tree.sources if path not in found]:
        total = len(tree.sources) + len(under(tree.sources, named))
        for path in new:
            if cache and (summary := cache.get(path, read_file(tree, path))):
                found[path] = summary
        missing = [path for path in new if path not in found]
        for path, summary in zip(missing, map_files(summarise_file, (tree, book), missing, jobs)):
            found[path] = summary
            report(len(found), total)
        if imported := imported_but_ignored(tree, {path: found[path] for path in new}, book.names):
            tree = tree.opened(imported)
    if cache:
        cache.save(found)
    return tree, {path: found[path] for path in tree.sources}


def _imports_of(
    tree: Tree, summaries: Mapping[str, Summary], book: Rulebook
) -> tuple[set[str], set[str]]:
    """The dotted names that the project takes from outside, and its own top modules."""
    modules = Modules(tree.root.name, summaries, book.names, tree.import_roots)
    taken, own = set(), set()
    for module, summary in modules.summaries.items():
        firsts = {name.partition(".")[0] for name in summary.imported_modules} - {""}
        inside = {first for first in firsts if modules.import_start(module, first) is not None}
        own |= inside
        outside = firsts - inside
        taken |= {name for name in names_taken(summary) if name.partition(".")[0] in outside}
    return taken, own


def _in_file(tree: Tree, reason: TapeReason) -> TapeReason:
    """The stages count lines in a notebook's Python text."""
    if not is_notebook(reason.path):
        return reason
    notebook = Notebook(read_file(tree, reason.path))
    place = notebook.place(reason.line)
    text = f"{reason.text} (cell {place.cell.number}, line {place.line})"
    return TapeReason(reason.path, notebook.position(place)[0], text)
