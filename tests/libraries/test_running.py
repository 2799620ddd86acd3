"""Ports run with their libraries, where torch cannot be imported."""

import os
import shutil
import subprocess
import sys
import warnings

import numpy as np
import pytest

from ms_port.transpiler.support.core.doubts import may_differ_for
from parity.places import CHECKOUT, FIXTURES

HIDING_TORCH = "import sys; sys.modules['torch'] = None"
IN_GRAPHS = f"{HIDING_TORCH}; import mindspore as ms; ms.set_context(mode=ms.GRAPH_MODE)"
ON_PYTORCH = "from parity.torchvision_import import import_torchvision; import_torchvision()"
DOUBTFUL = """
import torch


def windows(x: torch.Tensor):
    return x.as_strided((2, 2), (1, 1))


def export(model):
    return torch.onnx.export(model)


class Counting(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.seen = []

    def forward(self, x):
        self.seen.append(1)
        return x + 1
"""
USER = """
import importlib.metadata
import torch
import doubtful

print(importlib.metadata.version("doubtful"), doubtful.__file__)
doubtful.Counting()(torch.ones(1))
for _ in range(2):
    doubtful.windows(torch.ones(3))
try:
    doubtful.export(None)
except NotImplementedError as error:
    print(error)
"""


def run(script, first, *path):
    start = (
        f"sys.path[0] = {os.path.dirname(script)!r}; runpy.run_path({script!r}, None, '__main__')"
    )
    env = {**os.environ, "GLOG_v": "3", "PYTHONPATH": os.pathsep.join(map(str, path))}
    command = [sys.executable, "-c", f"{first}; import runpy, sys; {start}"]
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr[-3000:]
    return done


def results(done):
    lines = (line.split()[1:] for line in done.stdout.splitlines() if line.startswith("result"))
    return [float(word) for line in lines for word in line]


@pytest.mark.parametrize(
    ("name", "start"),
    [("patterns", IN_GRAPHS), ("vision", HIDING_TORCH), ("named_axes", HIDING_TORCH)],
)
def test_a_program_prints_pytorchs_numbers(site, name, start):
    shutil.copy(FIXTURES / "libraries" / name / "main.py", "src")
    output = site.convert("--with", "all", "--random", "pytorch")
    assert "Nothing in your code needs a person" in output and "Warning" not in output
    expected = results(run("src/main.py", ON_PYTORCH, CHECKOUT / "tests"))
    done = run("src_ms/main.py", start)
    assert len(expected) >= 10 and "RuntimeWarning" not in done.stderr
    np.testing.assert_allclose(results(done), expected, rtol=1e-4, atol=1e-5)


def test_the_ports_copy_wins_and_says_what_is_doubtful_or_missing(site):
    site.install("doubtful", {"__init__.py": DOUBTFUL}, "1.5")
    site.write("src/tools/use.py", USER)
    site.convert("--with", "doubtful")
    shutil.rmtree("site/doubtful-1.5.dist-info")
    site.install("doubtful", {"__init__.py": DOUBTFUL}, "2.0")
    # A folder of installed packages comes after the standard library.
    done = run("src_ms/tools/use.py", f"{IN_GRAPHS}; sys.path.append('site')")
    version, file, error = done.stdout.split(maxsplit=2)
    assert version == "1.5" and os.path.samefile(file, "src_ms/doubtful/__init__.py")
    assert error.startswith("torch.onnx.export has not been ported")
    said = [line.partition("RuntimeWarning: ")[2][:27] for line in done.stderr.splitlines()]
    assert [*filter(None, said)] == [f"doubtful/__init__.py: MP{code}" for code in (402, 201)]


def test_a_seeded_port_with_higher_derivatives_exits_cleanly(site):
    site.write(
        "src/main.py",
        """
        import torch
        from trainer import slope

        torch.manual_seed(0)
        print("result", slope(torch.nn.functional.dropout(torch.ones(3), 0.5)).sum().item())
        """,
    )
    trainer = """
        import torch

        if torch.distributed.is_available():
            from torch.distributed import ProcessGroup
        else:
            ProcessGroup = object

        def slope(x):
            x.requires_grad_()
            return torch.autograd.grad((x * x).sum(), x, create_graph=True)[0]
        """
    site.install("trainer", {"__init__.py": "from .core import *", "core.py": trainer})
    site.convert("--with", "trainer", "--random", "pytorch", "--mode", "pynative")
    assert "ProcessGroup = ms_support" in site.read("src_ms/trainer/core.py")
    want = results(run("src/main.py", "pass", "site"))
    assert results(run("src_ms/main.py", HIDING_TORCH)) == want


def test_a_change_in_place_warns_only_where_it_meets_a_tensor(site):
    body = "y = torch.sin(x)", "a, b = y.chunk(2)", "a += 1", "return y"
    grow = "\n    ".join(["import torch\ndef grow(x):", *body])
    site.install("growing", {"__init__.py": grow}, "1.0")
    site.write("src/use.py", "import growing, torch\ngrowing.grow(torch.ones(2))")
    site.convert("--with", "growing")
    assert "may_differ_for(" in site.read("src_ms/growing/__init__.py")
    assert "MP301" in run("src_ms/use.py", "pass").stderr
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        may_differ_for({"sizes": [1, 2.0], "name": ("a", None)}, "plain data")
