"""Peak memory and CPU time of `ms-port weights` on a checkpoint of 1 GiB, in each layout.

python benchmarks/weights_memory.py FOLDER [--command PATH_TO_MS_PORT]
"""

import argparse
import multiprocessing
import os
import subprocess
from pathlib import Path

LAYOUTS = ("zip", "legacy", "safetensors", "transposed")


def write(layout, path):
    """A tensor of 256 MiB, and 48 of 16 MiB."""
    import torch
    from safetensors.torch import save_file

    state = {f"layers.{n}.weight": torch.full((2048, 2048), float(n)) for n in range(48)}
    largest = torch.ones(16384, 4096)
    state["embedding.weight"] = largest.T if layout == "transposed" else largest
    if layout == "safetensors":
        save_file(state, path)
    else:
        torch.save(state, path, _use_new_zipfile_serialization=layout != "legacy")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="needs 2 GiB of free space")
    parser.add_argument("--command", default="ms-port")
    options = parser.parse_args()
    checkpoint = options.folder / "large.pt"
    for layout in LAYOUTS:
        # In a process of its own, since a child's peak starts from its parent's.
        writer = multiprocessing.Process(target=write, args=(layout, checkpoint))
        writer.start()
        writer.join()
        for out in (options.folder / f"large_ms.{suffix}" for suffix in ("safetensors", "ckpt")):
            command = [options.command, "weights", checkpoint, "--out", out]
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            assert status == 0
            peak, seconds = usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime
            print(f"{layout:12} {out.suffix:13} {peak:6,.0f} MiB {seconds:5.1f} s")
            out.unlink()
        checkpoint.unlink()


if __name__ == "__main__":
    main()
