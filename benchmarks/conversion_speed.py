"""Time a cold conversion of a source tree, beside `paconvert --no_format`.

pip download --no-deps timm && unzip timm-*.whl 'timm/*'
python benchmarks/conversion_speed.py timm --paconvert PATH/TO/paconvert
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click


@click.command(help=__doc__)
@click.argument("source", type=click.Path(exists=True, path_type=Path, resolve_path=True))
@click.option("--paconvert", default="paconvert", help="The command, from PyPI's package.")
@click.option("--runs", default=3)
def main(source, paconvert, runs):
    commands = {
        "ms-port": [Path(sys.executable).with_name("ms-port"), "convert", source, "--out", "out"],
        "paconvert": [paconvert, "--in_dir", source, "--out_dir", "out", "--no_format"],
    }
    lines = sum(path.read_bytes().count(b"\n") for path in source.rglob("*.py"))
    times = {name: [] for name in commands}
    for _ in range(runs):  # in turn, so that both meet the same load
        for name, command in commands.items():
            times[name].append(timed(command))
    click.echo(f"{lines:,} lines, {os.cpu_count()} cores, median of {runs}")
    for name, measured in times.items():
        wall, processor = map(statistics.median, zip(*measured))
        click.echo(f"{name:10} {wall:5.1f} s wall, {processor:5.1f} s CPU")


def timed(command):
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "XDG_CACHE_HOME": folder}
        before, start = os.times(), time.perf_counter()
        subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
        wall, after = time.perf_counter() - start, os.times()
    return wall, sum(after[2:4]) - sum(before[2:4])


if __name__ == "__main__":
    main()
