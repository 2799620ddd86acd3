"""Run programs that stand on libraries, on PyTorch and as ports, and compare what they print.

\b
python benchmarks/libraries/compare.py [-k NAME] [--library-path FOLDER]

It needs diffusers, lightning, pytorch_lightning, peft and transformers, and what they require.
The port runs with torch hidden.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy as np

import ms_port

HERE = Path(__file__).resolve().parent
LAUNCHER = HERE.parent / "architectures" / "launch.py"
TOLERANCE = 1e-4


def printed(side, script, library_path):
    env = {**os.environ, "GLOG_v": "3", "HF_HUB_OFFLINE": "1", "USE_HUB_KERNELS": "0"}
    env["PYTHONPATH"] = os.pathsep.join(map(str, library_path))
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, LAUNCHER, side, script]
        done = subprocess.run(command, cwd=folder, env=env, text=True, capture_output=True)
    if done.returncode:
        raise click.ClickException(f"{script.name} fails on {side}:\n{done.stderr[-2000:]}")
    lines = re.findall(r"result ([-\d.e ]+)", done.stdout)
    return np.array([float(word) for line in lines for word in line.split()])


@click.command(help=__doc__)
@click.option("-k", "chosen", multiple=True, help="Only the programs with this in their name.")
@click.option("--library-path", multiple=True, type=click.Path(path_type=Path, resolve_path=True))
def main(chosen, library_path):
    scripts = sorted((HERE / "programs").glob("*.py"))
    scripts = [s for s in scripts if not chosen or any(part in s.name for part in chosen)]
    errors = []
    with tempfile.TemporaryDirectory() as scratch:
        source, port = Path(scratch, "source"), Path(scratch, "port")
        source.mkdir()
        for script in scripts:
            shutil.copy(script, source)
        options = ms_port.Options(
            "pynative", ("cpu",), random="pytorch", libraries=("all",), library_path=library_path
        )
        ms_port.write_tree(ms_port.convert(source, options), port)
        for script in scripts:
            want = printed("pytorch", source / script.name, library_path)
            got = printed("port", port / script.name, library_path)
            is_comparable = want.size and want.shape == got.shape
            errors.append(
                (abs(want - got) / np.maximum(1, abs(want))).max() if is_comparable else np.inf
            )
            click.echo(f"{script.stem:24}{want.size:4} numbers, off by {errors[-1]:.0e}")
    sys.exit(not max(errors) <= TOLERANCE)


if __name__ == "__main__":
    main()
