"""Runs published models through transformers, on PyTorch and in a port, and compares.

    python benchmarks/published_transformers.py [--python PYTHON] [--keep DIR] [-k NAME]

Downloads 1 GB from Hugging Face. PYTHON has the version of transformers to try. The port runs with
torch hidden. Loading is measured with the first forward pass, since PyTorch only maps the file.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download

import ms_port

HERE = Path(__file__).resolve().parent
PROGRAM = HERE / "architectures" / "published_models.py"
MODELS = {
    "generation": "distilbert/distilgpt2",
    "embedding": "sentence-transformers/all-MiniLM-L6-v2",
    "speech": "openai/whisper-tiny",
    "vision": "google/vit-base-patch16-224",
}
TOLERANCE = 1e-4  # of the largest value


def run(python: str, side: str, folder: Path, *arguments: str) -> dict:
    launcher = HERE / "architectures" / "launch.py"
    command = [python, str(launcher), side, str(folder / PROGRAM.name), *arguments]
    env = {**os.environ, "GLOG_v": "3", "HF_HUB_OFFLINE": "1", "USE_HUB_KERNELS": "0"}
    done = subprocess.run(command, env=env, text=True, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    return json.loads(done.stdout.splitlines()[-1])


def error_of(expected: list, actual: list) -> float:
    want, got = np.array(expected, float), np.array(actual, float)
    return np.abs(want - got).max() / np.abs(want).max() if want.shape == got.shape else np.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--keep", type=Path, help="a folder for the port")
    parser.add_argument("-k", action="append", choices=MODELS, help="only these")
    options = parser.parse_args()
    errors = []
    with tempfile.TemporaryDirectory() as scratch:
        source, port = ((options.keep or Path(scratch)).resolve() / n for n in ("source", "port"))
        source.mkdir(parents=True, exist_ok=True)
        shutil.copy(PROGRAM, source)
        chosen = ms_port.Options("pynative", ("cpu",), (), "pytorch", ("all",), options.python)
        ms_port.write_tree(ms_port.convert(source, chosen), port, force=True)
        for task in options.k or MODELS:
            weights = snapshot_download(
                MODELS[task], allow_patterns=["*.json", "*.txt", "model.safetensors"]
            )
            want = run(options.python, "pytorch", source, task, weights, f"{scratch}/theirs")
            got = run(options.python, "port", port, task, weights, f"{scratch}/ours")
            # PyTorch's transformers reads what the port saved.
            back = run(options.python, "pytorch", source, "saved", weights, f"{scratch}/ours", task)
            got["results"]["saved"] = back["results"]["saved"]
            print(MODELS[task])
            for name, values in want["results"].items():
                errors.append(error_of(values, got["results"][name]))
                print(f"  {name:32}off by {errors[-1]:.0e}")
            for name, cost in want["costs"].items():
                print(f"  {name:32}{got['costs'][name]:.2f} against {cost:.2f}")
    sys.exit(not max(errors) <= TOLERANCE)


if __name__ == "__main__":
    main()
