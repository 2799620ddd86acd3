"""What each command does once its options are read. Each returns the exit status."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ms_port.transpiler import output
from ms_port.transpiler.checking.baseline import Comparison, compare, update_baseline
from ms_port.transpiler.checking.problems import Selection, problems_of
from ms_port.transpiler.checking.scope import belongs, find_scope, is_left_out
from ms_port.transpiler.checking.sync import sync, tracked_tree
from ms_port.transpiler.commands.port_folders import SYNC_FOLDER, configured_output, existing_port
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.index.cache import SummaryCache, cache_folder
from ms_port.transpiler.output.in_place import finish_interrupted
from ms_port.transpiler.output.parts import find_part
from ms_port.transpiler.output.plan import Policy
from ms_port.transpiler.output.planning import is_covered
from ms_port.transpiler.output.updating import update_port
from ms_port.transpiler.pipeline.conversion import Conversion, convert_tree
from ms_port.transpiler.pipeline.stages import Progress
from ms_port.transpiler.report import terminal
from ms_port.transpiler.report.formats import FORMATS, formatted
from ms_port.transpiler.settings import Settings, find_settings, parse_codes
from ms_port.transpiler.source.files import (
    Tree,
    can_be_checked,
    common_root,
    find_files,
    shown,
)
from ms_port.transpiler.wording import count_of


@dataclass(frozen=True)
class Run:
    """The options that every converting command takes."""

    paths: Sequence[Path]
    mode: str | None
    devices: Sequence[str]
    chosen: Mapping[str, Any]  # the other fields of `Options`
    jobs: int | None
    debug: bool
    progress: Progress | None = None

    def convert(
        self,
        tree: Tree,
        settings: Settings,
        only: Sequence[str] | None = None,
        cache: bool = False,
        only_findings: bool = False,
        keep_libraries: bool = True,
    ) -> Conversion:
        options = settings.options(self.mode, self.devices, **self.chosen)
        rules = (options.rule_files, options.variants)
        return convert_tree(
            tree,
            options,
            only=only,
            cache=SummaryCache(cache_folder(), tree.root, *rules) if cache else None,
            only_findings=only_findings,
            keep_libraries=keep_libraries,
            jobs=self.jobs,
            progress=self.progress,
            debug=self.debug,
        )


def convert(
    run: Run,
    out: Path | None,
    in_place: bool,
    diff: bool,
    report: Path | None,
    force: bool = False,
    merge: bool = False,
    link: Sequence[Path] = (),
) -> int:
    settings, has_conflicts = find_settings(run.paths), False
    paths = run.paths or settings.source
    if not paths:
        raise PortError("name the files or folders to convert, or set `source` in [tool.ms-port]")
    port = None
    if diff:
        result = _print_diff(run, paths, settings, report)
    elif in_place:
        result = _convert_in_place(run, paths, settings, report, force)
    else:
        out = out or configured_output(paths, settings) or output.default_output(paths)
        policy = partial(Policy, force=force, merge=merge, linkable=[*settings.link, *link])
        result, outcome, port = _convert_into(out, run, paths, settings, report, policy)
        has_conflicts = merge and bool(outcome.conflicts)
    if report:
        _write_report(result, Selection(), port, report, run, _remark if diff else _say)
    return 1 if result.failures or has_conflicts else 0


def check(
    run: Run,
    *,
    output_format: str,
    select: Sequence[str],
    ignore: Sequence[str],
    baseline: Path | None,
    update: bool,
    report: Path | None,
    force_exclude: bool,
    no_cache: bool,
) -> int:
    # A hook names any file of the repository, so the settings are those where it runs.
    settings = find_settings([] if force_exclude else run.paths)
    selection, baseline = _selection(settings, select, ignore), baseline or settings.baseline
    if update and not baseline:
        raise PortError("--update-baseline needs --baseline FILE, or `baseline` in [tool.ms-port]")
    paths = run.paths or settings.source or [settings.folder or Path()]
    if force_exclude:
        paths = [p for p in paths if belongs(settings, p) and can_be_checked(p)]
        if not paths:
            sys.stdout.write(FORMATS[output_format]([]))
            return 0
    tree, chosen = find_scope(paths, settings)
    result = run.convert(
        tree, settings, chosen, not no_cache, not report, keep_libraries=not no_cache
    )
    problems = problems_of(result, selection)
    if baseline and update:
        update_baseline(baseline, problems, [tree.root / path for path in chosen], selection)
    new, unreached = compare(baseline, problems) if baseline else Comparison(problems)
    sys.stdout.write(formatted(output_format, new, result.libraries))
    sys.stdout.flush()
    if unreached:
        _remark(*terminal.unreached_by_baseline(unreached))
    files = len(result.files or result.other_files)
    _remark(*terminal.library_summary(result.libraries), *filter(None, [result.book.caveat]))
    _remark(terminal.check_summary(files, len(new), len(problems) - len(new) - unreached))
    if report:
        port = existing_port(tree.root, paths, settings)
        _write_report(result, selection, port, report, run, _remark)
    return 1 if new else 0


def keep_in_step(run: Run, out: Path | None) -> int:
    settings = find_settings(run.paths)
    paths = run.paths or settings.source or [settings.folder or Path()]
    out = out or configured_output(paths, settings)
    if out is None:
        out = output.default_output(paths).resolve()
        out = out if out.is_relative_to(Path.cwd()) else Path(SYNC_FOLDER)
    result = run.convert(tracked_tree(paths, out, settings), settings, cache=True)
    outcome, folder = sync(result, out, run.paths), shown(out.resolve())
    _say(*terminal.sync_summary(result, shown(result.tree.root), folder, outcome))
    return 1 if outcome.changes or result.failures else 0


def _print_diff(
    run: Run, paths: Sequence[Path], settings: Settings, report: Path | None
) -> Conversion:
    result = run.convert(_find(paths, [report], settings), settings)
    sys.stdout.buffer.writelines(output.unified_diff(result))
    sys.stdout.buffer.flush()
    _remark(*terminal.summary(result, shown(result.tree.root), None))
    return result


def _convert_in_place(
    run: Run, paths: Sequence[Path], settings: Settings, report: Path | None, force: bool
) -> Conversion:
    if left := finish_interrupted(common_root(paths)):
        _say(f"Finished an interrupted run, which had {count_of(left, 'file')} to go.")
    result = run.convert(_find(paths, [report], settings), settings)
    output.write_in_place(result, force)
    source = shown(result.tree.root)
    _say(*terminal.summary(result, source, source))
    return result


def _convert_into(
    out: Path,
    run: Run,
    paths: Sequence[Path],
    settings: Settings,
    report: Path | None,
    policy_for: Callable[..., Policy],
) -> tuple[Conversion, output.Outcome, Path]:
    port, project, part = find_part(paths, out) or (out, paths, [])
    result = run.convert(_find(project, [port, report], settings), settings, part or None)
    policy = policy_for(partial(is_covered, result.tree, paths), part=part)
    outcome, source = update_port(result, port, policy), shown(result.tree.root)
    _say(*terminal.summary(result, source, shown(out.resolve())))
    _say(*terminal.port_summary(outcome, source, shown(port.resolve())))
    return result, outcome, port


def _selection(settings: Settings, select: Sequence[str], ignore: Sequence[str]) -> Selection:
    """A code that the command line selects is no longer ignored by the settings."""
    selected = parse_codes(select)
    ignored = (*(code for code in settings.ignore if code not in selected), *parse_codes(ignore))
    return Selection(selected or settings.select, ignored)


def _find(paths: Sequence[Path], outputs: Sequence[Path | None], settings: Settings) -> Tree:
    return find_files(paths, list(filter(None, outputs)), partial(is_left_out, settings))


def _write_report(
    conversion: Conversion,
    selection: Selection,
    port: Path | None,
    path: Path,
    run: Run,
    say: Callable[[str], None],
) -> None:
    from ms_port.transpiler.report.page import render  # Jinja2 and Pygments are slow to import

    output.write_file(
        path, render(conversion, selection, run.jobs, port=port).encode(errors="replace")
    )
    say(f"The report is in {path}.")


def _say(*lines: str) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)


def _remark(*lines: str) -> None:
    sys.stderr.writelines(f"{line}\n" for line in lines)
