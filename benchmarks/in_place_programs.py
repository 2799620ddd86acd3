"""Compare generated in-place programs on PyTorch and MindSpore, values and gradients.

python benchmarks/in_place_programs.py --programs 2000 --graph 300
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from parity.mutation_trials import run_trial


@click.command(help=__doc__)
@click.option("--programs", default=2000, help="How many that PyTorch accepts.")
@click.option("--graph", default=300, help="How many of them also run in GRAPH mode.")
@click.option("--first-seed", default=0)
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for the programs.")
def main(programs, graph, first_seed, keep):
    counts, seed = Counter(), first_seed
    with tempfile.TemporaryDirectory() as scratch:
        while counts["run"] < programs:
            modes = ("pynative", "graph") if counts["run"] < graph else ("pynative",)
            trial = run_trial(seed, (keep or Path(scratch)).resolve() / str(seed), modes)
            seed += 1
            if trial is None:
                continue
            counts["run"] += 1
            counts["with no warning"] += not trial.is_warned
            counts["differ with a warning"] += bool(trial.is_warned and trial.problem)
            counts["differ with no warning"] += bool(trial.problem and not trial.is_warned)
            if trial.problem and not trial.is_warned:
                lines = trial.problem.splitlines()
                click.echo(" ".join([lines[0], *(x for x in lines[1:] if x[0] != " ")])[:400])
    click.echo(", ".join(f"{count} {label}" for label, count in counts.items()))
    sys.exit(counts["differ with no warning"] > 0)


if __name__ == "__main__":
    main()
