"""Measure ports of the sample inputs in torch's module database, module_db.

\b
python benchmarks/module_database.py                  # everything
python benchmarks/module_database.py Linear -k Pool -v

Each float32 sample becomes a small model that builds the layer from literal arguments. It is
converted for CPU, given PyTorch's weights, and run in PyNative mode: in training mode, and in eval
mode too where the database says that they differ. The result and the state_dict after the call must
have PyTorch's keys, shapes, dtypes and values. A call that draws random numbers, as dropout does,
is compared without the values.

A module matches if all its samples do. The outcomes are those of operator_database.py, and a sample
with `no reference` counts against its module.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from databases.module_samples import ModuleSampleCache  # noqa: E402
from databases.operator_trials import MATCH, OUTCOMES, run_trials  # noqa: E402
from operator_database import FOLDER, print_failures  # noqa: E402


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("-k", "parts", multiple=True, help="Also the modules with this in their name.")
@click.option("--work", type=FOLDER, default=ROOT / "build/module_db", help="For the samples.")
@click.option("--keep", type=FOLDER, help="Leave the sources and ports in this new folder.")
@click.option("-v", "verbosity", count=True, help="Show 3 failures of each kind; twice for all.")
def main(names, parts, work, keep, verbosity):
    cache = ModuleSampleCache(work)
    known = cache.names()
    unknown = [name for name in names if name not in known]
    unknown += [part for part in parts if not any(part in name for name in known)]
    if unknown:
        raise click.UsageError(f"module_db has no module for {', '.join(unknown)}")
    if keep and keep.exists():
        raise click.UsageError(f"{keep} already exists")
    chosen = [name for name in known if name in names or any(part in name for part in parts)]
    samples = {name: cache.samples(name) for name in chosen or known}
    total, matching = Counter(), 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, tallies in run_trials(samples, keep or Path(scratch)):
            counts = sum((tally["counts"] for tally in tallies.values()), Counter())
            total += counts
            matching += counts[MATCH] == len(samples[name]) > 0
            print_failures(name, tallies, verbosity)
            for sample in samples[name]:
                if sample.obstacle:
                    click.echo(f"{name}: no reference for {sample}\n      {sample.obstacle}")
    click.echo(f"\nSamples: {', '.join(f'{total[outcome]} {outcome}' for outcome in OUTCOMES)}.")
    labels = ("by values", "by shape and dtype", "with a warning")
    click.echo(f"Matches: {', '.join(f'{total[label]} {label}' for label in labels)}.")
    click.echo(f"Modules of which every sample matches: {matching} of {len(samples)}.")


if __name__ == "__main__":
    main()
