"""What the converting commands share."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ms_port.transpiler.atomic import write_file
from ms_port.transpiler.checking.problems import Selection
from ms_port.transpiler.index.cache import SummaryCache, cache_folder
from ms_port.transpiler.pipeline.conversion import Conversion, convert_tree
from ms_port.transpiler.pipeline.stages import Progress
from ms_port.transpiler.settings import Settings
from ms_port.transpiler.source.files import (
    Tree,
)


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


def write_report(
    conversion: Conversion,
    selection: Selection,
    port: Path | None,
    path: Path,
    run: Run,
    tell: Callable[[str], None],
) -> None:
    from ms_port.transpiler.report.page import render  # Jinja2 and Pygments are slow to import

    write_file(path, render(conversion, selection, run.jobs, port=port).encode(errors="replace"))
    tell(f"The report is in {path}.")


def say(*lines: str) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)


def remark(*lines: str) -> None:
    sys.stderr.writelines(f"{line}\n" for line in lines)
