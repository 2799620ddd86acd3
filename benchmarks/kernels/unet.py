"""Times a training step of milesial/Pytorch-UNet: PyTorch, its port, and handwritten MindSpore.

    python benchmarks/kernels/unet.py CHECKOUT

Each figure is the median step of a fresh process in PyNative mode, in the fastest round.
"""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

import click
from runs import PROGRAMS, convert, cpu_time_option, timed


@click.command(help=__doc__)
@click.argument("checkout", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--size", default=128, help="The image's height and width.")
@click.option("--steps", default=6)
@click.option("--rounds", default=3)
@cpu_time_option
def main(checkout: Path, size: int, steps: int, rounds: int, cpu_time: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source, port = Path(scratch, "source"), Path(scratch, "port")
        for package in ("unet", "utils"):
            shutil.copytree(checkout / package, source / package)
        shutil.copy(PROGRAMS / "unet_step.py", source)
        convert(source, port)
        by_hand = shutil.copy(PROGRAMS / "unet_by_hand.py", scratch)
        scripts = {source / "unet_step.py": False, port / "unet_step.py": True, Path(by_hand): True}
        seconds = [
            [
                timed(script, size, steps, on_mindspore=on_mindspore, cpu_time=cpu_time)
                for script, on_mindspore in scripts.items()
            ]
            for _ in range(rounds)
        ]
    pytorch, ported, handwritten = (min(times) * 1000 for times in zip(*seconds, strict=True))
    click.echo("| PyTorch, ms | Port, ms | Handwritten, ms | Port / PyTorch | Port / handwritten |")
    click.echo(
        f"| {pytorch:.0f} | {ported:.0f} | {handwritten:.0f} "
        f"| {ported / pytorch:.2f} | {ported / handwritten:.2f} |"
    )


if __name__ == "__main__":
    main()
