"""Time cold conversions of source trees, the first beside `paconvert --no_format`.

\b
pip download --no-deps timm transformers    # and unzip each
python benchmarks/conversion_speed.py timm transformers --paconvert PATH/TO/paconvert
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

MS_PORT = Path(sys.executable).with_name("ms-port")
FOLDER = click.Path(exists=True, path_type=Path, resolve_path=True)


@click.command(help=__doc__)
@click.argument("sources", nargs=-1, required=True, type=FOLDER)
@click.option("--paconvert", default="paconvert", help="The command, from PyPI's package.")
@click.option("--runs", default=3, help="For the first tree. The others are converted once.")
def main(sources, paconvert, runs):
    first, *others = sources
    commands = {("ms-port", s): [MS_PORT, "convert", s, "--out", "out"] for s in sources}
    commands["paconvert", first] = [paconvert, "--in_dir", first, "--out_dir", "out", "--no_format"]
    # In turn, so that all meet the same load
    order = [("paconvert", first), ("ms-port", first)] * runs + [("ms-port", s) for s in others]
    measured = {}
    for key in order:
        measured.setdefault(key, []).append(timed(commands[key]))
    click.echo(f"{os.cpu_count()} cores\n")
    click.echo("| Tool | Source | Lines | Wall | CPU | Wall per line | Largest process |")
    click.echo("|---|---|---|---|---|---|---|")
    for (tool, source), figures in measured.items():
        wall, processor, memory = map(statistics.median, zip(*figures))
        lines = sum(path.read_bytes().count(b"\n") for path in source.rglob("*.py"))
        click.echo(
            f"| {tool} | {source.name} | {lines:,} | {wall:.1f} s | {processor:.1f} s "
            f"| {wall / lines * 1e6:.0f} µs | {memory:.0f} MB |"
        )


def timed(command):
    """Seconds of wall and processor time, and the peak memory of any one process in megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "XDG_CACHE_HOME": folder}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
    if status:
        raise click.ClickException(f"{command[0]} failed on {command[2]}")
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


if __name__ == "__main__":
    main()
