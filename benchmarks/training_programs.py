"""Compare generated training programs on PyTorch and MindSpore: losses, outputs and weights.

python benchmarks/training_programs.py --programs 2000 --graph 100
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from parity.training_trials import MATCHES, SILENT, run_trial


@click.command(help=__doc__)
@click.option("--programs", default=2000, help="How many that PyTorch accepts.")
@click.option("--graph", default=100, help="How many of them run in GRAPH mode instead.")
@click.option("--first-seed", default=0)
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for the programs.")
def main(programs, graph, first_seed, keep):
    counts, seed = Counter(), first_seed
    with tempfile.TemporaryDirectory() as scratch:
        while counts.total() < programs:
            mode = "graph" if counts.total() < graph else "pynative"
            if trial := run_trial(seed, (keep or Path(scratch)).resolve() / str(seed), mode):
                outcome, problem = trial
                counts[mode, outcome] += 1
                if outcome != MATCHES:
                    causes = [line for line in problem.splitlines() if "Error" in line[:40]]
                    click.echo(f"seed {seed}, {mode}: {outcome}: {(causes or [problem])[-1]:.200}")
            seed += 1
    for (mode, outcome), count in sorted(counts.items()):
        click.echo(f"{count:6,}  {mode}: {outcome}")
    sys.exit(any(outcome == SILENT for _, outcome in counts))


if __name__ == "__main__":
    main()
