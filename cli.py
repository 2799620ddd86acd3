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

from ms_port.transpiler.commands import checking
from ms_port.transpiler.commands.run import Run
from ms_port.transpiler.errors import PortError
from ms_port.transpiler.options import DEVICES, LIBRARY_OPTIONS, MODES, VARIANT_OPTIONS
from ms_port.transpiler.report import explaining
from ms_port.transpiler.report.formats import FORMATS
from ms_port.transpiler.report.terminal import progress_line
from ms_port.transpiler.rulebook.loading import load_with_user_rules
from ms_port.transpiler.settings import find_settings
from ms_port.transpiler.source.file_kinds import SOURCE_SUFFIXES, is_report

_FILE = click.Path(dir_okay=False, path_type=Path)
_out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Folder for the port.  [default: the input's name with _ms added]",
)


def _replaceable(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """`--report best.pt src`, with the report's name forgotten, must not overwrite best.pt."""
    if path and path.name.endswith(SOURCE_SUFFIXES):
        raise click.BadParameter(f"{path} is a Python file; give a name such as report.html")
    if path and path.is_file() and path.stat().st_size and not is_report(path):
        raise click.BadParameter(
            f"{path} exists and is not a report of ms-port's; choose another name"
        )
    return path


_report = click.option(
    "--report", type=_FILE, callback=_replaceable, help="Write an HTML report to this file."
)


_jobs = click.option(
    "--jobs", type=click.IntRange(1), help="Processes to use.  [default: all cores]"
)
_KEY_HELP = "Dotted path of the weights in the checkpoint, such as ema or state_dict.generator."
_DEVICE_TARGETS = {"cpu": "CPU", "gpu": "GPU", "ascend": "Ascend"}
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
    @click.option(
        "--target",
        type=click.Choice(VARIANT_OPTIONS["target"], case_sensitive=False),
        help="portable runs on any device. ascend writes mindspore.mint and fused kernels, for an"
        " NPU alone; it has been checked on a CPU, and has not run on an NPU.  [default: portable]",
    )
    @click.option(
        "--random",
        type=click.Choice(VARIANT_OPTIONS["random"], case_sensitive=False),
        help="pytorch makes a seeded port draw the numbers that PyTorch draws on a CPU; mindspore"
        " draws on the device, which is faster.  [default: mindspore]",
    )
    @click.option(
        "--with",
        "libraries",
        metavar="NAME",
        multiple=True,
        help="Convert this installed library too; may be repeated. `all` takes every library that"
        " the project imports, directly or not, and that needs torch.",
    )
    @click.option(
        "--python",
        metavar="PYTHON",
        help="The interpreter whose libraries are read.  [default: the active environment's]",
    )
    @click.option(
        "--library-path",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        multiple=True,
        help="Look for libraries in this folder first; may be repeated.",
    )
    @_jobs
    @_guarded
    @wraps(command)
    def wrapper(**options: Any) -> int:
        shared = {name: options.pop(name) for name in ("paths", "mode", "devices", "jobs")}
        shared["chosen"] = {
            name: options.pop(name) for name in (*VARIANT_OPTIONS, *LIBRARY_OPTIONS)
        }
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
    help="Overwrite files that were edited or that ms-port did not write; with --in-place, files"
    " that git could not restore.",
)
@click.option(
    "--merge",
    is_flag=True,
    help="Bring changes into the files of the port that were edited, by a three-way merge.",
)
@click.option(
    "--link",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="Link to large data here instead of copying it, so that the port can change the original;"
    " may be repeated.",
)
@_report
def convert(
    run: Run,
    out: Path | None,
    in_place: bool,
    diff: bool,
    force: bool,
    merge: bool,
    link: tuple[Path, ...],
    report: Path | None,
) -> int:
    """Convert the files and folders in PATHS, as one project.

    Your code is never imported or run. Whatever needs a person gets a `# ms-port:` comment.
    The exit status is 0 when done, 1 if a file could not be converted or a merge has conflicts,
    and 2 if nothing could be done.
    """
    if (out is not None) + in_place + diff > 1:
        raise click.UsageError("choose one of --out, --in-place and --diff")
    if in_place and run.chosen["libraries"]:
        raise click.UsageError("--with does not go with --in-place")
    if merge and (force or in_place or diff):
        raise click.UsageError("--merge does not go with --force, --in-place or --diff")
    from ms_port.transpiler.commands import converting

    return converting.convert(run, out, in_place, diff, report, force, merge, link)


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
    return checking.check(run, **options)


@main.command()
@_converting
@_out
def sync(run: Run, out: Path | None) -> int:
    """Bring a port in step with the files that git tracks.

    This is the ms-port-convert hook. It overwrites edits to the port, after saving a copy under
    .git, and removes the ports of deleted files. The exit status is 1 if it changed anything or a
    file could not be converted.
    """
    from ms_port.transpiler.commands import converting

    return converting.keep_in_step(run, out)


@main.command()
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--run",
    "command",
    metavar="COMMAND",
    help='A whole program, as in "train.py --epochs 1", or its name in the settings.',
)
@click.option(
    "--steps",
    type=click.IntRange(1, 100_000),
    help="With --run: how many of the optimizers' steps to compare.  [default: 20]",
)
@click.option(
    "--model",
    metavar="MODULE:EXPRESSION",
    help='As in "models.resnet:ResNet18()", or the name of a model in the settings.',
)
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="[NAME=]SPEC",
    help="One for each argument: 2x3x32x32, 2x16:int64:0..100 (0 to 99), 2x16:bool, a value such"
    " as 0.5, a .npy or .npz file, or a function as in inputs.py:make().",
)
@click.option(
    "--port",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The port's folder.  [default: where convert writes, or else a temporary port]",
)
@click.option(
    "--port-model", metavar="MODULE:EXPRESSION", help="If the port builds its model differently."
)
@click.option(
    "--checkpoint",
    type=click.Path(exists=True, path_type=Path),
    help="Weights for both sides.  [default: random]",
)
@click.option("--key", metavar="PATH", help=_KEY_HELP)
@click.option("--inference", is_flag=True, help="Compare only the outputs in eval mode.")
@click.option(
    "--tolerance",
    type=click.FloatRange(0, 1, min_open=True),
    help="The relative error that outputs are always allowed.  [default: 5e-5]",
)
@click.option(
    "--mode",
    "modes",
    type=click.Choice(MODES, case_sensitive=False),
    multiple=True,
    help="Run the port in this mode.  [default: both]",
)
@click.option(
    "--device",
    type=click.Choice(DEVICES, case_sensitive=False),
    default="cpu",
    show_default=True,
    help="Where the port runs.",
)
@click.option("--record", type=_FILE, help="Run only PyTorch, and save what it computes.")
@click.option(
    "--replay",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Run only the port, against a recording.",
)
@click.option("--torch-python", metavar="PYTHON", help="The interpreter that has PyTorch.")
@click.option("--mindspore-python", metavar="PYTHON", help="The interpreter that has MindSpore.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=600,
    show_default=True,
    help="Seconds for each run of a side.",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**31),
    default=0,
    show_default=True,
    help="For the random weights and inputs, and for a program that sets no seed.",
)
@click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text")
@_report
@_jobs
@_guarded
def verify(**options: Any) -> int:
    """Run a program or a model of the source in PATHS and its port, and find where they differ.

    This command RUNS YOUR CODE, the source and the port. Both get the same weights and random
    numbers. --run compares each training step of a program; --model compares one model's outputs,
    gradients and buffers. The exit status is 0 if they match, 1 if they differ or the port
    crashes, and 2 if they could not be compared.
    """
    from ms_port.transpiler.commands.verifying import Request, run
    from ms_port.transpiler.verify.bench import Conditions
    from ms_port.transpiler.verify.choosing import Choice

    def take(*names: str) -> dict[str, Any]:
        return {name: options.pop(name) for name in names}

    given = take("inputs", "port_model", "checkpoint", "key", "tolerance", "inference", "steps")
    given = {name: value for name, value in given.items() if value}
    if options["command"] is not None and (
        options["model"] or given.keys() - {"tolerance", "steps"}
    ):
        raise click.UsageError(
            "a program has its own models, inputs and weights; --run does not go with --model, "
            "--input, --port-model, --checkpoint, --key or --inference"
        )
    if options["model"] and "steps" in given:
        raise click.UsageError("--steps goes with --run, not with --model")
    if options["record"] and (
        options["replay"] or options["report"] or options["output_format"] == "json"
    ):
        raise click.UsageError(
            "--record compares nothing; give --replay, --report and --format later"
        )
    if options["replay"] and given.keys() - {"port_model", "tolerance", "steps"}:
        raise click.UsageError(
            "a recording holds its own inputs and weights; "
            "give --input, --checkpoint and --inference with --record"
        )
    conditions = Conditions(
        device=_DEVICE_TARGETS[options.pop("device")],
        debug=click.get_current_context().params["debug"],
        **take("modes", "timeout", "seed", "torch_python", "mindspore_python"),
    )
    choice = Choice(options.pop("model"), given, options.pop("command"))
    return run(Request(**options, choice=choice, conditions=conditions))


@main.command()
@click.argument("checkpoint", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--out",
    type=_FILE,
    help="The file to write.  [default: NAME_ms.safetensors beside the checkpoint]",
)
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["safetensors", "ckpt"]),
    help="[default: what --out ends in, or safetensors]",
)
@click.option("--key", metavar="PATH", help=_KEY_HELP)
@click.option(
    "--keep-prefixes",
    is_flag=True,
    help="Keep module. in names, for a model that holds a DataParallel.",
)
@click.option(
    "--dtype",
    type=click.Choice(["keep", "float32"]),
    default="keep",
    show_default=True,
    help="float32 converts every other floating type.",
)
@click.option("--force", is_flag=True, help="Overwrite the output file.")
@_guarded
def weights(checkpoint: Path, **options: Any) -> int:
    """Convert a PyTorch CHECKPOINT to a file that MindSpore loads into the ported model.

    It needs no torch, runs nothing from the checkpoint, and lists whatever it leaves out.
    """
    from ms_port.transpiler.commands.weights import run

    return run(checkpoint, **options)


@main.group()
def ascend() -> None:
    """Check ports made with --target ascend, which has not run on an NPU."""


_words = click.option(
    "-k", "words", metavar="WORD", multiple=True, help="Only the rules with this in their name."
)


@ascend.command(context_settings={"allow_interspersed_args": False})
@click.option("--mode", type=click.Choice(MODES, case_sensitive=False), default="pynative")
@click.argument("script", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("arguments", nargs=-1)
@_guarded
def simulate(**options: Any) -> int:
    """Run a port's SCRIPT on a CPU, with stand-ins for the kernels that only Ascend has.

    They stop a call that is beyond a documented limit. They show nothing of an NPU's numbers.
    """
    from ms_port.transpiler.commands.ascend import simulate

    return simulate(**options)


@ascend.command()
@click.option(
    "--recording",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="PyTorch's results, from `ms-port ascend record`.  [default: run PyTorch here]",
)
@_words
@click.option(
    "--target", type=click.Choice(VARIANT_OPTIONS["target"]), default="ascend", show_default=True
)
@click.option(
    "--mode",
    "modes",
    type=click.Choice(MODES, case_sensitive=False),
    multiple=True,
    help="[default: both]",
)
@click.option(
    "--tolerance",
    type=click.FloatRange(0),
    default=1e-4,
    show_default=True,
    help="As a share of each array's largest magnitude.",
)
@click.option("--stand-ins", is_flag=True, help="Run on a CPU with stand-ins, not on an NPU.")
@_guarded
def examples(**options: Any) -> int:
    """Run the rules' examples on this machine's NPU, and print what differs from PyTorch."""
    from ms_port.transpiler.commands.ascend import run_examples

    return run_examples(**options)


@ascend.command()
@click.argument("path", metavar="FILE", type=_FILE)
@_words
@_guarded
def record(**options: Any) -> int:
    """Keep PyTorch's results for the rules' examples, for an NPU's machine that lacks PyTorch."""
    from ms_port.transpiler.commands.ascend import record_examples

    return record_examples(**options)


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
