"""Converts code that is hard on the alias analysis, and prints the CPU time and the port's size."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import ms_port


def _model(lines: Iterable[str]) -> str:
    head = "import torch\nclass Net(torch.nn.Module):\n    def forward(self, x, c):\n"
    return head + "".join(f"        {line}\n" for line in lines)


def nested_swaps(scale: float) -> str:
    lines = ["a, b = x * 2, x * 3", "first, second = a, b"]
    for depth in range(int(15 * scale)):
        steps = ["a += 1", "a, b = b, a", "b.mul_(2)"]
        lines += ["  " * depth + "for _ in range(c):", *("  " * (depth + 1) + s for s in steps)]
    return _model([*lines, "return a, b, first, second"])


def uncertain_aliases(scale: float) -> str:
    count, lines = int(400 * scale), ["v0 = x * 2"]
    for i in range(count):
        lines += [f"v{i + 1} = v{i} if c else v{i} * 2", f"v{i + 1} += 1"]
    return _model([*lines, "return " + ", ".join(f"v{i}" for i in range(count + 1))])


def _views(keys: list[str]) -> str:
    names = [f"view{i}" for i in range(len(keys))]
    taken = [f"{name} = x[{key}]" for name, key in zip(names, keys)]
    changed = [f"{name} += 1" for name in names]
    return _model(["x = x * 2", *taken, *changed, f"return x, {', '.join(names)}"])


PROGRAMS: dict[str, Callable[[float], str]] = {
    "nested swaps": nested_swaps,
    "uncertain aliases": uncertain_aliases,
    "live rows": lambda scale: _views([str(i) for i in range(int(200 * scale))]),
    "live windows": lambda scale: _views([f"c + {i} :" for i in range(int(200 * scale))]),
}


def main() -> None:
    for name, make in PROGRAMS.items():
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "model.py")
            source.write_text(make(1))
            start = time.process_time()
            [file] = ms_port.convert(source, jobs=1).files
            seconds = time.process_time() - start
        print(f"{name:20} {seconds:4.1f} s  {len(file.content) / len(file.original):4.1f} times")


if __name__ == "__main__":
    main()
