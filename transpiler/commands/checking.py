"""`ms-port check`. As a hook it must start fast, so it imports nothing that writes a port."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

from ms_port.transpiler.checking.baseline import Comparison, compare, update_baseline
from ms_port.transpiler.checking.problems import Selection, problems_of
from ms_port.transpiler.checking.scope import belongs, find_scope
from ms_port.transpiler.commands.run import Run, remark, write_report
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.report import terminal
from ms_port.transpiler.report.formats import FORMATS, formatted
from ms_port.transpiler.settings import Settings, find_settings, parse_codes
from ms_port.transpiler.source.files import (
    can_be_checked,
)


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
        remark(*terminal.unreached_by_baseline(unreached))
    files = len(result.files or result.other_files)
    remark(*terminal.library_summary(result.libraries), *filter(None, [result.book.caveat]))
    remark(terminal.check_summary(files, len(new), len(problems) - len(new) - unreached))
    if report:
        from ms_port.transpiler.commands.port_folders import existing_port

        port = existing_port(tree.root, paths, settings)
        write_report(result, selection, port, report, run, remark)
    return 1 if new else 0


def _selection(settings: Settings, select: Sequence[str], ignore: Sequence[str]) -> Selection:
    """A code that the command line selects is no longer ignored by the settings."""
    selected = parse_codes(select)
    ignored = (*(code for code in settings.ignore if code not in selected), *parse_codes(ignore))
    return Selection(selected or settings.select, ignored)
