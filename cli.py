"""The `ms-port` command: read options, call the library, print."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from ms_port.transpiler import conversion, output
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.options import DEVICES, MODES, Options
from ms_port.transpiler.project.files import common_root
from ms_port.transpiler.report.terminal import summary

_BAR_STEPS = 1000


class CannotRun(click.ClickException):
    exit_code = 2


@click.group()
@click.version_option(package_name="ms-port")
def main() -> None:
    """Convert PyTorch source to MindSpore source that computes the same numbers."""


@main.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for the port.  [default: the input's name with _ms added]",
)
@click.option("--in-place", is_flag=True, help="Overwrite the input files.")
@click.option("--diff", is_flag=True, help="Print the changes and write nothing.")
@click.option(
    "--mode",
    type=click.Choice(MODES, case_sensitive=False),
    default="graph",
    show_default=True,
    help="graph makes the port valid in both modes; pynative skips what only GRAPH mode needs.",
)
@click.option(
    "--device",
    "devices",
    type=click.Choice(DEVICES, case_sensitive=False),
    multiple=True,
    help="Warn of this device's limitations; may be repeated.  [default: all three]",
)
@click.option("--jobs", type=click.IntRange(min=1), help="Processes to use.  [default: all cores]")
@click.option("--debug", is_flag=True, help="Show a traceback if ms-port itself fails.")
def convert(
    paths: tuple[Path, ...],
    out: Path | None,
    in_place: bool,
    diff: bool,
    mode: str,
    devices: tuple[str, ...],
    jobs: int | None,
    debug: bool,
) -> None:
    """Convert the files and folders in PATHS, as one project.

    Your code is never imported or run. Whatever needs a person gets a `# ms-port:` comment.
    The exit status is 0 when done, 1 if a file could not be converted, and 2 if nothing could.
    """
    if (out is not None) + in_place + diff > 1:
        raise click.UsageError("choose one of --out, --in-place and --diff")
    root = common_root(paths)
    if not (in_place or diff):
        out = out or output.default_output(paths)
    try:
        with _progress_bar() as progress:
            result = conversion.convert(
                paths,
                Options(mode, devices or DEVICES),
                exclude=[out] if out else [],
                jobs=jobs,
                progress=progress,
                debug=debug,
            )
        if out:
            output.write_tree(result, out)
        elif in_place:
            output.write_in_place(result)
        else:
            sys.stdout.buffer.writelines(output.unified_diff(result))
            sys.stdout.buffer.flush()
    except PortError as error:
        raise CannotRun(str(error)) from None
    destination = None if diff else f"{_shown(out or root)}{os.sep}"
    for line in summary(result, _shown(root), destination):
        click.echo(line, err=diff)
    sys.exit(1 if result.failures else 0)


def _shown(path: Path) -> Path:
    path = path.resolve()
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


@contextmanager
def _progress_bar() -> Iterator[conversion.Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    with click.progressbar(length=_BAR_STEPS, label="Converting", file=sys.stderr) as bar:
        yield lambda done, total: bar.update(done * _BAR_STEPS // total - bar.pos)
