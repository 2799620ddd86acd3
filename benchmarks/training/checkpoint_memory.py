"""The memory that one training step adds, with and without activation checkpointing.

    python benchmarks/training/checkpoint_memory.py

Each figure is the growth of a fresh process's peak resident memory over the step.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = """\
import resource
import sys

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint


def layer():
    return nn.Linear(256, 1024), nn.GELU(), nn.Dropout(0.1), nn.Linear(1024, 256)


def step(x):
    for block in blocks:
        x = x + (checkpoint(block, x, use_reentrant=False) if sys.argv[1] == "on" else block(x))
    x.square().mean().backward()


blocks = nn.ModuleList(nn.Sequential(*layer()) for _ in range(12))
step(torch.ones(2, 256))
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
step(torch.ones(4096, 256))
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024)
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source, port = Path(scratch, "source"), Path(scratch, "port")
        source.mkdir()
        (source / "step.py").write_text(PROGRAM)
        convert = [Path(sys.executable).with_name("ms-port"), "convert", source, "--out", port]
        subprocess.run(convert, check=True, capture_output=True)
        print("| | Without, MB | With, MB |")
        for name, folder in (("PyTorch", source), ("Port", port)):
            runs = ([sys.executable, "step.py", setting] for setting in ("off", "on"))
            sizes = (subprocess.check_output(run, cwd=folder, text=True).strip() for run in runs)
            print(f"| {name} | {' | '.join(sizes)} |", flush=True)


if __name__ == "__main__":
    main()
