"""Trains public programs on PyTorch and as ports, and prints how far the runs differ.

    python benchmarks/training/parity.py --examples PYTORCH_EXAMPLES --nanogpt NANOGPT [NAME...]

The paths are checkouts of pytorch/examples and karpathy/nanoGPT, whose code this runs.
Those programs import torchvision, six and tiktoken.
"""

from __future__ import annotations

import argparse
import functools
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from programs import PROGRAMS, Program

TOLERANCE = 1e-3
PERTURBED_RUNS = 8
OBSERVE = Path(__file__).with_name("observe.py")


def run(folder: Path, *arguments: Any) -> str:
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed in {folder}:\n{done.stderr[-2500:]}")
    return done.stdout


def train(program: Program, folder: Path, framework: str, name: str, *options: Any) -> Any:
    record = folder.parent / f"{name}.pickle"
    options += ("--passes", program.backward_passes, framework, record)
    run(folder, OBSERVE, *options, *program.command.split())
    return pickle.loads(record.read_bytes())


def distance(want: Any, got: Any) -> float:
    """The largest difference, relative to the largest magnitude if that exceeds 1."""
    want, got = np.asarray(want, float), np.asarray(got, float)
    if want.shape != got.shape:
        return np.inf
    return float(np.abs(want - got).max(initial=0) / max(1, np.abs(want).max(initial=0)))


def distances(want: Any, got: Any) -> np.ndarray:
    """Of the losses, and of the final weights and buffers."""
    pairs = list(zip(want["final"], got["final"]))
    same_keys = all(a.keys() == b.keys() for a, b in pairs)
    state = np.max([distance(a[k], b[k]) for a, b in pairs for k in a]) if same_keys else np.inf
    return np.array([distance(want["losses"], got["losses"]), state])


def compare(program: Program, checkout: Path, work: Path) -> bool:
    source, port = work / "pytorch/program", work / "mindspore/program"
    shutil.copytree(checkout / program.folder, source, ignore=shutil.ignore_patterns(".git"))
    convert = [Path(sys.executable).with_name("ms-port"), "convert", source, "--out", port]
    subprocess.run([*convert, "--device", "cpu"], check=True, capture_output=True)
    if program.write_data:
        program.write_data(source)
        program.write_data(port)
    reference = train(program, source, "pytorch", "reference")
    if len(reference["losses"]) != program.backward_passes:
        raise RuntimeError(f"{program.name} made {len(reference['losses'])} backward passes")
    expected_text = run(source, *program.follow_up.split()) if program.follow_up else ""
    start = ("--start", source.parent / "reference.pickle")

    @functools.cache
    def own_divergence() -> np.ndarray:
        seeds = range(1, PERTURBED_RUNS + 1)
        runs = (train(program, source, "pytorch", "again", *start, "--perturb", n) for n in seeds)
        return np.array([distances(reference, record) for record in runs])

    on_tape = "tape=True" in (port / program.command.split()[0]).read_text()
    modes = {"PyNative": ()}
    if not program.draws_in_forward:
        modes["GRAPH"] = ("--graph",)
    passed = True
    for mode, options in modes.items():
        found = distances(reference, train(program, port, "mindspore", mode, *start, *options))
        is_close, own = all(found <= TOLERANCE), ["", ""]
        if not is_close:
            least, most = own_divergence().min(axis=0), own_divergence().max(axis=0)
            is_close = all(found <= np.maximum(most, TOLERANCE))
            own = [f"{low:.1e} to {high:.3e}" for low, high in zip(least, most)]
        if program.follow_up:
            is_close &= run(port, *program.follow_up.split()) == expected_text
        cells = [program.name, "tape" if on_tape else "value_and_grad", mode]
        cells += [*(f"{value:.3e}" for value in found), *own, "passes" if is_close else "FAILS"]
        print(f"| {' | '.join(cells)} |", flush=True)
        passed &= is_close
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="programs to run (default: all)")
    parser.add_argument("--examples", type=Path, required=True)
    parser.add_argument("--nanogpt", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the runs")
    options = parser.parse_args()
    print(
        "| Program | Style | Mode | Losses | State | Perturbed losses | Perturbed state | Verdict |"
    )
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).resolve()
        passed = [
            compare(program, getattr(options, program.checkout), work / program.name)
            for program in PROGRAMS
            if program.name in options.names or not options.names
        ]
    sys.exit(not (passed and all(passed)))


if __name__ == "__main__":
    main()
