"""Run `verify --run` on unedited ports of public programs, over several seeds.

\b
unshare -n python benchmarks/programs/verify_runs.py CHECKOUTS [LIST.toml...]

CHECKOUTS is as for compare.py, and the list is verified.toml unless others are named. A seed
changes the data, and the program's own seed if it takes one. Odd seeds use `--random pytorch`.
Whatever is reported as a difference needs a person: it is a real fault, or a false alarm.
"""

import collections
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import click
import tomllib
from entries import HERE, Entry, copy_source
from running import QUIET_AND_REPEATABLE, make_data

from ms_port.transpiler.settings import Program
from ms_port.transpiler.verification import MODE_NAMES
from ms_port.transpiler.verify.bench import Conditions, open_bench
from ms_port.transpiler.verify.programs.commands import Command
from ms_port.transpiler.verify.programs.session import ROOM, ROOM_IN_FILE, Session
from ms_port.transpiler.verify.terminal import model_lines

FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
UNUSED_KEYS = dict.fromkeys(("repository", "commit", "field_of_use", "numbers"), "")


def python_with_torchvision(folder):
    script, (python, extras) = (
        folder / "python",
        map(shlex.quote, (sys.executable, f"{HERE}/with_torch")),
    )
    script.write_text(f'#!/bin/sh\nPYTHONPATH={extras} exec {python} "$@"\n')
    script.chmod(0o755)
    return str(script)


def trial(bench, name, table, checkouts, source, modes, room):
    seed = bench.conditions.seed
    entry = Entry(name, **UNUSED_KEYS | {k: v for k, v in table.items() if k != "alone"})
    if entry.repository:
        copy_source(entry, checkouts, source)
    start = source / entry.folder
    start.mkdir(parents=True, exist_ok=True)
    make_data(replace(entry, data=f"rng.seed({seed})\n{entry.data}"), source)
    source = start if table.get("alone") else source
    options = ["--with", "all", "--random", "pytorch" if seed % 2 else "mindspore"]
    convert = [Path(sys.executable).with_name("ms-port"), "convert", source, *options]
    subprocess.run(convert, capture_output=True, check=False)
    program = Program(" ".join(entry.command.replace("{seed}", str(seed + 1)).split()))
    command = replace(Command.parse(program.run), environment=entry.env)
    session = Session(bench, program, source)
    session.record(command.launch(*command.find([start]), source), room)
    result = session.verify(source.with_name(f"{source.name}_ms"), modes)
    if session.interruption:
        raise session.interruption
    return result


def summary(mode):
    nearest = max((check.worst.excess for check in mode.checks), default=0)
    return f"{mode.mode} {mode.status} ({len(mode.steps)} steps, {nearest:.2g} of the allowance)"


@click.command(help=__doc__)
@click.argument("checkouts", type=FOLDER)
@click.argument("lists", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-k", "words", multiple=True, help="Run only the programs with this in their name.")
@click.option("--seed", "seeds", type=int, multiple=True, default=range(5))
@click.option("--mode", "modes", type=click.Choice(list(MODE_NAMES)), multiple=True)
@click.option("--small", is_flag=True, help="Store as little as --record does.")
@click.option("--keep", type=FOLDER, help="A new folder for the ports that do not match.")
def main(checkouts, lists, words, seeds, modes, small, keep):
    tables = {}
    for path in lists or [HERE / "verified.toml"]:
        tables |= tomllib.loads(path.read_text(encoding="utf-8"))
    names = [name for name in tables if not words or any(word in name for word in words)]
    counts, room = collections.Counter(), ROOM_IN_FILE if small else ROOM
    os.environ.update(QUIET_AND_REPEATABLE)
    for seed in seeds:
        with tempfile.TemporaryDirectory() as scratch:
            python = python_with_torchvision(Path(scratch))
            with open_bench(Conditions(seed=seed, timeout=3600, torch_python=python)) as bench:
                for name in list(names):
                    work = (keep or Path(scratch)) / f"{name}-{seed}"
                    arguments = checkouts, work / "source", modes or list(MODE_NAMES), room
                    result = trial(bench, name, tables[name], *arguments)
                    counts.update(mode.status for mode in result.modes)
                    click.echo(f"{name}, seed {seed}: {', '.join(map(summary, result.modes))}")
                    if result.status == "match":
                        shutil.rmtree(work)
                    else:
                        click.echo("\n".join(model_lines(result, "source", "port")))
                    if not result.modes or result.modes[0].status in ("crash", "error"):
                        names.remove(name)
                    for stored in bench.store.folder.iterdir():
                        stored.unlink()
    click.echo(", ".join(f"{count} {status}" for status, count in counts.items()))


if __name__ == "__main__":
    main()
