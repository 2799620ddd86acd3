"""Seeded programs and their ports draw the same numbers, and leave the generator in the same place.

Each case is code that ends in an expression. It runs for several seeds, and for each `shape` and
`dtype` below if it mentions them.
"""

import ast
import re
import subprocess
import sys
import textwrap

import pytest

from ms_port.transpiler.options import Options
from ms_port.transpiler.output import write_tree
from ms_port.transpiler.pipeline.conversion import convert
from parity import ports, reference
from parity.places import FIXTURES
from parity.snippets import write_files
from parity.values import difference

HEAD = """\
import copy
import math
import random

import numpy as np
import torch
import torch.nn.functional as F
from torch import distributions as D
from torch import nn
from torch.nn import init
from torch.utils import data

SEEDS = [0, 7, 2**40 + 3]
SHAPES = [(1,), (0, 2), (3,), (3, 5), (16,), (2, 3, 7), (40, 33)]
DTYPES = [torch.float32, torch.float64, torch.float16]


def ramp(*sizes):
    return torch.linspace(-1, 1, math.prod(sizes)).reshape(sizes)


def next_draws():
    return torch.randn(3, generator=torch.default_generator)


result = {}
"""


def cases_of(name):
    """A fixture's cases are separated by blank lines."""
    text = (FIXTURES / "draws" / f"{name}.txt").read_text()
    blocks = (block.strip() for block in text.split("\n\n"))
    return [block for block in blocks if not block.startswith("#")]


def program(cases, seeds="SEEDS"):
    parts = [HEAD + "import torchvision\n" * any("torchvision" in case for case in cases)]
    for number, case in enumerate(cases):
        *statements, last = (tree := ast.parse(case)).body
        names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        body = "\n".join(map(ast.unparse, [*statements, ast.Return(last.value)]))
        parts.append(
            f"def case{number}(shape, dtype):\n{textwrap.indent(body, '    ')}\n"
            f"for seed in {seeds}:\n"
            f"    for shape in {'SHAPES' if 'shape' in names else '[None]'}:\n"
            f"        for dtype in {'DTYPES' if 'dtype' in names else '[None]'}:\n"
            f"            torch.manual_seed(seed)\n"
            f"            kind = dtype and DTYPES.index(dtype)\n"
            f"            drawn = case{number}(shape, dtype), next_draws()\n"
            f"            result[f'{number} {{seed}} {{shape}} {{kind}}'] = drawn\n"
        )
    return "\n".join(parts)


def run_both(text, folder, random, mode="pynative"):
    (folder / "source").mkdir()
    (folder / "source" / "main.py").write_text(text)
    conversion = convert(folder / "source", Options(mode, ("cpu",), random=random), debug=True)
    write_tree(conversion, folder / "port")
    assert not conversion.findings, "\n".join(map(str, conversion.findings))
    want = reference.run_script(folder / "source" / "main.py")
    return want, ports.run_script(folder / "port" / "main.py", mode, blocking=True)


def differences(want, got, tolerance, key):
    """One for each item of the case's value, and one for the draws that followed."""
    want, got = (
        [*value, after] if isinstance(value, list) else [value, after]
        for value, after in (want, got)
    )
    found = (
        difference(a, b, tolerance, f"{key} #{n}")
        for n, (a, b) in enumerate(zip(want, got, strict=True))
    )
    return "\n     ".join(filter(None, found))


def check_cases(name, folder, random, seeds="SEEDS"):
    cases = cases_of(name)
    want, got = run_both(program(cases, seeds), folder, random)
    problems = {}
    for key in want:
        is_half = key.endswith(" 2")
        if problem := differences(want[key], got[key], 2e-3 if is_half else 2e-5, key):
            problems.setdefault(cases[int(key.split()[0])], problem)
    assert not problems, "\n".join(f"{case}\n  -> {problem}" for case, problem in problems.items())


@pytest.mark.parametrize("name", ["tensors", "dropout", "distributions", "layouts"])
def test_draws_are_pytorchs_on_request(name, tmp_path):
    check_cases(name, tmp_path, "pytorch")


@pytest.mark.parametrize("name", ["weights", "loading", "images", "generators"])
def test_draws_are_pytorchs_by_default(name, tmp_path):
    check_cases(name, tmp_path, "mindspore", "SEEDS[1:]")


def test_a_graph_draws_in_order_on_every_call(tmp_path):
    text = (FIXTURES / "draws" / "in_a_graph.py").read_text()
    want, got = run_both(text, tmp_path, "pytorch", "graph")
    assert difference(want, got) is None


def test_a_seeded_port_ends_cleanly_and_names_the_lines_whose_layout_is_in_doubt(tmp_path):
    text = """
        import threading
        import torch
        import torch.nn.functional as F
        class Net(torch.nn.Module):
            def forward(self, x):
                return F.dropout(x.t())  # in a graph
        def in_a_thread():
            F.dropout(x)  # in doubt
        torch.manual_seed(0)
        x = torch.rand(2, 3, 4)
        Net()(x[0])
        F.dropout(torch.fft.irfft(torch.fft.rfft(x)))
        mixed = torch.fft.irfft(torch.fft.rfft(x, dim=1), dim=1) * 2
        F.dropout(mixed)  # in doubt
        F.dropout(mixed.contiguous())
        model = torch.nn.Conv2d(2, 2, 1).to(memory_format=torch.channels_last)
        F.dropout(model(x[None]))  # in doubt
        thread = threading.Thread(target=in_a_thread)
        thread.start()
        thread.join()
        """
    source = write_files(tmp_path / "source", {"main.py": text})
    write_tree(convert(source, Options(random="pytorch")), tmp_path / "port")
    script = tmp_path / "port" / "main.py"
    compiled = "import mindspore as ms\nms.jit(Net())(ms.ops.ones((2, 3)))\n"
    script.write_text(script.read_text() + compiled)
    run = subprocess.run([sys.executable, script], cwd=tmp_path, text=True, capture_output=True)
    assert run.returncode == 0, run.stderr
    lines = script.read_text().splitlines()
    warned = re.findall(r"main.py:(\d+): RuntimeWarning: (the port|a graph) cannot", run.stderr)
    in_doubt = [lines[int(number) - 1] for number, who in warned if who == "the port"]
    assert sorted(in_doubt) == sorted(line for line in lines if "# in doubt" in line)
    assert [who for _, who in warned].count("a graph") == 1
