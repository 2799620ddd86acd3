"""The `ms-port` command: read options and call the library."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from ms_port.transpiler import commands
from ms_port.transpiler.commands import Run
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.options import DEVICES, MODES
from ms_port.transpiler.report import explaining
from ms_port.transpiler.report.formats import FORMATS
from ms_port.transpiler.report.terminal import progress_line
from ms_port.transpiler.rulebook.loading import load_with_user_rules
from ms_port.transpiler.settings import find_settings

_FILE = click.Path(dir_okay=False, path_type=Path)
_out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for the port.  [default: the input's name with _ms added]",
)


def _not_source(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """`--report a.py b.py`, with the report's name forgotten, must not overwrite a.py."""
    if path and path.suffix == ".py":
        raise click.BadParameter(f"{path} is a Python file; give a name such as report.html")
    return path


_report = click.option(
    "--report", type=_FILE, callback=_not_source, help="Write an HTML report to this file."
)


_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


class CannotRun(click.ClickException):
    exit_code = 2


def _guarded(command: Callable[..., int]) -> Callable[..., None]:
    """Adds `--debug`, exits with the command's status, and turns a failure into a message."""

    @click.option("--debug", is_flag=True, help="Show a traceback if ms-port itself fails.")
    @wraps(command)
    def wrapper(debug: bool, **options: Any) -> None:
        try:
            status = command(**options)
            sys.stdout.flush()
        except (click.ClickException, click.Abort):
            raise
        except PortError as error:
            raise CannotRun(str(error)) from None
        except BrokenPipeError:
            # Python flushes once more as it exits, and would complain of the same pipe.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            status = _PIPE_CLOSED
        except KeyboardInterrupt:
            if debug:
                raise
            click.echo("\nInterrupted.", err=True)
            status = _INTERRUPTED
        except Exception as error:
            if debug:
                raise
            raise CannotRun(
                f"ms-port itself failed ({type(error).__name__}: {error}).\n"
                "Run the command again with --debug, and report the traceback that it prints."
            ) from None
        sys.exit(status)

    return wrapper


@click.group()
@click.version_option(package_name="ms-port")
def main() -> None:
    """Convert PyTorch source to MindSpore source that computes the same numbers.

    Defaults come from [tool.ms-port] in the nearest pyproject.toml.
    """
    # The project's index lives to the end of a run, so looking for garbage in it is wasted time.
    gc.set_threshold(1_000_000, 10, 10)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _converting(command: Callable[..., int]) -> Callable[..., None]:
    """Adds the options that make a `Run`, and exits with the command's status."""

    @click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
    @click.option(
        "--mode",
        type=click.Choice(MODES, case_sensitive=False),
        help="graph makes the port valid in both modes; pynative skips what only GRAPH mode needs."
        "  [default: graph]",
    )
    @click.option(
        "--device",
        "devices",
        type=click.Choice(DEVICES, case_sensitive=False),
        multiple=True,
        help="Warn of this device's limitations; may be repeated.  [default: all three]",
    )
    @click.option("--jobs", type=click.IntRange(1), help="Processes to use.  [default: all cores]")
    @_guarded
    @wraps(command)
    def wrapper(**options: Any) -> int:
        shared = {name: options.pop(name) for name in ("paths", "mode", "devices", "jobs")}
        debug = click.get_current_context().params["debug"]
        run = Run(**shared, debug=debug, progress=progress_line if sys.stderr.isatty() else None)
        return command(run, **options)

    return wrapper


@main.command()
@_converting
@_out
@click.option("--in-place", is_flag=True, help="Overwrite the input files.")
@click.option("--diff", is_flag=True, help="Print the changes and write nothing.")
@click.option(
    "--force",
    is_flag=True,
    help="Overwrite files that were edited, or that ms-port did not write or git cannot restore.",
)
@_report
def convert(
    run: Run, out: Path | None, in_place: bool, diff: bool, force: bool, report: Path | None
) -> int:
    """Convert the files and folders in PATHS, as one project.

    Your code is never imported or run. Whatever needs a person gets a `# ms-port:` comment.
    The exit status is 0 when done, 1 if a file could not be converted, and 2 if nothing could.
    """
    if (out is not None) + in_place + diff > 1:
        raise click.UsageError("choose one of --out, --in-place and --diff")
    return commands.convert(run, out, in_place, diff, report, force=force)


@main.command()
@_converting
@click.option("--format", "output_format", type=click.Choice(list(FORMATS)), default="text")
@click.option(
    "--select", multiple=True, metavar="CODES", help="Report only these, as in MP1,MP301."
)
@click.option("--ignore", multiple=True, metavar="CODES", help="Do not report these.")
@click.option("--baseline", type=_FILE, help="Report only findings that are not in this file.")
@click.option("--update-baseline", "update", is_flag=True, help="Accept the present findings.")
@_report
@click.option("--force-exclude", is_flag=True, help="Skip named files that the settings leave out.")
@click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
def check(run: Run, **options: Any) -> int:
    """List what a port of PATHS would leave to a person, and write no source.

    A file is checked as part of the project around it. The exit status is 0 if there is nothing
    to report, 1 if there is, and 2 if the check could not run.
    """
    return commands.check(run, **options)


@main.command()
@_converting
@_out
def sync(run: Run, out: Path | None) -> int:
    """Bring a port in step with the files that git tracks.

    This is the ms-port-convert hook. It overwrites edits to the port, and removes the ports of
    deleted files. The exit status is 1 if it changed anything or a file could not be converted.
    """
    return commands.keep_in_step(run, out)


@main.command()
@click.argument("checkpoint", type=click.Path(exists=True, path_type=Path))
@click.option("--out", type=_FILE, help="The file to write.  [default: beside the checkpoint]")
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["safetensors", "ckpt"]),
    help="[default: what --out ends in, or safetensors]",
)
@click.option("--key", metavar="PATH", help="Where the weights are in a nested checkpoint.")
@click.option("--dtype", type=click.Choice(["keep", "float32"]), default="keep", show_default=True)
@click.option("--force", is_flag=True, help="Overwrite the output file.")
@_guarded
def weights(checkpoint: Path, **options: Any) -> int:
    """Convert a PyTorch CHECKPOINT to a file that MindSpore loads into the ported model.

    It needs no torch, runs nothing from the checkpoint, and lists whatever it leaves out.
    """
    from ms_port.transpiler.weights.command import run

    return run(checkpoint, **options)


@main.command()
@click.argument("subject", required=False)
@click.option("--markdown", is_flag=True, help="Print every code as a Markdown page.")
@_guarded
def explain(subject: str | None, markdown: bool) -> int:
    """Explain a finding code or a torch name.

    SUBJECT is, for example, MP301, torch.cat, F.gelu or Tensor.view. Without it, list the codes.
    """
    if subject is None:
        click.echo(explaining.markdown() if markdown else explaining.code_list())
    else:
        click.echo(explaining.explain(subject, load_with_user_rules(find_settings([]).rules)))
    return 0
