"""The steps that a project and a library both go through."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ms_port.transpiler.analysis.context import Context
from ms_port.transpiler.analysis.training.choice import plan_training
from ms_port.transpiler.findings import Finding
from ms_port.transpiler.index.summary import Summary
from ms_port.transpiler.options import Options
from ms_port.transpiler.pipeline.failures import without_culprits
from ms_port.transpiler.pipeline.one_file import copied, port_file, read_file
from ms_port.transpiler.rewrite.passes import PortedFile
from ms_port.transpiler.rulebook.book import Rulebook
from ms_port.transpiler.source.files import Tree
from ms_port.transpiler.source.notebook import python_of
from ms_port.transpiler.workers import map_files

Progress = Callable[[int, int], None]


def context_of(
    tree: Tree, summaries: Mapping[str, Summary], book: Rulebook, options: Options, debug: bool
) -> tuple[Context, dict[str, Finding]]:
    """With the findings of the files that had to be taken as empty."""
    return without_culprits(partial(_context, tree, book, options, debug), summaries, debug)


def _context(
    tree: Tree, book: Rulebook, options: Options, debug: bool, summaries: Mapping[str, Summary]
) -> Context:
    context = Context.of(tree, summaries, book, options)
    # Asked for now, so that a bug in them is met here and not again in every file.
    _ = context.project.classes.descendants, context.calls.in_models, context.calls.mutated
    training = plan_training(context, lambda path: python_of(path, read_file(tree, path)), debug)
    return replace(context, training=training)


def port_files(
    tree: Tree,
    context: Context,
    culprits: Mapping[str, Finding],
    paths: Sequence[str],
    jobs: int | None,
    debug: bool,
) -> Iterator[PortedFile]:
    rest = [path for path in paths if path not in culprits]
    ported = map_files(port_file, (tree, context, debug), rest, jobs)
    for path in paths:
        yield copied(read_file(tree, path), culprits[path]) if path in culprits else next(ported)
    next(ported, None)  # ends the workers
