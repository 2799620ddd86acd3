"""Times one token of greedy generation at distilgpt2's size, in PyTorch and in the port.

\b
python benchmarks/kernels/generation.py                     # needs transformers
python benchmarks/kernels/generation.py --nanogpt CHECKOUT

The weights are random, from one seed, so both sides must give the same tokens. The port runs in
PyNative mode, and the fastest round counts.
"""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

import click
from runs import PROGRAMS, convert, cpu_time_option, timed

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command(help=__doc__)
@click.option("--nanogpt", type=FOLDER, help="Use the model of this checkout of karpathy/nanoGPT.")
@click.option("--tokens", default=24)
@click.option("--rounds", default=3)
@cpu_time_option
def main(nanogpt: Path | None, tokens: int, rounds: int, cpu_time: bool) -> None:
    name = "nanogpt_tokens.py" if nanogpt else "distilgpt2_tokens.py"
    with tempfile.TemporaryDirectory() as scratch:
        source, port = Path(scratch, "source"), Path(scratch, "port")
        source.mkdir()
        shutil.copy(PROGRAMS / name, source)
        if nanogpt:
            shutil.copy(nanogpt / "model.py", source)
        convert(source, port, *([] if nanogpt else ["--with", "transformers"]))
        runs = [
            timed(side / name, tokens, on_mindspore=side is port, cpu_time=cpu_time)
            for _ in range(rounds)
            for side in (source, port)
        ]
    if any(generated != runs[0][1] for _, generated in runs):
        raise click.ClickException(f"the tokens differ: {runs[0][1]} and {runs[1][1]}")
    pytorch, ported = (min(seconds for seconds, _ in runs[side::2]) * 1000 for side in (0, 1))
    click.echo("| PyTorch, ms a token | Port, ms a token | Port / PyTorch |")
    click.echo(f"| {pytorch:.1f} | {ported:.1f} | {ported / pytorch:.2f} |")


if __name__ == "__main__":
    main()
