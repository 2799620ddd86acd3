"""Runs `verify --run` on unedited ports of public programs, over several seeds.

    unshare -n python benchmarks/training/verify_runs.py CHECKOUTS [--seeds 5] [-k NAME]

CHECKOUTS has a folder for each repository of whole_programs.toml, whose code this runs. A seed
changes the data, and the program's own seed if it takes one. Odd seeds use `--random pytorch`.
Whatever is reported as a difference needs a person: it is a real fault, or a false alarm.
"""

from __future__ import annotations

import argparse
import collections
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import tomllib

from ms_port.transpiler.settings import Program
from ms_port.transpiler.verification import MODE_NAMES, ModelResult
from ms_port.transpiler.verify.bench import Bench, Conditions, open_bench
from ms_port.transpiler.verify.programs.commands import Command
from ms_port.transpiler.verify.programs.session import ROOM, ROOM_IN_FILE, Session
from ms_port.transpiler.verify.terminal import model_lines

HERE = Path(__file__).resolve().parent
TORCHVISION_IMPORT = HERE.parents[1] / "tests/parity/torchvision_import.py"


def python_with_torchvision(folder: Path) -> str:
    """Its wheel needs a little help beside a CPU build of torch."""
    text = f"import runpy\nrunpy.run_path({str(TORCHVISION_IMPORT)!r})['import_torchvision']()\n"
    (folder / "sitecustomize.py").write_text(text)
    script, python = folder / "python", shlex.quote(sys.executable)
    script.write_text(f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(folder))} exec {python} "$@"\n')
    script.chmod(0o755)
    return str(script)


def prepare(entry: dict[str, Any], checkouts: Path, source: Path, seed: int, python: str) -> Path:
    """Returns the folder that was converted."""
    source.mkdir(parents=True)
    if "repository" in entry:
        checkout = checkouts / entry["repository"].split("/")[1]
        shutil.copytree(checkout, source, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
    script = (HERE / "small_data.py").read_text() + entry.get("data", "")
    environment = {**os.environ, "DATA_SEED": str(seed)}
    python = python if "torch" in entry.get("data", "").partition("write(")[0] else sys.executable
    folder = source / entry.get("folder", "")
    subprocess.run([python, "-c", script], cwd=folder, env=environment, check=True)
    random = "pytorch" if seed % 2 else "mindspore"
    convert = [str(Path(sys.executable).with_name("ms-port")), "convert", "--random", random]
    libraries = [word for name in entry.get("with", ()) for word in ("--with", name)]
    converted = source if "PYTHONPATH" in entry["command"] else folder
    subprocess.run([*convert, *libraries, str(converted)], capture_output=True, check=False)
    return converted


def trial(
    bench: Bench, entry: dict[str, Any], start: Path, source: Path, options: Any
) -> ModelResult:
    program = Program(entry["command"].format(seed=bench.conditions.seed + 1))
    command = Command.parse(program.run)
    launch = command.launch(*command.find([start]), source)
    session = Session(bench, program, source)
    session.record(launch, ROOM_IN_FILE if options.small else ROOM)
    result = session.verify(source.with_name(f"{source.name}_ms"), options.mode or list(MODE_NAMES))
    for stored in bench.store.folder.iterdir():
        stored.unlink()
    if session.interruption:
        raise session.interruption
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("-k", action="append", help="only the programs with this in their name")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--mode", action="append", choices=list(MODE_NAMES))
    parser.add_argument("--small", action="store_true", help="store as little as --record does")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the ports")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    entries = tomllib.loads((HERE / "whole_programs.toml").read_text())
    counts: collections.Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as scratch:
        work, python = (
            (options.keep or Path(scratch)).resolve(),
            python_with_torchvision(Path(scratch)),
        )
        os.environ.update(TORCH_HOME=f"{work}/torch_home", HF_HUB_OFFLINE="1", OMP_NUM_THREADS="1")
        with open_bench(Conditions(torch_python=python)) as bench:
            for name in (n for n in entries if any(part in n for part in options.k or [""])):
                for seed in range(options.first_seed, options.first_seed + options.seeds):
                    source = work / f"{name}-{seed}" / "source"
                    converted = prepare(entries[name], options.checkouts, source, seed, python)
                    start = source / entries[name].get("folder", "")
                    bench.conditions = Conditions(seed=seed, timeout=1800)
                    result = trial(bench, entries[name], start, converted, options)
                    counts.update(mode.status for mode in result.modes)
                    outcomes = (f"{x.mode} {x.status} ({len(x.steps)})" for x in result.modes)
                    print(f"{name}, seed {seed}:", ", ".join(outcomes), flush=True)
                    if options.verbose or result.status != "match":
                        print(*model_lines(result, "source", "port"), sep="\n", flush=True)
                    if not options.keep:
                        shutil.rmtree(source.parent)
                    if not result.modes or result.modes[0].status in ("crash", "error"):
                        break
    print("Runs of a port:", ", ".join(f"{count} {status}" for status, count in counts.items()))


if __name__ == "__main__":
    main()
