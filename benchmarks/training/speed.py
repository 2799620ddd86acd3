"""Times a training step of a CNN, a GPT and a GAN: PyTorch, its port, and handwritten MindSpore.

    python benchmarks/training/speed.py [--rounds 3] [--steps 30] [--models cnn gpt gan]

Each figure is the median step of a fresh process. The processes take turns, and the fastest
round counts, since other work on the machine can only slow one down.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAMS = Path(__file__).with_name("speed_programs")
IN_GRAPH_MODE = (
    "import mindspore, runpy, sys; mindspore.set_context(mode=mindspore.GRAPH_MODE); "
    "runpy.run_path(sys.argv.pop(1), run_name='__main__')"
)


def milliseconds(script: Path, mode: str, model: str, steps: int, *extra: str) -> float:
    launcher = ["-c", IN_GRAPH_MODE] if mode == "GRAPH" else []
    printed = subprocess.check_output(
        [sys.executable, *launcher, script, model, str(steps), *extra],
        cwd=script.parent,
        env={**os.environ, "OMP_NUM_THREADS": "1", "GLOG_v": "3"},
    )
    return float(printed.split()[-1]) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--models", nargs="+", default=["cnn", "gpt", "gan"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        source, port = Path(scratch, "source"), Path(scratch, "port")
        shutil.copytree(PROGRAMS, source)
        convert = [Path(sys.executable).with_name("ms-port"), "convert", source, "--out", port]
        subprocess.run([*convert, "--device", "cpu"], check=True, capture_output=True)
        print("| Model | Mode | PyTorch, ms | Port, ms | Handwritten, ms | Port / handwritten |")
        for model in options.models:
            ending = "_gan.py" if model == "gan" else ".py"
            original, by_hand_script = f"pytorch{ending}", source / f"handwritten{ending}"
            pytorch = min(
                milliseconds(source / original, "", model, options.steps)
                for _ in range(options.rounds)
            )
            for mode in ("PyNative", "GRAPH"):
                runs = [(port / original,), (by_hand_script,)]
                runs += [(by_hand_script, "jit")] * (mode == "GRAPH")
                rounds = [
                    [
                        milliseconds(script, mode, model, options.steps, *extra)
                        for script, *extra in runs
                    ]
                    for _ in range(options.rounds)
                ]
                ported, *handwritten = map(min, zip(*rounds))
                by_hand = min(handwritten)
                figures = f"{pytorch:.0f} | {ported:.0f} | {by_hand:.0f} | {ported / by_hand:.2f}"
                print(f"| {model.upper()} | {mode} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
