"""The whole conversion: files in, ported files and findings out. It writes nothing."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from ms_port.transpiler.analysis.context import Context
from ms_port.transpiler.analysis.inference import analyse
from ms_port.transpiler.analysis.training.choice import plan_training
from ms_port.transpiler.analysis.training.plan import TrainingPlan
from ms_port.transpiler.errors import PortError, SourceError
from ms_port.transpiler.findings import FILE_FAILURES, Finding
from ms_port.transpiler.options import Options
from ms_port.transpiler.project.cache import SummaryCache
from ms_port.transpiler.project.files import Tree, find_files, join_path, module_key
from ms_port.transpiler.project.source import Source
from ms_port.transpiler.project.summarise import summarise
from ms_port.transpiler.project.summary import Summary
from ms_port.transpiler.rewrite.bundle import build_support, names_provided
from ms_port.transpiler.rewrite.passes import PortedFile, rewrite
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.rulebook.loading import load_with_user_rules
from ms_port.transpiler.workers import map_files

StrPath = str | os.PathLike[str]
Progress = Callable[[int, int], None]

_RECURSION_LIMIT = 5000  # generated code holds sums of hundreds of terms


@dataclass(frozen=True)
class Conversion:
    tree: Tree
    options: Options
    files: list[PortedFile]
    support_path: str  # where the support package goes, from the root
    training: TrainingPlan
    book: Rulebook

    @cached_property
    def support(self) -> dict[str, bytes]:
        """The support package's files, by path from the root."""
        return self.support_for(self.tree.root)

    def support_for(self, folder: Path) -> dict[str, bytes]:
        """The same, keeping what files that were ported into `folder` earlier rely on."""
        names = {name for file in self.files for name in file.support_names}
        earlier = names_provided(folder / self.support_path) if names else set()
        package = build_support(self.book, names | earlier)
        return {join_path(self.support_path, path): data for path, data in package.items()}

    @property
    def findings(self) -> list[Finding]:
        return [finding for file in self.files for finding in file.findings]

    @property
    def failures(self) -> list[Finding]:
        """The findings for files that could not be converted at all."""
        return [finding for finding in self.findings if finding.code in FILE_FAILURES]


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
    jobs: int | None = None,
    progress: Progress | None = None,
    debug: bool = False,
) -> Conversion:
    """With `only`, the whole tree is still the project, but just those of its files are ported."""
    book = load_with_user_rules(options.rule_files)
    sources, report = tree.sources if only is None else only, progress or (lambda done, total: None)
    total = len(tree.sources) + len(sources)
    summaries = _summaries(tree, cache, jobs, lambda done: report(done, total))
    context = Context(tree, summaries, book, options)
    context.training = plan_training(context, partial(_read, tree.root), debug)
    files: list[PortedFile] = []
    for file in map_files(_port, (tree.root, context, debug), sources, jobs):
        files.append(file)
        report(len(summaries) + len(files), total)
    return Conversion(tree, options, files, context.layout.support_path, context.training, book)


def _summaries(
    tree: Tree, cache: SummaryCache | None, jobs: int | None, report: Callable[[int], None]
) -> dict[str, Summary]:
    found = {}
    for path in tree.sources:
        if cache and (summary := cache.get(path, _read(tree.root, path))):
            found[path] = summary
    missing = [path for path in tree.sources if path not in found]
    for path, summary in zip(missing, map_files(_summarise, tree.root, missing, jobs)):
        found[path] = summary
        report(len(found))
    if cache:
        cache.save(found)
    return {path: found[path] for path in tree.sources}


def _read(root: Path, path: str) -> bytes:
    try:
        return (root / path).read_bytes()
    except OSError as error:
        raise PortError(f"{root / path}: {error.strerror}") from None


def _summarise(root: Path, path: str) -> Summary:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    try:
        return summarise(Source(_read(root, path)).tree)
    except (SourceError, RecursionError):
        return Summary()  # reported when the file's turn comes


def _port(shared: tuple[Path, Context, bool], path: str) -> PortedFile:
    root, context, debug = shared
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    data = _read(root, path)
    try:
        source = Source(data)
    except SourceError as error:
        message = f"this file cannot be read as Python: {error}"
        return _copied(path, data, error.line, "MP601", message, "correct it and convert again")
    try:
        ported = rewrite(analyse(context, source, module_key(path)), data)
        if ported.changed:
            Source(ported.content)  # a port always parses
        return ported
    except Exception as error:
        if debug:
            raise
        cause = traceback.format_exception_only(error)[-1].strip()
        message = f"ms-port failed on this file ({cause})"
        return _copied(
            path, data, 1, "MP602", message, "please report it, with the output of --debug"
        )


def _copied(path: str, data: bytes, line: int, code: str, message: str, remedy: str) -> PortedFile:
    return PortedFile(path, data, data, [Finding(path, line, 1, code, message, remedy)])
