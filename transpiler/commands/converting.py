"""`ms-port convert` and `ms-port sync`. Each returns the exit status."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from ms_port.transpiler import output
from ms_port.transpiler.checking.problems import Selection
from ms_port.transpiler.checking.scope import is_left_out
from ms_port.transpiler.checking.sync import sync, tracked_tree
from ms_port.transpiler.commands.port_folders import SYNC_FOLDER, configured_output
from ms_port.transpiler.commands.run import Run, remark, say, write_report
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.output.in_place import finish_interrupted
from ms_port.transpiler.output.parts import find_part
from ms_port.transpiler.output.plan import Policy
from ms_port.transpiler.output.planning import is_covered
from ms_port.transpiler.output.updating import update_port
from ms_port.transpiler.pipeline.conversion import Conversion
from ms_port.transpiler.report import terminal
from ms_port.transpiler.report.port_changes import port_summary, sync_summary
from ms_port.transpiler.settings import Settings, find_settings
from ms_port.transpiler.source.files import (
    Tree,
    common_root,
    find_files,
    shown,
)
from ms_port.transpiler.wording import count_of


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
        write_report(result, Selection(), port, report, run, remark if diff else say)
    return 1 if result.failures or has_conflicts else 0


def keep_in_step(run: Run, out: Path | None) -> int:
    settings = find_settings(run.paths)
    paths = run.paths or settings.source or [settings.folder or Path()]
    out = out or configured_output(paths, settings)
    if out is None:
        out = output.default_output(paths).resolve()
        out = out if out.is_relative_to(Path.cwd()) else Path(SYNC_FOLDER)
    result = run.convert(tracked_tree(paths, out, settings), settings, cache=True)
    outcome, folder = sync(result, out, run.paths), shown(out.resolve())
    say(*sync_summary(result, shown(result.tree.root), folder, outcome))
    return 1 if outcome.changes or result.failures else 0


def _print_diff(
    run: Run, paths: Sequence[Path], settings: Settings, report: Path | None
) -> Conversion:
    result = run.convert(_find(paths, [report], settings), settings)
    sys.stdout.buffer.writelines(output.unified_diff(result))
    sys.stdout.buffer.flush()
    remark(*terminal.summary(result, shown(result.tree.root), None))
    return result


def _convert_in_place(
    run: Run, paths: Sequence[Path], settings: Settings, report: Path | None, force: bool
) -> Conversion:
    if left := finish_interrupted(common_root(paths)):
        say(f"Finished an interrupted run, which had {count_of(left, 'file')} to go.")
    result = run.convert(_find(paths, [report], settings), settings)
    output.write_in_place(result, force)
    source = shown(result.tree.root)
    say(*terminal.summary(result, source, source))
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
    say(*terminal.summary(result, source, shown(out.resolve())))
    say(*port_summary(outcome, source, shown(port.resolve())))
    return result, outcome, port


def _find(paths: Sequence[Path], outputs: Sequence[Path | None], settings: Settings) -> Tree:
    return find_files(paths, list(filter(None, outputs)), partial(is_left_out, settings))
