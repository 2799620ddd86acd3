"""Times common calls at realistic sizes, in PyTorch and in their ports, in PyNative mode.

    python benchmarks/kernels/single_calls.py [-k WORD] [--cpu-time]

The calls are in programs/calls.toml. Each is timed alone, and then with its backward pass.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import click
from runs import PROGRAMS, convert, cpu_time_option, timed

from ms_port.transpiler.toml_files import read_toml

HEAD = """\
import json, sys, time
import torch
import torch.nn.functional as F
from torch import nn

clock, found = getattr(time, sys.argv[1]), {}


def fastest(run):
    seconds = []
    for _ in range(4):
        start = clock()
        run()
        seconds.append(clock() - start)
    return min(seconds)


def measure(name, model, *shapes):
    inputs = [torch.randn(shape).requires_grad_() for shape in shapes]
    seed = torch.ones_like(model(*inputs))

    def forward():
        with torch.no_grad():
            model(*inputs).contiguous()

    def both():
        weights = inputs + list(model.parameters())
        torch.autograd.grad(model(*inputs), weights, seed, allow_unused=True)

    found[name] = fastest(forward), fastest(both) if seed.is_floating_point() else 0
"""
CASE = """

class Case{number}(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = {layer}

    def forward(self, {names}):
        return {call}


measure({name!r}, Case{number}(), *{shapes})
"""


def program(cases: dict[str, dict[str, object]]) -> str:
    text = HEAD
    for number, (name, case) in enumerate(cases.items()):
        shapes = {key: value for key, value in case.items() if isinstance(value, list)}
        text += CASE.format(
            number=number,
            name=name,
            layer=case.get("layer"),
            call=case.get("call", "self.layer(x)"),
            names=", ".join(shapes),
            shapes=list(shapes.values()),
        )
    return text + "print(json.dumps(found))\n"


@click.command(help=__doc__)
@click.option("-k", "words", multiple=True, help="Time only the calls with this in their name.")
@cpu_time_option
def main(words: tuple[str, ...], cpu_time: bool) -> None:
    cases = read_toml(PROGRAMS / "calls.toml")
    chosen = {name: case for name, case in cases.items() if any(w in name for w in words or [""])}
    with tempfile.TemporaryDirectory() as scratch:
        source, port = Path(scratch, "source"), Path(scratch, "port")
        source.mkdir()
        (source / "calls.py").write_text(program(chosen))
        convert(source, port)
        pytorch = timed(source / "calls.py", on_mindspore=False, cpu_time=cpu_time)
        ported = timed(port / "calls.py", on_mindspore=True, cpu_time=cpu_time)
    click.echo("| Call | PyTorch, ms | Port, ms | Ratio | With backward: PyTorch | Port | Ratio |")
    for name in chosen:
        cells = [
            f"{before * 1000:.2f} | {after * 1000:.2f} | {after / before:.1f}" if before else "| |"
            for before, after in zip(pytorch[name], ported[name], strict=True)
        ]
        click.echo(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
