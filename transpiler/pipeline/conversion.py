"""The whole conversion: files in, ported files and findings out. It writes nothing."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from ms_port.transpiler.analysis.context import Context
from ms_port.transpiler.analysis.training.choice import plan_training
from ms_port.transpiler.analysis.training.plan import TapeReason, TrainingPlan
from ms_port.transpiler.bundle.package import names_provided, select, write_package
from ms_port.transpiler.bundle.selection import Selection
from ms_port.transpiler.findings import FILE_FAILURES, Finding
from ms_port.transpiler.index.cache import SummaryCache
from ms_port.transpiler.index.ignored_modules import imported_but_ignored
from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.options import Options
from ms_port.transpiler.pipeline.failures import without_culprits
from ms_port.transpiler.pipeline.one_file import copied, port_file, read_file, summarise_file
from ms_port.transpiler.pipeline.one_notebook import PortedNotebook
from ms_port.transpiler.rewrite.passes import PortedFile
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.loading import load_with_user_rules
from ms_port.transpiler.source.file_kinds import is_notebook
from ms_port.transpiler.source.files import Tree, find_files, join_path, under
from ms_port.transpiler.source.limits import allow_deep_recursion
from ms_port.transpiler.source.notebook import Notebook, python_of
from ms_port.transpiler.source.other_files import findings_on_other_files
from ms_port.transpiler.workers import map_files

StrPath = str | os.PathLike[str]
Progress = Callable[[int, int], None]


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

    @property
    def support_names(self) -> set[str]:
        return {name for file in self.files for name in file.support_names}

    @cached_property
    def support(self) -> dict[str, bytes]:
        """The support package's files, by path from the root."""
        return self.support_for(self.tree.root)

    def support_for(self, folder: Path) -> dict[str, bytes]:
        """The same, keeping what files that were ported into `folder` earlier rely on."""
        names = self.support_names
        earlier = names_provided(folder / self.support_path) if names else set()
        package = write_package(self.select_support(names | earlier))
        return {join_path(self.support_path, path): data for path, data in package.items()}

    def select_support(self, names: Collection[str]) -> Selection:
        """What a support package with these names holds, for this conversion's options."""
        return select(self.book, names, self.book.support_replacements)

    @property
    def packages_needed(self) -> list[str]:
        """What the port imports that neither its source did nor MindSpore brings."""
        used = {name for file in self.files for name in file.converted}
        needs = self.book.names.packages_needed
        return sorted({needs[name] for name in used & needs.keys()})

    @property
    def findings(self) -> list[Finding]:
        return [finding for file in self.files + self.other_files for finding in file.findings]

    @property
    def failures(self) -> list[Finding]:
        """The findings for files that could not be converted at all."""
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
    jobs: int | None = None,
    progress: Progress | None = None,
    debug: bool = False,
) -> Conversion:
    """With `only`, the whole tree is still the project, but just those paths are ported.

    With `only_findings`, the ports do not keep the line breaks inside calls, which needs libcst.
    """
    allow_deep_recursion()
    book = load_with_user_rules(options.rule_files, options.variants)
    named = [""] if only is None else only
    report = progress or (lambda done, total: None)
    tree, summaries = _summarise_tree(tree, book, named, cache, jobs, report)
    context, culprits = without_culprits(
        partial(_context, tree, book, options, debug), summaries, debug
    )
    context = replace(context, is_read=not only_findings)
    sources = under(tree.sources, named)
    ported = {path: copied(read_file(tree, path), bug) for path, bug in culprits.items()}
    rest = [path for path in sources if path not in culprits]
    for done, file in enumerate(map_files(port_file, (tree, context, debug), rest, jobs), 1):
        ported[file.path] = file
        report(len(summaries) + done, len(summaries) + len(rest))
    others = [
        PortedFile(path, text, text, findings)
        for path, text, findings in findings_on_other_files(tree, named)
    ]
    tapes = {key: _in_file(tree, reason) for key, reason in context.training.tapes.items()}
    files, training = [ported[path] for path in sources], replace(context.training, tapes=tapes)
    return Conversion(tree, options, files, context.layout.support_path, training, book, others)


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


def _context(
    tree: Tree, book: Rulebook, options: Options, debug: bool, summaries: Mapping[str, Summary]
) -> Context:
    context = Context.of(tree, summaries, book, options)
    # Asked for now, so that a bug in them is met here and not again in every file.
    _ = context.project.classes.descendants, context.calls.in_models, context.calls.mutated
    training = plan_training(context, lambda path: python_of(path, read_file(tree, path)), debug)
    return replace(context, training=training)


def _in_file(tree: Tree, reason: TapeReason) -> TapeReason:
    """The stages count lines in a notebook's Python text."""
    if not is_notebook(reason.path):
        return reason
    notebook = Notebook(read_file(tree, reason.path))
    place = notebook.place(reason.line)
    text = f"{reason.text} (cell {place.cell.number}, line {place.line})"
    return TapeReason(reason.path, notebook.position(place)[0], text)
